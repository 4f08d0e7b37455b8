"""Turn the `groups` of a scenario into named members, each with its orbit or its place."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from constellation_sim.orbits import element_choice
from constellation_sim.orbits.clock import as_utc
from constellation_sim.orbits.elements import (
    Catalogue,
    Elements,
    keplerian_elements,
    walker_elements,
)
from constellation_sim.orbits.formats import element_files
from constellation_sim.orbits.settings import ElementFile, Group, Station, StationFile
from learning.inputs.errors import SettingError

DEFAULT_START = datetime(2027, 1, 1, tzinfo=UTC)

Place = Elements | Station | None


@dataclass(frozen=True, slots=True)
class Member:
    name: str
    place: Place
    plane: int | None = None
    """Where the design says so. Otherwise it is found from the elements."""
    catalogue_number: int | None = None
    age_days: float | None = None


@dataclass
class Roster:
    """Lists the members of one group after another, and remembers what it read for them."""

    start: datetime
    placed: bool
    catalogues: dict[Path, Catalogue]
    _notes: list[str] = field(default_factory=list)

    @classmethod
    def open(cls, groups: Mapping[str, Group], start: datetime | None, placed: bool) -> "Roster":
        """Read the element files first, since their newest epoch is the default start."""
        paths = dict.fromkeys(g.elements.file for g in groups.values() if g.elements)
        catalogues = {path: element_files.read_element_file(path) for path in paths}
        epochs = (found.elements.epoch for listed in catalogues.values() for found in listed.sets)
        return cls(as_utc(start or max(epochs, default=DEFAULT_START)), placed, catalogues)

    def members(self, name: str, group: Group) -> list[Member]:
        key = f"groups.{name}"
        if group.walker:
            return [
                Member(f"{name}-{i}", elements, plane=i // group.walker.per_plane)
                for i, elements in enumerate(walker_elements(group.walker, self.start))
            ]
        if group.orbits:
            return [
                Member(orbit.name or f"{name}-{i}", keplerian_elements(orbit, self.start))
                for i, orbit in enumerate(group.orbits)
            ]
        if group.elements:
            return self._catalogued(group.elements, f"{key}.elements")
        if group.stations:
            stations = self._stations(group.stations, f"{key}.stations")
            return [Member(station.name, station) for station in stations]
        if self.placed:
            raise SettingError(
                f"{key}.count",
                "counted nodes have no place, so they have no contacts; use walker, orbits, "
                "elements or stations, or run with `network: ideal`",
            )
        return [Member(f"{name}-{i}", None) for i in range(group.count or 0)]

    def notes(self) -> list[str]:
        """What a user should know about how the files were read, once all groups are listed."""
        notes = list(self._notes)
        for path, catalogue in self.catalogues.items():
            notes += element_files.passed_over_notes(catalogue, path)
        return list(dict.fromkeys(notes))

    def _stations(self, stations: Sequence[Station] | StationFile, key: str) -> Sequence[Station]:
        if not isinstance(stations, StationFile):
            return stations
        from constellation_sim.orbits.formats.station_table import read_stations

        listed, notes = read_stations(stations, key)
        self._notes += notes
        return listed

    def _catalogued(self, settings: ElementFile, key: str) -> list[Member]:
        sets = self.catalogues[settings.file].entries
        chosen = element_choice.choose(element_choice.one_set_each(sets, self.start), settings, key)
        if self.placed:
            limit_days = settings.max_age_days
            element_choice.refuse_stale(chosen, self.start, limit_days, f"{key}.max_age_days")
        listed = Counter(found.catalogue_number for found in sets)
        numbers = {found.catalogue_number for found in chosen}
        real_numbers = numbers.difference(element_choice.PLACEHOLDER_NUMBERS)
        if repeated := sum(listed[number] > 1 for number in real_numbers):
            self._notes.append(
                f"{settings.file.name} has several element sets for {repeated} of the satellites; "
                "each uses the set nearest the start"
            )
        return [
            Member(
                found.name,
                found.elements,
                catalogue_number=found.catalogue_number,
                age_days=element_choice.age_days(found, self.start),
            )
            for found in chosen
        ]
