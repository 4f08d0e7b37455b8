"""Columns whose name or type says that they tell when or where a row was recorded."""

import re

import pandas as pd

from learning.inputs.names import plain

TIME_NAME = re.compile(
    r"(unix|utc|gps|epoch|elapsed|mission|onboard)?(time|timestamp|date|datetime|utc|epoch|m?jd)"
    r"[(\[]?(s|sec|seconds|ms|us|ns|utc|unix|gps)?[)\]]?"
)
CALENDAR_NAME = re.compile(r"year|month|day|doy|dayofyear|hour|minute|second")
ROW_NUMBER_NAME = re.compile(
    r"#|no|nr|id|idx|index|level0|indexlevel\d+|(row|line|sample)(id|no|number|index)?"
)
SATELLITE_NAME = re.compile(r"(sat|satellite|spacecraft|norad(cat)?|catalog(ue)?)(id|no|number)?")


def is_time(cells: pd.Series) -> bool:
    """Whether a column's type or its name says that it holds times."""
    kind = pd.api.types.infer_dtype(cells.iloc[:1])
    return kind.startswith(("date", "time")) or bool(TIME_NAME.fullmatch(plain(cells.name)))


def declared_role(cells: pd.Series) -> str | None:
    """What a column says that it is, if that is no channel."""
    if is_time(cells) or CALENDAR_NAME.fullmatch(plain(cells.name)):
        return "a time"
    if cells.dtype.kind != "f" and ROW_NUMBER_NAME.fullmatch(plain(cells.name)):
        return "a row number"
    if cells.dtype.kind in "iu" and SATELLITE_NAME.fullmatch(plain(cells.name)):
        return "a satellite's number"
    return None
