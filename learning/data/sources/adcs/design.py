"""The two satellite types: their units, how those are mounted, and their data-sheet figures."""

from dataclasses import dataclass

import numpy as np

from learning.data.dataset import Float32s

ARCSEC = np.pi / 648_000
"""In radians. An arcsecond a second is also a degree an hour."""
DEGREE = np.pi / 180
RPM = np.pi / 30


@dataclass(frozen=True, eq=False)
class Design:
    """What all satellites of one type share. Body axes are the principal axes of inertia."""

    name: str
    inertia_kg_m2: tuple[float, float, float]
    trackers: int
    tracker_noise_arcsec: float
    gyro_axes: Float32s
    """[gyros, 3]"""
    gyro_noise_deg_h: float
    """Of one sample."""
    wheel_axes: Float32s
    """[wheels, 3]"""
    wheel_inertia_kg_m2: float
    max_torque_nm: float
    torque_constant_nm_a: float
    disturbance_nm: float

    @property
    def gyros(self) -> int:
        return len(self.gyro_axes)

    @property
    def wheels(self) -> int:
        return len(self.wheel_axes)


def _axes(*directions: tuple[int, int, int]) -> Float32s:
    axes = np.array(directions, dtype=np.float32)
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    return axes


_ORTHOGONAL = (1, 0, 0), (0, 1, 0), (0, 0, 1)

SMALL = Design(
    name="small",
    inertia_kg_m2=(10, 12, 8),
    trackers=2,
    tracker_noise_arcsec=10,
    gyro_axes=_axes(*_ORTHOGONAL, (1, 1, 1)),
    gyro_noise_deg_h=4,
    wheel_axes=_axes(*_ORTHOGONAL),
    wheel_inertia_kg_m2=0.0008,
    max_torque_nm=0.02,
    torque_constant_nm_a=0.025,
    disturbance_nm=1e-5,
)
"""A satellite of about 100 kg."""

LARGE = Design(
    name="large",
    inertia_kg_m2=(140, 160, 110),
    trackers=3,
    tracker_noise_arcsec=5,
    gyro_axes=_axes(*_ORTHOGONAL, (1, 1, 1), (1, -1, 1)),
    gyro_noise_deg_h=2,
    # A tetrahedron: four wheels at one speed hold no net momentum.
    wheel_axes=_axes((1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)),
    wheel_inertia_kg_m2=0.02,
    max_torque_nm=0.2,
    torque_constant_nm_a=0.1,
    disturbance_nm=1e-4,
)
"""A satellite of about 500 kg."""
