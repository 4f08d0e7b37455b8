"""The simulated satellites obey mechanics, and each fault leaves the mark that arithmetic gives."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation

from learning.data.sources.adcs.design import ARCSEC, DEGREE, LARGE, RPM, SMALL
from learning.data.sources.adcs.episodes import draw_flights, draw_hardware
from learning.data.sources.adcs.faults import FAULTS, HEALTHY, inject
from learning.data.sources.adcs.loop import STEP_S, Loop
from learning.data.sources.adcs.telemetry import KEPT_STEPS, Recorder, channels
from learning.seeds import stream

EPISODES = 200
ORBIT_RATE_DEG_H = 360 / (100 / 60)
MEAN_MINUTES_SINCE_ONSET = (30 + 264) / 2 / 60
both_types = pytest.mark.parametrize("design", [SMALL, LARGE], ids=["small", "large"])


def launch(design, episodes, slew_deg_s):
    rng = stream(0, "test")
    agility_rad_s = np.full(episodes, slew_deg_s * DEGREE, np.float32)
    return draw_hardware(design, episodes, rng), draw_flights(design, agility_rad_s, rng), rng


def total_momentum_nms(loop, hardware):
    wheels = loop.design.wheel_inertia_kg_m2 * loop.design.wheel_axes.T @ loop.wheel_speed_rad_s
    return (hardware.inertia_kg_m2 * loop.rate_rad_s + wheels).T


@both_types
def test_momentum_is_conserved_in_inertial_space_through_slews_and_every_fault(design):
    hardware, flight, rng = launch(design, 11, slew_deg_s=0.3)
    faulty = inject(design, hardware, np.arange(HEALTHY, 10), rng)
    loop = Loop(design, hardware, replace(flight, disturbance_nm=0 * flight.disturbance_nm))
    start, body = total_momentum_nms(loop, hardware), Rotation.identity(11)
    for _ in loop.run(hardware, faulty, rng):
        body = body * Rotation.from_rotvec(loop.rate_rad_s.T * STEP_S)
    end = total_momentum_nms(loop, hardware)
    size = np.linalg.norm(start, axis=1)
    assert (np.linalg.norm(body.apply(end) - start, axis=1) < 0.002 * size).all()
    assert np.median(np.linalg.norm(end - start, axis=1) / size) > 0.1


@both_types
def test_the_attitude_error_is_that_of_exact_rotations(design):
    hardware, flight, rng = launch(design, 11, slew_deg_s=0.3)
    faulty = inject(design, hardware, np.arange(HEALTHY, 10), rng)
    loop = Loop(design, hardware, flight)
    body = commanded = Rotation.identity(11)
    for _ in loop.run(hardware, faulty, rng):
        body = body * Rotation.from_rotvec(loop.rate_rad_s.T * STEP_S)
        commanded = commanded * Rotation.from_rotvec(loop.rate_command_rad_s.T * STEP_S)
    exact_rad = (commanded.inv() * body).as_rotvec()
    assert np.abs(exact_rad).max() > 0.5 * DEGREE
    np.testing.assert_allclose(loop.attitude_rad.T, exact_rad, atol=0.005 * DEGREE)


@both_types
def test_the_loop_settles_from_a_pointing_error(design):
    hardware, flight, rng = launch(design, 20, slew_deg_s=0)
    loop = Loop(design, hardware, flight)
    loop.attitude_rad += DEGREE
    errors_deg = np.array([loop.attitude_rad / DEGREE for _ in loop.run(hardware, hardware, rng)])
    assert errors_deg[10].min() > 0.8
    assert np.abs(errors_deg[240:]).max() < 0.02


@cache
def fly(design, slew_deg_s):
    hardware, flight, rng = launch(design, 11 * EPISODES, slew_deg_s)
    states = np.arange(HEALTHY, 10).repeat(EPISODES)
    loop = Loop(design, hardware, flight)
    steps = loop.run(hardware, inject(design, hardware, states, rng), rng)
    x = Recorder(design, range(len(channels(design)))).record(loop, steps, KEPT_STEPS, rng)
    names = ["normal", *(fault.name for fault in FAULTS[design])]
    return {
        name: pd.DataFrame(np.concatenate(rows), columns=channels(design))
        for name, rows in zip(names, np.split(x, 11), strict=True)
    }


def holding(design, state):
    return fly(design, 0)[state]


@pytest.mark.parametrize(
    ("design", "fault", "channel", "shift"),
    [
        # The filter learns a gyro's error, so all of it stays in that gyro's residual.
        (SMALL, "gyro_1_bias", "gyro_1_residual_deg_h", 40),
        (LARGE, "gyro_3_bias", "gyro_3_residual_deg_h", 20),
        (SMALL, "gyro_2_scale", "gyro_2_residual_deg_h", 0.15 * ORBIT_RATE_DEG_H),
        (LARGE, "gyro_5_scale", "gyro_5_residual_deg_h", -0.15 * ORBIT_RATE_DEG_H / 3**0.5),
        # Except for a ramp, which it follows 0.4 / 0.02 = 20 s late, on this gyro's weight of 0.7.
        (LARGE, "gyro_1_drift", "gyro_1_residual_deg_h", 8 * (MEAN_MINUTES_SINCE_ONSET - 0.7 / 3)),
        # The estimate moves to the trackers' mean, which leaves (n - 1) / n of one's error.
        (SMALL, "tracker_1_bias", "tracker_1_innovation_x_arcsec", 100 / 2),
        (SMALL, "tracker_1_bias", "tracker_2_innovation_x_arcsec", -100 / 2),
        (LARGE, "tracker_3_bias", "tracker_3_innovation_x_arcsec", 50 * 2 / 3),
        (SMALL, "tracker_2_drift", "tracker_2_innovation_y_arcsec", 20 * MEAN_MINUTES_SINCE_ONSET),
        (LARGE, "tracker_2_delay", "tracker_2_innovation_y_arcsec", 0.2 * ORBIT_RATE_DEG_H * 2 / 3),
        # Extra friction, over the torque constant.
        (SMALL, "wheel_1_friction", "wheel_1_current_a", 3.5 * 0.0006 / 0.025),
        (LARGE, "wheel_2_friction", "wheel_2_current_a", 3.5 * 0.006 / 0.1),
        # The controller cancels the offset, at an error of torque / (inertia x bandwidth^2).
        (SMALL, "wheel_3_torque_bias", "wheel_3_command_nm", -0.0015),
        (SMALL, "wheel_3_torque_bias", "attitude_error_z_deg", -0.0015 / (8 * 0.1**2) / DEGREE),
    ],
)
def test_a_fault_shifts_its_channel(design, fault, channel, shift):
    measured = holding(design, fault)[channel].mean() - holding(design, "normal")[channel].mean()
    assert measured == pytest.approx(shift, rel=0.08)


@pytest.mark.parametrize(
    ("design", "fault", "channel", "healthy_deviation"),
    [
        # A gyro's residual keeps the share of its noise that the other gyros contradict.
        (SMALL, "gyro_4_noise", "gyro_4_residual_deg_h", 4 * 0.5),
        (LARGE, "gyro_2_noise", "gyro_2_residual_deg_h", 2 * 0.4),
        (SMALL, "tracker_2_noise", "tracker_2_innovation_z_arcsec", 10),
        (LARGE, "tracker_1_noise", "tracker_1_innovation_z_arcsec", 5),
    ],
)
def test_a_noise_fault_is_about_ten_times_the_noise(design, fault, channel, healthy_deviation):
    assert holding(design, fault)[channel].std() == pytest.approx(10 * healthy_deviation, rel=0.12)


def test_a_motor_of_half_the_strength_draws_twice_the_current():
    weak, normal = (holding(SMALL, s).wheel_2_current_a for s in ("wheel_2_weak_motor", "normal"))
    assert weak.mean() / normal.mean() == pytest.approx(2, rel=0.08)


def test_a_wheel_without_torque_draws_no_current_and_coasts_down_on_its_friction():
    rows = holding(LARGE, "wheel_4_lost_torque")
    assert rows.wheel_4_current_a.abs().max() < 0.06
    speed_rpm = rows.wheel_4_speed_rpm.to_numpy().reshape(EPISODES, -1)
    friction_nm = 0.006 + 0.012 * speed_rpm.mean() / 5000
    slowing_rpm_s = -np.diff(speed_rpm).mean() / 6
    assert slowing_rpm_s == pytest.approx(friction_nm / 0.02 / RPM, rel=0.05)


@pytest.mark.parametrize(("design", "gyro"), [(SMALL, 3), (LARGE, 4)])
def test_a_stuck_gyro_repeats_its_last_reading_while_the_others_follow_the_slew(design, gyro):
    hardware, flight, rng = launch(design, 5, slew_deg_s=0.3)
    stuck = [fault.name for fault in FAULTS[design]].index(f"gyro_{gyro}_stuck")
    loop = Loop(design, hardware, flight)
    steps = loop.run(hardware, inject(design, hardware, np.full(5, stuck), rng), rng)
    readings = np.array([loop.gyro_rad_s for _ in steps])
    assert np.ptp(readings[:59, gyro - 1], axis=0).min() > 0
    assert np.ptp(readings[59:, gyro - 1], axis=0).max() == 0
    assert np.ptp(readings[59:, 0], axis=0).min() > 10 * ARCSEC


@both_types
def test_healthy_satellites_follow_their_slews_and_no_fault_makes_one_tumble(design):
    flown = fly(design, 0.3)
    assert flown["normal"].commanded_rate_deg_s.max() > 0.3
    assert flown["normal"].filter(like="attitude_error").abs().max().max() < 0.06
    for rows in flown.values():
        assert rows.filter(like="rate_").abs().max().max() < 1
        assert rows.filter(like="speed_rpm").abs().max().max() < 5000
