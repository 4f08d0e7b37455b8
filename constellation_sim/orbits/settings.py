"""The `groups` block of a scenario: who flies where, and who stands on the ground."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from constellation_sim.orbits import earth
from constellation_sim.orbits.angles import degrees
from constellation_sim.orbits.nodes import Role
from learning.inputs.settings import InputPath, Settings

MAX_NODES = 100_000
MAX_NAME_LENGTH = 200
MIN_PERIGEE_KM = 100
MAX_ALTITUDE_KM = 400_000
HEMISPHERES = {"latitude_deg": "NS", "longitude_deg": "EW"}
PLACEMENTS = ("walker", "orbits", "elements", "stations", "count")


def _as_text(name: object) -> object:
    """YAML reads a catalogue number as an integer."""
    return str(name) if type(name) is int else name


Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH), BeforeValidator(_as_text)]
Mask = Annotated[float, Field(ge=-10, lt=90)]


class OrbitShape(Settings):
    """The size, shape and direction of an orbit without drag, whose epoch is `start`."""

    altitude_km: float | None = Field(None, ge=MIN_PERIGEE_KM, le=MAX_ALTITUDE_KM)
    """Semi-major axis less 6,378.135 km. It sets SGP4's mean motion by Kepler's law."""
    mean_motion_rev_per_day: float | None = Field(None, ge=0.04, le=17)
    """SGP4's mean motion, in place of `altitude_km`."""
    inclination_deg: float = Field(ge=0, le=180)
    """Tilt of the orbit against the equator."""
    eccentricity: float = Field(0, ge=0, le=0.95)
    """0 for a circle."""
    raan_deg: float = Field(0, ge=-360, le=360)
    """Right ascension of the ascending node; in a Walker shell, of the first plane."""
    argument_of_perigee_deg: float = Field(0, ge=-360, le=360)
    """Angle from the ascending node to the perigee."""

    @property
    def rev_per_day(self) -> float:
        if self.altitude_km is not None:
            return earth.mean_motion_rev_per_day(earth.RADIUS_KM + self.altitude_km)
        assert self.mean_motion_rev_per_day is not None
        return self.mean_motion_rev_per_day

    @model_validator(mode="after")
    def _clears_the_earth(self) -> Self:
        if (self.altitude_km is None) == (self.mean_motion_rev_per_day is None):
            raise ValueError("give one of altitude_km and mean_motion_rev_per_day")
        axis_km = earth.semi_major_axis_km(self.rev_per_day)
        perigee_km = axis_km * (1 - self.eccentricity) - earth.RADIUS_KM
        if round(perigee_km, 6) < MIN_PERIGEE_KM:
            raise ValueError(
                f"the perigee is at {perigee_km:,.0f} km, inside the Earth or its atmosphere; "
                f"raise the orbit or lower its eccentricity until it clears {MIN_PERIGEE_KM} km"
            )
        return self


class Orbit(OrbitShape):
    """One satellite, by its Keplerian elements at `start`."""

    mean_anomaly_deg: float = Field(0, ge=-360, le=360)
    """Where the satellite is at `start`, counted from the perigee."""
    name: Name | None = None
    """Without it, the satellite is named after its group and its place in the list."""


class Walker(OrbitShape):
    """Evenly spaced planes of evenly spaced satellites, numbered plane by plane."""

    pattern: Literal["delta", "star"] = "delta"
    """`delta` spreads the planes over 360 degrees, `star` over 180."""
    planes: int = Field(ge=1, le=MAX_NODES)
    """Number of orbital planes."""
    per_plane: int = Field(ge=1, le=MAX_NODES)
    """Satellites in each plane."""
    phasing: int = Field(0, ge=0, le=MAX_NODES)
    """Walker's F: each plane is 360 x F / total degrees ahead of the one before."""
    stagger: float = Field(0, ge=0, lt=1)
    """Share of the spacing in a plane by which every second plane is moved further ahead."""

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if (total := self.planes * self.per_plane) > MAX_NODES:
            raise ValueError(f"{total:,} satellites pass the limit of {MAX_NODES:,}; use fewer")
        return self


class ElementFile(Settings):
    """Real satellites, from a file of element sets."""

    file: InputPath
    """Two- or three-line element sets, or OMM as JSON, CSV, XML or KVN."""
    names: tuple[Name, ...] | None = Field(None, min_length=1)
    """Keep these satellites, by name or catalogue number, in this order."""
    match: Name | None = None
    """Keep the names that fit this pattern, in which `*` is any text and `?` any character."""
    limit: int | None = Field(None, ge=1)
    """Keep at most this many, after `names` and `match`."""
    max_age_days: float = Field(30, gt=0)
    """Refuse elements whose epoch is further than this from `start`."""


class Station(Settings):
    """A place on the WGS84 ellipsoid."""

    name: Name
    """The node's name."""
    latitude_deg: float = Field(ge=-90, le=90)
    """Geodetic latitude, positive to the north. `33.5 S` and `33°30'S` are read too."""
    longitude_deg: float = Field(ge=-180, le=360)
    """Longitude, positive to the east, or with E or W."""
    altitude_m: float = Field(0, ge=-500, le=50_000)
    """Height above the ellipsoid."""
    min_elevation_deg: Mask | None = None
    """The station's own elevation mask. A link that states a higher one keeps that."""

    @field_validator("latitude_deg", "longitude_deg", "min_elevation_deg", mode="before")
    @classmethod
    def _as_degrees(cls, angle: object, info: ValidationInfo) -> object:
        letters = HEMISPHERES.get(str(info.field_name), "")
        return degrees(angle, letters) if isinstance(angle, str) else angle


class StationFile(Settings):
    """Ground stations, from a table."""

    file: InputPath
    """A table of names, latitudes, longitudes and, if wanted, heights and elevation masks."""
    names: tuple[Name, ...] | None = Field(None, min_length=1)
    """Keep these stations, in this order."""


Gflops = Annotated[float, Field(gt=0)]


class Group(Settings):
    """Nodes that share a role, placed by one of walker, orbits, elements, stations and count."""

    role: Role
    """A `client` holds data and trains, a `relay` runs the method, a `router` only forwards."""
    platform: str | Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    """A key of `platforms`, or a list of them that is dealt to the nodes in turn."""
    compute_gflops: Gflops | Annotated[tuple[Gflops, ...], Field(min_length=1)] | None = None
    """The computer's rate in place of the platform's, or a list that is dealt to the nodes in
    turn. Satellites of one platform share a model whatever their computers."""
    walker: Walker | None = None
    """A Walker shell."""
    orbits: tuple[Orbit, ...] | None = Field(None, min_length=1)
    """A list of Keplerian orbits."""
    elements: ElementFile | None = None
    """Satellites from a TLE or OMM file."""
    stations: Annotated[tuple[Station, ...], Field(min_length=1)] | StationFile | None = None
    """A list of ground stations, or a file of them."""
    count: int | None = Field(None, ge=1, le=MAX_NODES)
    """A number of nodes that have no place, for `network: ideal`."""

    @property
    def platforms(self) -> tuple[str, ...]:
        """The platforms that are dealt to the nodes; none if the group names none."""
        return (self.platform,) if isinstance(self.platform, str) else self.platform or ()

    def gflops_of(self, seat: int) -> float | None:
        """The rate that the group gives its node at this place, counted from 0."""
        rates = self.compute_gflops
        return rates[seat % len(rates)] if isinstance(rates, tuple) else rates

    @model_validator(mode="after")
    def _is_placed_once(self) -> Self:
        given = [key for key in PLACEMENTS if getattr(self, key) is not None]
        if not given:
            raise ValueError(f"the group has no nodes; give one of {', '.join(PLACEMENTS)}")
        if len(given) > 1:
            raise ValueError(
                f"{' and '.join(given)} both place the group; keep one, and remove an "
                f"inherited one with `{given[0]}: null`"
            )
        return self
