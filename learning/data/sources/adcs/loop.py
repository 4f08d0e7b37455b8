"""Fly a rigid body under closed-loop control: sensors, filter, controller, wheels, dynamics.

Attitudes are rotation vectors from the commanded frame, to first order in that error. Vectors are
in body axes, as [3, episodes].
"""

from collections.abc import Iterator

import numpy as np

from learning.data.dataset import Float32s, Ints
from learning.data.sources.adcs.design import DEGREE, Design
from learning.data.sources.adcs.episodes import Flight, Hardware

STEP_S = 0.5
STEPS = 600
ONSET_STEP = 60
ORBIT_RATE_RAD_S = 0.06 * DEGREE
"""A satellite in a 100-minute orbit pitches at this rate to keep facing the Earth."""
CONTROL_BANDWIDTH_RAD_S = 0.1
CONTROL_DAMPING = 0.8
FILTER_ATTITUDE_GAIN_PER_S = 0.4
FILTER_BIAS_GAIN_PER_S2 = 0.02
DRIVE_TIME_CONSTANT_S = 2.0
"""How fast a wheel's own speed loop makes up for friction."""


class Loop:
    """The state of many episodes of one type, true and as known on board."""

    def __init__(self, design: Design, hardware: Hardware, flight: Flight) -> None:
        self.design, self.flight = design, flight
        self._fuse_gyros = np.linalg.pinv(design.gyro_axes)
        self._share_torque = -np.linalg.pinv(design.wheel_axes.T)

        self.rate_command_rad_s = commanded_rate_rad_s(flight, 0)
        self.rate_rad_s = self.rate_command_rad_s
        self._spin_wheels(flight.wheel_speed_rad_s)
        self.momentum_nms = hardware.inertia_kg_m2 * self.rate_rad_s + self._stored_nms
        self.attitude_rad = np.zeros_like(self.rate_rad_s)
        self.attitude_estimate_rad = np.zeros_like(self.rate_rad_s)
        self.bias_estimate_rad_s = np.zeros_like(self.rate_rad_s)
        self.gyro_rad_s: Float32s = design.gyro_axes @ self.rate_rad_s
        self._trim_nm = self._friction_nm(hardware)

    def run(
        self,
        healthy: Hardware,
        faulty: Hardware,
        rng: np.random.Generator,
        onset_step: Ints | int = ONSET_STEP,
    ) -> Iterator[int]:
        """Fly the episodes, pausing at each step once its readings and commands are known.

        A fault with an earlier onset goes on from another episode, and is back at `ONSET_STEP`.
        """
        hardware, acts_from = healthy, np.maximum(onset_step, ONSET_STEP)
        changes, onset_s = set(acts_from.flat), np.asarray(onset_step * STEP_S, np.float32)
        for step in range(STEPS):
            if step in changes:
                hardware = faulty.where(acts_from <= step, healthy)
            next_command_rad_s = commanded_rate_rad_s(self.flight, (step + 1) * STEP_S)
            self._sense(hardware, step * STEP_S - onset_s, rng)
            self._estimate()
            self._control(hardware, next_command_rad_s)
            yield step
            self._move(hardware, next_command_rad_s)

    def _sense(self, hardware: Hardware, since_onset_s: Float32s, rng: np.random.Generator) -> None:
        gyro = rng.standard_normal(hardware.gyro_bias_rad_s.shape, dtype=np.float32)
        gyro *= hardware.gyro_noise_rad_s
        gyro += hardware.gyro_gain * (self.design.gyro_axes @ self.rate_rad_s)
        gyro += hardware.gyro_bias_rad_s + hardware.gyro_drift_rad_s2 * since_onset_s
        np.copyto(gyro, self.gyro_rad_s, where=hardware.gyro_stuck > 0)
        self.gyro_rad_s = gyro

        tracker = rng.standard_normal(hardware.tracker_bias_rad.shape, dtype=np.float32)
        tracker *= hardware.tracker_noise_rad
        tracker += hardware.tracker_bias_rad + hardware.tracker_drift_rad_s * since_onset_s
        tracker += self.attitude_rad - hardware.tracker_delay_s * self.rate_rad_s
        tracker -= self.attitude_estimate_rad
        self.innovation_rad = tracker

    def _estimate(self) -> None:
        """A fixed-gain filter: the trackers correct the attitude and the gyros' common bias."""
        correction = self.innovation_rad.sum(axis=0) * (STEP_S / self.design.trackers)
        self.attitude_estimate_rad += FILTER_ATTITUDE_GAIN_PER_S * correction
        self.bias_estimate_rad_s -= FILTER_BIAS_GAIN_PER_S2 * correction
        self.rate_estimate_rad_s = self._fuse_gyros @ self.gyro_rad_s - self.bias_estimate_rad_s

    def _control(self, hardware: Hardware, next_command_rad_s: Float32s) -> None:
        """Proportional-derivative control, with the slew and the gyroscopic torque fed forward."""
        rate, inertia = self.rate_estimate_rad_s, hardware.assumed_inertia_kg_m2
        wanted = (next_command_rad_s - self.rate_command_rad_s) / STEP_S
        wanted -= CONTROL_BANDWIDTH_RAD_S**2 * self.attitude_estimate_rad
        wanted -= 2 * CONTROL_DAMPING * CONTROL_BANDWIDTH_RAD_S * (rate - self.rate_command_rad_s)
        body_nm = inertia * wanted + _cross(rate, inertia * rate + self._stored_nms)
        self.command_nm = self._limited(self._share_torque @ body_nm)
        self._demand_nm = self.command_nm + hardware.command_offset_nm
        self.drive_nm = hardware.drive_gain * self._limited(self._demand_nm + self._trim_nm)

    def _move(self, hardware: Hardware, next_command_rad_s: Float32s) -> None:
        """Euler's equation for the total momentum, which the wheels only trade with the body."""
        wheel_nm = hardware.motor_gain * self.drive_nm - self._friction_nm(hardware)
        shortfall_nm: Float32s = self._demand_nm - wheel_nm
        self._trim_nm = self._limited(self._trim_nm + STEP_S / DRIVE_TIME_CONSTANT_S * shortfall_nm)

        rate, command = self.rate_rad_s, self.rate_command_rad_s
        self.attitude_rad += _turn(self.attitude_rad, rate, command)
        self.attitude_estimate_rad += _turn(
            self.attitude_estimate_rad, self.rate_estimate_rad_s, command
        )
        self.momentum_nms += STEP_S * (self.flight.disturbance_nm - _cross(rate, self.momentum_nms))
        self._spin_wheels(
            self.wheel_speed_rad_s + STEP_S / self.design.wheel_inertia_kg_m2 * wheel_nm
        )
        self.rate_rad_s = (self.momentum_nms - self._stored_nms) / hardware.inertia_kg_m2
        self.rate_command_rad_s = next_command_rad_s

    def _spin_wheels(self, speed_rad_s: Float32s) -> None:
        design, self.wheel_speed_rad_s = self.design, speed_rad_s
        self._stored_nms = design.wheel_axes.T @ (design.wheel_inertia_kg_m2 * speed_rad_s)

    def _friction_nm(self, hardware: Hardware) -> Float32s:
        speed = self.wheel_speed_rad_s
        dry_nm: Float32s = np.copysign(hardware.dry_friction_nm, speed)
        return dry_nm + hardware.viscous_friction_nm_s * speed

    def _limited(self, torque_nm: Float32s) -> Float32s:
        return torque_nm.clip(-self.design.max_torque_nm, self.design.max_torque_nm)


def commanded_rate_rad_s(flight: Flight, time_s: float) -> Float32s:
    """The orbit's pitch rate, and smooth slews out and back with holds for a third of the time."""
    wave = np.sin(2 * np.pi * time_s / flight.period_s + flight.phase_rad)
    pulse = 2 * (wave - wave.clip(-0.5, 0.5))
    rate: Float32s = flight.slew_rad_s * (pulse * np.abs(pulse))
    rate[1] -= ORBIT_RATE_RAD_S
    return rate


def _turn(error_rad: Float32s, rate_rad_s: Float32s, command_rad_s: Float32s) -> Float32s:
    """One step's change in the attitude error, between two frames that both rotate."""
    change = rate_rad_s - command_rad_s
    change -= 0.5 * _cross(rate_rad_s + command_rad_s, error_rad)
    return STEP_S * change


_NEXT = np.array([1, 2, 0])


def _cross(a: Float32s, b: Float32s) -> Float32s:
    # np.cross spends most of its time moving axes.
    product: Float32s = (a * b.take(_NEXT, axis=0) - a.take(_NEXT, axis=0) * b).take(_NEXT, axis=0)
    return product
