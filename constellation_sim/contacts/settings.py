"""The part of a `links` block that decides who sees whom."""

from typing import Literal, Self

from pydantic import Field, model_validator

from constellation_sim.orbits.settings import Mask
from learning.inputs.settings import Settings

Topology = Literal["any", "ring", "grid", "four_terminal"]

DEFAULT_MASK_DEG = 10.0
MAX_HORIZON_H = 5 * 366 * 24
MAX_PAIRS = 100_000_000
MAX_PAIR_DAYS = 500_000_000
MAX_SATELLITE_DAYS = 2_000_000
MAX_WINDOWS = 30_000_000


class LinkGeometry(Settings):
    """When two nodes are in contact."""

    between: tuple[str, str]
    """Two groups, or one group twice. Two ground stations are always in contact."""
    topology: Topology = "any"
    """Which pairs may link. `any`: all that see each other. `ring`: neighbours in a plane.
    `grid`: those, and one satellite in each adjacent plane. `four_terminal`: each node of the
    first group holds its neighbours fore and aft, and one satellite of another plane on each side.
    """
    max_range_km: float | None = Field(None, gt=0)
    """The longest distance that the link bridges."""
    grazing_altitude_km: float = Field(80, ge=0, le=100_000)
    """Between satellites, how far the line of sight must clear a sphere of 6,378.135 km."""
    min_elevation_deg: Mask | None = None
    """To the ground, how high the satellite must stand above the horizon. Where a station has a
    mask of its own, the higher of the two holds. Where neither has one, it is 10."""
    max_latitude_deg: float | None = Field(None, gt=0, le=90)
    """On a `grid`, links between planes are off while either end is nearer a pole than this."""

    @model_validator(mode="after")
    def _topology_fits(self) -> Self:
        one_group = self.between[0] == self.between[1]
        if self.topology in ("ring", "grid") and not one_group:
            raise ValueError(
                f"a {self.topology} joins the satellites of one group; name it twice in `between`"
            )
        if self.topology == "four_terminal" and one_group:
            raise ValueError("four_terminal joins two groups; name the relay's first in `between`")
        if self.max_latitude_deg is not None and self.topology != "grid":
            raise ValueError("max_latitude_deg applies to `topology: grid` only; remove it")
        return self
