"""Columns whose name or type says that they tell when or where a row was recorded."""

import re

import numpy as np
import pandas as pd

from learning.data.dataset import Raw
from learning.inputs.names import plain

TIME_NAME = re.compile(
    r"(unix|utc|gps|epoch|elapsed|mission|onboard)?(time|timestamp|date|datetime|utc|epoch|m?jd)"
    r"[(\[]?(s|sec|seconds|ms|us|ns|utc|unix|gps)?[)\]]?"
)
CALENDAR_NAME = re.compile(r"year|month|day|doy|dayofyear|hour|minute|second")
ROW_NUMBER_NAME = re.compile(
    r"#|no|nr|id|idx|index|level0|indexlevel\d+|(row|line|sample)(id|no|number|index)?"
)
SATELLITE_NAME = re.compile(
    r"((cube)?sat|satellite|spacecraft|vehicle|norad(cat)?|catalog(ue)?)(id|no|number|name)?"
    r"|(s/?c|sv)(id|no|number|name)"
)
FEWEST_LEVELS = 7
FEWEST_TURNS = 0.2
"""The share of a measurement's changes that go the less usual way."""


def is_time(cells: pd.Series) -> bool:
    """Whether a column's type or its name says that it holds times."""
    kind = pd.api.types.infer_dtype(cells.iloc[:1])
    return kind.startswith(("date", "time")) or bool(TIME_NAME.fullmatch(plain(cells.name)))


def declared_role(cells: pd.Series) -> str | None:
    """What a column says that it is, if that is no channel and its values bear it out."""
    if cells.dtype.kind in "iu" and SATELLITE_NAME.fullmatch(plain(cells.name)):
        return "a satellite's number"
    is_numeric = cells.dtype.kind in "iuf"
    if is_time(cells) or CALENDAR_NAME.fullmatch(plain(cells.name)):
        role = "a time"
    elif cells.dtype.kind != "f" and ROW_NUMBER_NAME.fullmatch(plain(cells.name)):
        role = "a row number"
    else:
        return None
    return None if is_numeric and _belies_its_name(cells) else role


def role_by_name(name: str, values: Raw) -> str | None:
    """What the name alone says, for a column of numbers that `declared_role` has let pass."""
    if TIME_NAME.fullmatch(plain(name)) or CALENDAR_NAME.fullmatch(plain(name)):
        return "a time"
    return "a row number" if ROW_NUMBER_NAME.fullmatch(plain(name)) and _whole(values) else None


def _belies_its_name(cells: pd.Series) -> bool:
    """Whether many values go up and down, and are neither serial numbers nor a calendar's."""
    values = cells.to_numpy(np.float64, na_value=np.nan)
    values = values[np.isfinite(values)]
    later, earlier = values[1:], values[:-1]
    rises, falls = np.sum(later > earlier), np.sum(later < earlier)
    if min(rises, falls) <= FEWEST_TURNS * (rises + falls):
        return False
    levels = len(np.unique(values))
    is_calendar = CALENDAR_NAME.fullmatch(plain(cells.name)) and values.min() >= 0
    return levels >= FEWEST_LEVELS and not (
        _whole(values) and (is_calendar or levels == len(values))
    )


def _whole(values: Raw) -> bool:
    return not (values[np.isfinite(values)] % 1).any()
