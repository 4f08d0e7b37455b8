"""Read ground stations from a table."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import ValidationError

from constellation_sim.orbits.formats.station_columns import NAME_HEADINGS, Column, find_columns
from constellation_sim.orbits.names import pick
from constellation_sim.orbits.settings import HEMISPHERES, MAX_NODES, Station, StationFile
from learning.inputs.errors import InputError
from learning.inputs.names import listed, plain, printable, quoted
from learning.inputs.tables import numbers, read_table, spelled

SUMMARY_WORDS = ("total", "totals", "subtotal", "grandtotal", "sum", "average", "mean")
NO_MASK = ("", "-", "na", "n/a", "nan", "none", "null")
SIDES = {"latitude_deg": "n|s|north|south", "longitude_deg": "e|w|east|west"}


def read_stations(settings: StationFile, key: str) -> tuple[list[Station], list[str]]:
    """The wanted stations, and a note that names the columns that were not read."""
    path = settings.file
    table = read_table(path, names=NAME_HEADINGS)
    if len(table) > MAX_NODES:
        raise InputError(f"{path}: has {len(table):,} stations; list at most {MAX_NODES:,}")
    columns = find_columns(table, path)
    unread = [str(h) for h in table if h not in {column.heading for column in columns.values()}]
    fields: dict[str, list[str] | list[float] | list[str | None]] = {}
    fields["name"] = _names(table, columns["name"], path)
    for field in HEMISPHERES:
        angles, sides = _texts(table[columns[field].heading]), _sides(table, unread, field)
        fields[field] = [
            _with_side(angle, side, columns[field].side)
            for angle, side in zip(angles, sides, strict=True)
        ]
    if height := columns.get("altitude_m"):
        fields["altitude_m"] = (numbers(table, height.heading, path) * height.metres).tolist()
    if mask := columns.get("min_elevation_deg"):
        masks = _texts(table[mask.heading])
        fields["min_elevation_deg"] = [None if text.lower() in NO_MASK else text for text in masks]
    stations = [
        _station(dict(zip(fields, values, strict=True)), f"{path}:{line}")
        for line, *values in zip(table.index, *fields.values(), strict=True)
    ]
    notes = [f"{path.name} has columns that were not read: {listed(unread)}"] if unread else []
    if settings.names is None:
        return stations, notes
    known = defaultdict(list)
    for station in stations:
        known[station.name].append(station)
    return pick(known, settings.names, f"{key}.names", path), notes


def _names(table: pd.DataFrame, column: Column, path: Path) -> list[str]:
    names = [spelled(text) for text in _texts(table[column.heading])]
    # A spreadsheet's sum of the coordinates may well be a place on Earth.
    for line, name in zip(table.index, names, strict=True):
        if plain(name.removesuffix(":")) in SUMMARY_WORDS:
            raise InputError(
                f"{path}:{line}: {quoted(name)} looks like a summary of the other rows; "
                "remove the row, or rename the station"
            )
    return names


def _sides(table: pd.DataFrame, unread: list[str], field: str) -> list[str]:
    """Each row's hemisphere, where a column holds nothing else. That column is then read."""
    for heading in unread:
        sides = _texts(table[heading])
        if any(sides) and all(re.fullmatch(f"(?i){SIDES[field]}|", side) for side in sides):
            unread.remove(heading)
            return sides
    return [""] * len(table)


def _with_side(angle: str, own_side: str, heading_side: str) -> str:
    """A heading's W or S says that the angles count that way, so a negative one lies opposite."""
    if own_side or heading_side not in ("s", "w") or re.search("(?i)[nsew]$|^[nsew]", angle):
        return f"{angle} {own_side}".strip()
    return angle[1:] if angle.startswith("-") else f"{angle} {heading_side}"


def _texts(cells: pd.Series) -> list[str]:
    return [
        np.format_float_positional(cell, trim="-")
        if isinstance(cell, float)
        else printable(cell).strip()
        for cell in cells.astype(object).where(cells.notna(), "")
    ]


def _station(fields: dict[str, object], where: str) -> Station:
    try:
        return Station.model_validate(fields)
    except ValidationError as error:
        problem = error.errors()[0]
        field = str(problem["loc"][0])
        cause = str(problem.get("ctx", {}).get("error", problem["msg"]))
        raise InputError(
            f"{where}: {field} is {quoted(fields[field])} ({cause[0].lower()}{cause[1:]}); "
            "correct it, and check the order of the columns"
        ) from None
