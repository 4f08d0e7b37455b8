"""Draw what sets one satellite, and one episode of it, apart from the others.

Every array ends in an axis of episodes, so that one NumPy call steps thousands of them.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from learning.data.dataset import Float32s, Ints
from learning.data.sources.adcs.design import ARCSEC, DEGREE, RPM, Design

RATED_SPEED_RAD_S = 5000 * RPM


@dataclass(frozen=True)
class Hardware:
    """The true state of each satellite's structure and units. A fault changes one entry."""

    inertia_kg_m2: Float32s
    assumed_inertia_kg_m2: Float32s
    """What the controller was told."""
    tracker_bias_rad: Float32s
    tracker_drift_rad_s: Float32s
    tracker_noise_rad: Float32s
    tracker_delay_s: Float32s
    gyro_bias_rad_s: Float32s
    gyro_drift_rad_s2: Float32s
    gyro_noise_rad_s: Float32s
    gyro_gain: Float32s
    gyro_stuck: Float32s
    """1 where the gyro repeats its last reading, else 0."""
    dry_friction_nm: Float32s
    viscous_friction_nm_s: Float32s
    motor_gain: Float32s
    """Torque for an ampere, as a share of the data sheet's."""
    drive_gain: Float32s
    """The share of the demanded current that the drive delivers."""
    command_offset_nm: Float32s

    def where(self, chosen: NDArray[np.bool_], other: "Hardware") -> "Hardware":
        """These columns where `chosen` holds, and else the other's."""
        return Hardware(**{n: np.where(chosen, a, vars(other)[n]) for n, a in vars(self).items()})

    def take(self, satellites: Ints) -> "Hardware":
        """A copy with one column for each entry of `satellites`."""
        return Hardware(**{name: a.take(satellites, axis=-1) for name, a in vars(self).items()})


@dataclass(frozen=True)
class Flight:
    """What each episode is asked to fly, and how it starts."""

    slew_rad_s: Float32s
    """The axis of its slews, times their peak rate."""
    period_s: Float32s
    """Of one cycle: slew out, hold, slew back, hold."""
    phase_rad: Float32s
    disturbance_nm: Float32s
    wheel_speed_rad_s: Float32s


def draw_hardware(design: Design, satellites: int, rng: np.random.Generator) -> Hardware:
    """Healthy satellites, each with its own inertia and calibration errors."""

    def near(value: ArrayLike, share: float, *shape: int) -> Float32s:
        factors = rng.uniform(1 - share, 1 + share, (*shape, satellites))
        return np.asarray(np.asarray(value, float) * factors, np.float32)

    def error(deviation: float, *shape: int) -> Float32s:
        return deviation * rng.standard_normal((*shape, satellites), dtype=np.float32)

    def zeros(*shape: int) -> Float32s:
        return np.zeros((*shape, satellites), dtype=np.float32)

    trackers, gyros, wheels = design.trackers, design.gyros, design.wheels
    tracker_noise_rad = design.tracker_noise_arcsec * ARCSEC
    gyro_noise_rad_s = design.gyro_noise_deg_h * ARCSEC
    friction_nm = 0.03 * design.max_torque_nm
    inertia_kg_m2 = near(np.reshape(design.inertia_kg_m2, (3, 1)), 0.15, 3)
    return Hardware(
        inertia_kg_m2=inertia_kg_m2,
        assumed_inertia_kg_m2=near(inertia_kg_m2, 0.03, 3),
        tracker_bias_rad=error(tracker_noise_rad / 2, trackers, 3),
        tracker_drift_rad_s=zeros(trackers, 3),
        tracker_noise_rad=near(tracker_noise_rad, 0.3, trackers, 1),
        tracker_delay_s=zeros(trackers, 1),
        gyro_bias_rad_s=error(gyro_noise_rad_s / 2, gyros),
        gyro_drift_rad_s2=zeros(gyros),
        gyro_noise_rad_s=near(gyro_noise_rad_s, 0.3, gyros),
        gyro_gain=near(1, 0.001, gyros),
        gyro_stuck=zeros(gyros),
        dry_friction_nm=near(friction_nm, 0.25, wheels),
        viscous_friction_nm_s=near(2 * friction_nm / RATED_SPEED_RAD_S, 0.25, wheels),
        motor_gain=near(1, 0.03, wheels),
        drive_gain=1 + zeros(wheels),
        command_offset_nm=zeros(wheels),
    )


@dataclass(frozen=True)
class Satellites:
    hardware: Hardware
    agility_rad_s: Float32s
    """The fastest slew that each one's mission calls for."""

    def __len__(self) -> int:
        return len(self.agility_rad_s)


def draw_satellites(design: Design, count: int, rng: np.random.Generator) -> Satellites:
    hardware = draw_hardware(design, count, rng)
    return Satellites(hardware, (rng.uniform(0.15, 0.3, count) * DEGREE).astype(np.float32))


def draw_flights(design: Design, agility_rad_s: Float32s, rng: np.random.Generator) -> Flight:
    """One episode for each entry of `agility_rad_s`."""

    def between(low: float, high: float, *shape: int) -> Float32s:
        return rng.uniform(low, high, (*shape, len(agility_rad_s))).astype(np.float32)

    axis = rng.standard_normal((3, len(agility_rad_s)), dtype=np.float32)
    return Flight(
        slew_rad_s=axis / np.linalg.norm(axis, axis=0) * agility_rad_s * between(0.5, 1),
        period_s=between(120, 240),
        phase_rad=between(0, 2 * np.pi),
        disturbance_nm=between(-design.disturbance_nm, design.disturbance_nm, 3),
        # Wheels are kept away from zero speed, where their bearings stick and wear.
        wheel_speed_rad_s=between(1500 * RPM, 3000 * RPM, design.wheels),
    )
