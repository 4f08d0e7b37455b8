"""The ten faults of each satellite type, each a change to one figure of one unit."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from learning.data.dataset import Ints
from learning.data.sources.adcs.design import ARCSEC, LARGE, SMALL, Design
from learning.data.sources.adcs.episodes import Hardware

HEALTHY = -1
"""In place of an index into a type's faults."""


@dataclass(frozen=True)
class Fault:
    """Sets `figure` of `unit` to a size that each episode draws between `low` and `high`."""

    name: str
    figure: str
    """A field of `Hardware`."""
    unit: int | tuple[int, int]
    """From 0; for a tracker's bias or drift, with the body axis."""
    low: float
    high: float
    multiplies: bool = False
    """The size is a factor on the healthy figure."""


_PER_MINUTE = 1 / 60

# The sizes and the reasoning behind them are in docs/data.md. Changing one moves every result.
FAULTS: dict[Design, tuple[Fault, ...]] = {
    SMALL: (
        Fault("gyro_1_bias", "gyro_bias_rad_s", 0, 20 * ARCSEC, 60 * ARCSEC),
        Fault("gyro_2_scale", "gyro_gain", 1, 0.8, 0.9),
        Fault("gyro_3_stuck", "gyro_stuck", 2, 1, 1),
        Fault("gyro_4_noise", "gyro_noise_rad_s", 3, 5, 15, multiplies=True),
        Fault("tracker_1_bias", "tracker_bias_rad", (0, 0), 50 * ARCSEC, 150 * ARCSEC),
        Fault(
            "tracker_2_drift",
            "tracker_drift_rad_s",
            (1, 1),
            20 * ARCSEC * _PER_MINUTE,
            60 * ARCSEC * _PER_MINUTE,
        ),
        Fault("tracker_2_noise", "tracker_noise_rad", 1, 5, 15, multiplies=True),
        Fault("wheel_1_friction", "dry_friction_nm", 0, 3, 6, multiplies=True),
        Fault("wheel_2_weak_motor", "motor_gain", 1, 0.4, 0.6),
        Fault("wheel_3_torque_bias", "command_offset_nm", 2, 0.001, 0.002),
    ),
    LARGE: (
        Fault(
            "gyro_1_drift",
            "gyro_drift_rad_s2",
            0,
            4 * ARCSEC * _PER_MINUTE,
            12 * ARCSEC * _PER_MINUTE,
        ),
        Fault("gyro_2_noise", "gyro_noise_rad_s", 1, 5, 15, multiplies=True),
        Fault("gyro_3_bias", "gyro_bias_rad_s", 2, 10 * ARCSEC, 30 * ARCSEC),
        Fault("gyro_4_stuck", "gyro_stuck", 3, 1, 1),
        Fault("gyro_5_scale", "gyro_gain", 4, 0.8, 0.9),
        Fault("tracker_1_noise", "tracker_noise_rad", 0, 5, 15, multiplies=True),
        Fault("tracker_2_delay", "tracker_delay_s", 1, 0.1, 0.3),
        Fault("tracker_3_bias", "tracker_bias_rad", (2, 0), 25 * ARCSEC, 75 * ARCSEC),
        Fault("wheel_2_friction", "dry_friction_nm", 1, 3, 6, multiplies=True),
        Fault("wheel_4_lost_torque", "drive_gain", 3, 0, 0),
    ),
}


def inject(design: Design, healthy: Hardware, faults: Ints, rng: np.random.Generator) -> Hardware:
    """The hardware after onset. `faults` gives each episode's index into the type's faults."""
    sizes, struck = np.zeros(len(faults)), np.flatnonzero(faults != HEALTHY)
    sizes[struck[np.argsort(faults[struck], kind="stable")]] = rng.random(len(struck))
    return with_faults(design, healthy, faults, sizes)


def with_faults(
    design: Design, healthy: Hardware, faults: Ints, sizes: NDArray[np.float64]
) -> Hardware:
    """Like `inject`, with each size given as a place from 0 to 1 in its fault's range."""
    faulty = healthy.take(np.arange(len(faults)))
    for index, fault in enumerate(FAULTS[design]):
        struck = np.flatnonzero(faults == index)
        figure = getattr(faulty, fault.figure)[fault.unit]
        size = fault.low + (fault.high - fault.low) * sizes[struck]
        figure[..., struck] = size * figure[..., struck] if fault.multiplies else size
    return faulty
