"""A group's motion over one chunk of time: samples, bounds on them, and the paths between them."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from constellation_sim.orbits import stations
from constellation_sim.orbits.arrays import Floats, Ints
from constellation_sim.orbits.constellation import Constellation
from constellation_sim.orbits.decay import STEP_S
from constellation_sim.orbits.settings import Station

STEP_MS = round(STEP_S * 1000)
# A polynomial through six positions follows a low orbit to 0.3 m. A cubic through two positions
# and velocities is 20 times worse, and SGP4's velocity is not quite its position's derivative.
STENCIL = np.arange(-2, 4)
TO_COEFFICIENTS = np.linalg.inv(np.vander(STENCIL))
NOISE_KM = 1e-4
SATELLITES_AT_ONCE = 64


class Paths(Protocol):
    """Many nodes, each during one step."""

    def at(self, share: Floats | float) -> Floats:
        """Earth-fixed positions [3, nodes] at a share of the step, from 0 to 1."""

    def take(self, which: Ints) -> "Paths": ...

    def error_km(self) -> Floats | float:
        """How far the positions may be from SGP4's."""


@dataclass(frozen=True)
class Bounds:
    """What holds for each node throughout the chunk."""

    low_km: Floats
    high_km: Floats
    turn: Floats
    """The most that its direction from the Earth's centre changes in a step."""
    bend: Floats
    """The most that this change itself changes in a step."""
    mask_rad: Floats
    """A station's elevation mask; 0 for a satellite."""

    def take(self, which: Ints) -> "Bounds":
        return Bounds(*(column[which] for column in vars(self).values()))


@dataclass(frozen=True)
class _Interpolated:
    coefficients: Floats

    def at(self, share: Floats | float) -> Floats:
        r_km = self.coefficients[0] * share
        for coefficient in self.coefficients[1:-1]:
            r_km += coefficient
            r_km *= share
        r_km += self.coefficients[-1]
        return np.asarray(r_km)

    def take(self, which: Ints) -> Paths:
        return _Interpolated(self.coefficients.take(which, axis=-1))

    def error_km(self) -> Floats:
        # The first term left out is under a third of the last one kept, even at a low perigee.
        return np.asarray(np.abs(self.coefficients[0]).sum(axis=0) / 3 + NOISE_KM)


@dataclass(frozen=True)
class _Propagated:
    constellation: Constellation
    satellites: Ints
    start_s: Floats

    def at(self, share: Floats | float) -> Floats:
        return self.constellation.each_position_km(self.satellites, self.start_s + share * STEP_S).T

    def take(self, which: Ints) -> Paths:
        return _Propagated(self.constellation, self.satellites[which], self.start_s[which])

    def error_km(self) -> float:
        return 0.0


@dataclass(frozen=True)
class _Standing:
    places: Floats

    def at(self, share: Floats | float) -> Floats:
        return self.places

    def take(self, which: Ints) -> Paths:
        return _Standing(self.places.take(which, axis=-1))

    def error_km(self) -> float:
        return 0.0


class Flights:
    """Satellites, sampled at the ends of `steps` steps from `start_s`."""

    def __init__(self, constellation: Constellation, nodes: Ints, start_s: float, steps: int):
        self.nodes, self._constellation, self._start_s = nodes, constellation, start_s
        times_s = start_s + STEP_S * np.arange(STENCIL[0], steps + STENCIL[-1])
        self._r_km = np.empty((3, len(nodes), len(times_s)))
        self.direction: NDArray[np.float32] = np.empty((steps + 1, 3, len(nodes)), np.float32)
        """Unit vectors from the Earth's centre, [samples, 3, nodes]."""
        bounds, inside = np.empty((4, len(nodes))), slice(-STENCIL[0], steps + 1 - STENCIL[0])
        for first in range(0, len(nodes), SATELLITES_AT_ONCE):
            block = slice(first, first + SATELLITES_AT_ONCE)
            r_km = constellation.positions_km(nodes[block], times_s)
            self._r_km[:, block] = r_km.transpose(2, 0, 1)
            rough_km = self._r_km[:, block].astype(np.float32)
            radius_km = _length(rough_km)
            direction = rough_km / radius_km
            self.direction[..., block] = direction[..., inside].transpose(2, 0, 1)
            bounds[:, block] = _bounds(radius_km, direction)
        self.bounds = Bounds(*np.vstack([bounds, np.zeros(len(nodes))]))

    def paths(self, which: Ints, steps: Ints) -> Paths:
        first = which * self._r_km.shape[-1] + steps
        samples = first + np.arange(len(STENCIL))[:, None]
        r_km = self._r_km.reshape(3, -1).take(samples, axis=1)
        return _Interpolated((TO_COEFFICIENTS @ r_km).swapaxes(0, 1))

    def exact_paths(self, which: Ints, steps: Ints) -> Paths:
        return _Propagated(self._constellation, self.nodes[which], self._start_s + steps * STEP_S)


class Sites:
    """Ground stations. Under the position, their paths carry the zenith and the mask's sine."""

    def __init__(self, constellation: Constellation, nodes: Ints, steps: int, masks_deg: Floats):
        self.nodes, mask_rad = nodes, np.radians(masks_deg)
        r_km = constellation.positions_km(nodes, [0.0])[:, 0].T
        places = [constellation.places[index] for index in nodes]
        zeniths = [stations.zenith(place) for place in places if isinstance(place, Station)]
        self._places = _Standing(np.vstack([r_km, np.transpose(zeniths), np.sin(mask_rad)]))
        radius_km, still = np.linalg.norm(r_km, axis=0), np.zeros(len(nodes))
        direction = np.ascontiguousarray(r_km / radius_km, dtype=np.float32)
        self.direction = np.broadcast_to(direction, (steps + 1, *direction.shape))
        self.bounds = Bounds(radius_km, radius_km, still, still, mask_rad)

    def paths(self, which: Ints, steps: Ints) -> Paths:
        return self._places.take(which)

    exact_paths = paths


Tracks = Flights | Sites


def _length(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(np.sqrt(np.einsum("k...,k...->...", vectors, vectors)))


def _bounds(radius_km: NDArray[np.float32], direction: NDArray[np.float32]) -> Floats:
    """The fields of `Bounds`, passing over the NaN of samples after a satellite's death."""
    # Between samples a curve strays by an eighth of its second difference; allow twice that.
    stray_km = 0.1 + np.fmax.reduce(np.abs(np.diff(radius_km, 2)), axis=-1) / 4
    turns = np.diff(direction)
    return np.array(
        [
            np.fmin.reduce(radius_km, axis=-1) - stray_km,
            np.fmax.reduce(radius_km, axis=-1) + stray_km,
            np.fmax.reduce(_length(turns), axis=-1),
            np.fmax.reduce(_length(np.diff(turns)), axis=-1),
        ]
    )
