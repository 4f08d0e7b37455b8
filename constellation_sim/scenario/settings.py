"""The top-level keys of a scenario."""

from datetime import date, datetime
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from constellation_sim.contacts.settings import MAX_HORIZON_H
from constellation_sim.fleet.corruption.settings import Corruption
from constellation_sim.network.settings import NetworkSettings
from constellation_sim.orbits.clock import as_utc
from constellation_sim.orbits.settings import Group
from constellation_sim.scenario.study import Seed, StudySettings
from learning.data.settings import DataSettings
from learning.settings import Platform, Training

FIRST_YEAR, LAST_YEAR = 1957, 2100


def _utc(moment: object) -> datetime:
    """Only ISO 8601 will do: pydantic would read 2027 as seconds since 1970."""
    text = moment.isoformat() if isinstance(moment, date) else str(moment)
    try:
        parsed = datetime.fromisoformat(text.upper().removesuffix("UTC").strip())
    except ValueError:
        raise ValueError(f"`{text:.60}` is no ISO time; write it as 2027-01-31T12:00:00Z") from None
    if not FIRST_YEAR <= parsed.year <= LAST_YEAR:
        raise ValueError(f"the year is {parsed.year}; give one from {FIRST_YEAR} to {LAST_YEAR}")
    return as_utc(parsed)


class ScenarioSettings(NetworkSettings):
    """The keys of a scenario, each valid on its own. `rules` joins them."""

    start: Annotated[datetime, BeforeValidator(_utc)] | None = None
    """ISO time, in UTC unless it names a zone. Without it, the newest epoch among the element
    files, or else a fixed date; never the present."""
    orbit_offset_h: float = Field(0, ge=0, le=MAX_HORIZON_H)
    """The run enters the orbits this long after `start`: satellites, Earth and Sun have moved on.
    The orbits' epochs and the telemetry's clock stay at `start`."""
    duration_h: float | None = Field(None, gt=0, le=MAX_HORIZON_H)
    """The horizon, at which a run stops if it has not finished. `network: ideal` needs none."""
    seed: Seed = 0
    """Sets the data, the split, the initial weights and every other random draw."""
    platforms: dict[str, Platform] = Field(default_factory=dict)
    """Kinds of satellite, by name."""
    groups: dict[str, Group] = Field(min_length=1)
    """The satellites and ground stations, in named groups."""
    data: DataSettings | None = None
    """The telemetry, and how it is dealt to the clients."""
    corruption: dict[str, Corruption] = Field(default_factory=dict)
    """Clients with wrong labels, noisy sensors, bit flips or hostile uploads, by name."""
    method: str | None = None
    """The method to run: a built-in one, or a key of `methods` that names a `file`."""
    methods: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """For each method, its own options, any key of `training`, and the `file` of your own."""
    training: Training = Field(default_factory=lambda: Training.model_validate({}))
    """Rounds, selection, waiting and optimisers, for every method."""
    ceiling: bool = False
    """Also fit boosted trees to the rows that `centralized` trains on, and score them beside the
    method. It needs the extra `ceiling`."""
    study: StudySettings | None = None
    """The runs that the `study` command makes. `run` ignores it."""

    @property
    def labelled(self) -> bool:
        """Whether the data have labels. If not, no method runs, and each client fits its guard."""
        return getattr(self.data, "labelled", True)

    @property
    def method_block(self) -> dict[str, Any]:
        """The chosen method's entry under `methods`."""
        return self.methods.get(str(self.method), {})
