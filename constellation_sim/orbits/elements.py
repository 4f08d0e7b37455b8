"""The one record that every kind of orbit becomes, and the one call that starts SGP4 from it."""

import math
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

from sgp4.api import WGS72, Satrec

from constellation_sim.orbits.settings import MAX_NAME_LENGTH, Orbit, OrbitShape, Walker
from learning.inputs.errors import InputError
from learning.inputs.names import quoted

SGP4_EPOCH = datetime(1949, 12, 31, tzinfo=UTC)
SGP4_EPHEMERIS_TYPES = ("0", "2", "3")
"""Sets of other types, such as SGP4-XP's 4 and the osculating 6, would give the wrong orbit."""
AGAIN = "correct it or download the elements again"
SPREAD_DEG = {"delta": 360, "star": 180}
# SGP4 turns most nonsense into NaN or a wrong orbit without reporting an error.
SANE_RANGES = {
    "mean_motion_rev_per_day": (0.01, 20),
    "eccentricity": (0, 0.9999),
    "inclination_deg": (0, 180),
    "raan_deg": (-360, 360),
    "argument_of_perigee_deg": (-360, 360),
    "mean_anomaly_deg": (-360, 360),
    "bstar": (-1000, 1000),
}


@dataclass(frozen=True, slots=True)
class Elements:
    """SGP4's mean elements."""

    epoch: datetime
    mean_motion_rev_per_day: float
    eccentricity: float
    inclination_deg: float
    raan_deg: float
    argument_of_perigee_deg: float
    mean_anomaly_deg: float
    bstar: float = 0.0

    def satrec(self) -> Satrec:
        model = Satrec()
        model.sgp4init(
            WGS72,
            "i",
            0,  # The catalogue number plays no part, and SGP4 refuses long ones.
            (self.epoch - SGP4_EPOCH) / timedelta(days=1),
            self.bstar,
            0.0,  # Nor do the two derivatives of the mean motion.
            0.0,
            self.eccentricity,
            math.radians(self.argument_of_perigee_deg),
            math.radians(self.inclination_deg),
            math.radians(self.mean_anomaly_deg),
            self.mean_motion_rev_per_day * math.tau / 1440,
            math.radians(self.raan_deg),
        )
        return model


@dataclass(frozen=True, slots=True)
class ElementSet:
    """One entry of an element file."""

    name: str
    catalogue_number: int | None
    elements: Elements
    where: str
    """The file and line, for messages."""

    def __post_init__(self) -> None:
        if len(self.name) > MAX_NAME_LENGTH:
            raise InputError(f"{self.where}: the name {quoted(self.name)} is too long; shorten it")
        for key, (low, high) in SANE_RANGES.items():
            if not low <= (value := getattr(self.elements, key)) <= high:
                raise InputError(
                    f"{self.where}: {self.name} has {key} {value:g}, outside {low} to {high}; "
                    + AGAIN
                )


@dataclass(frozen=True, slots=True)
class BadSet:
    """An entry that cannot be flown. It stops a run only if a group asks for it."""

    name: str
    catalogue_number: int | None
    problem: str
    """The whole message, with the file and line."""


Entry = ElementSet | BadSet


@dataclass
class Catalogue:
    """What an element file holds."""

    entries: list[Entry] = field(default_factory=list)
    passed_over: dict[int, str] = field(default_factory=dict)
    """The lines that belong to no set, such as a bulletin's header, by number."""

    @property
    def sets(self) -> list[ElementSet]:
        return [entry for entry in self.entries if isinstance(entry, ElementSet)]


def keplerian_elements(orbit: Orbit, epoch: datetime) -> Elements:
    return replace(_at_perigee(orbit, epoch), mean_anomaly_deg=orbit.mean_anomaly_deg)


def walker_elements(walker: Walker, epoch: datetime) -> list[Elements]:
    """The shell's satellites, plane by plane."""
    first = _at_perigee(walker, epoch)
    shell = []
    for plane in range(walker.planes):
        raan_deg = (walker.raan_deg + SPREAD_DEG[walker.pattern] * plane / walker.planes) % 360
        lead_slots = walker.phasing * plane / walker.planes + walker.stagger * (plane % 2)
        for slot in range(walker.per_plane):
            anomaly_deg = 360 * (slot + lead_slots) / walker.per_plane % 360
            shell.append(replace(first, raan_deg=raan_deg, mean_anomaly_deg=anomaly_deg))
    return shell


def _at_perigee(shape: OrbitShape, epoch: datetime) -> Elements:
    return Elements(
        epoch,
        shape.rev_per_day,
        shape.eccentricity,
        shape.inclination_deg,
        shape.raan_deg,
        shape.argument_of_perigee_deg,
        mean_anomaly_deg=0.0,
    )
