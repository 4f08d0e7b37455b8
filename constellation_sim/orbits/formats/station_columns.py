"""Tell which column of a station table holds what, and in which unit, from its heading."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from learning.inputs.errors import InputError
from learning.inputs.names import listed, plain, quoted
from learning.inputs.tables import numbers_or_gaps

NAME_HEADINGS = (
    *("name", "stationname", "groundstationname", "sitename", "gsname", "station", "groundstation"),
    *("site", "gs", "gateway", "city", "location", "label", "stationid", "siteid", "code", "id"),
)
"""In order of preference, since a table may well have several."""
METRES = {"m": 1.0, "meter": 1.0, "metre": 1.0, "ft": 0.3048, "feet": 0.3048}
METRES |= {"km": 1000.0, "kilometer": 1000.0, "kilometre": 1000.0}
HIGHEST_GROUND_KM = 9
RIGHT_ANGLE_DEG = 90

_OWNER = r"(?:groundstation|station|site|gs)?(?:geodetic|ellipsoid(?:al)?)?"
_DEGREES = r"(?:in)?(?:(?:decimal)?deg(?:rees?)?|dd|dms)?"
_ELEVATION = r"el(?:ev(?:ation)?)?(?:angle)?"
_LEVEL = r"(?:a?msl|asl|wgs84|above(?:sealevel|ellipsoid))?"
_HEADINGS = {
    "latitude_deg": rf"lat(?:itude)?{_DEGREES}(?:(?P<side>[ns])(?:orth|outh)?)?{_DEGREES}",
    "longitude_deg": rf"(?:long?|lng|longitude){_DEGREES}(?:(?P<side>[ew])(?:ast|est)?)?{_DEGREES}",
    "altitude_m": rf"(?:alt(?:itude)?|h(?:eight|gt)?|(?P<vague>elev(?:ation)?)){_LEVEL}"
    rf"(?:(?:in)?(?P<unit>{'|'.join(METRES)})s?)?{_LEVEL}",
    "min_elevation_deg": rf"(?:min(?:imum)?{_ELEVATION}(?:mask)?|(?:horizon|min)?mask(?:angle)?"
    rf"|{_ELEVATION}(?:min(?:imum)?|mask(?:angle)?|cutoff|limit|(?=deg))|mask{_ELEVATION}|cutoff)"
    + _DEGREES,
}
# Heights and masks may be left out, but ones under an unknown heading must not be passed over.
_LOOK_ALIKES = {
    "altitude_m": r"alt|elev|height",
    "min_elevation_deg": r".*(?:mask|horizon(?!tal)|min(?:imum)?el)",
}


class Column(NamedTuple):
    heading: str
    metres: float = 1.0
    """The size of a height's unit."""
    side: str = ""
    """The hemisphere that the heading names, as in `Longitude (W)`."""


def find_columns(table: pd.DataFrame, path: Path) -> dict[str, Column]:
    """The column of each field of a station that the table holds."""
    words = {str(h): re.sub(r"[\W_]", "", plain(h).replace("°", "deg")) for h in table}
    names = [h for wanted in NAME_HEADINGS for h, word in words.items() if word == wanted]
    columns = {"name": Column(names[0])} if names else {}
    fits: dict[str, re.Match[str]] = {}
    for field, pattern in _HEADINGS.items():
        found = {
            h: fit for h, word in words.items() if (fit := re.fullmatch(_OWNER + pattern, word))
        }
        exact = [heading for heading in found if plain(heading) == plain(field)]
        if len(headings := exact or list(found)) > 1:
            raise InputError(f"{path}: {listed(headings)} could each be {field}; call one {field}")
        if headings:
            fits[field] = fit = found[headings[0]]
            columns[field] = Column(headings[0], side=fit.groupdict("").get("side", ""))
    for field in ("name", "latitude_deg", "longitude_deg"):
        if field not in columns:
            raise InputError(
                f"{path}: none of the columns {listed(words)} is {field}; call one so in the header"
            )
    if "altitude_m" in columns:
        heading = columns["altitude_m"].heading
        metres = _unit_m(table, heading, fits["altitude_m"], "min_elevation_deg" in columns, path)
        columns["altitude_m"] = Column(heading, metres)
    read = {column.heading for column in columns.values()}
    for field, pattern in _LOOK_ALIKES.items():
        for heading, word in words.items():
            is_idle = heading not in read and pd.api.types.is_numeric_dtype(table[heading])
            if field not in columns and is_idle and re.match(pattern, word):
                raise InputError(
                    f"{path}: column {quoted(heading)} looks like {field}; call it so if it is, "
                    "in that unit, and otherwise remove it"
                )
    return columns


def _unit_m(
    table: pd.DataFrame, heading: str, fit: re.Match[str], has_mask: bool, path: Path
) -> float:
    """Heights without a unit are in metres, where their values allow no other reading."""
    if fit["unit"]:
        return METRES[fit["unit"]]
    largest = np.nan_to_num(np.abs(numbers_or_gaps(table, heading, path))).max()
    if fit["vague"] and not has_mask and largest < RIGHT_ANGLE_DEG:
        raise InputError(
            f"{path}: column {quoted(heading)} could hold heights or elevation masks; call it "
            "altitude_m, altitude_km or min_elevation_deg"
        )
    if 0 < largest < HIGHEST_GROUND_KM:
        raise InputError(
            f"{path}: column {quoted(heading)} could be in metres or in km; call it altitude_m or "
            "altitude_km"
        )
    return 1.0
