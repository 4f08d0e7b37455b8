"""Read dates as people and their programs write them, where they have only one reading."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH = f"({'|'.join(MONTHS)})" + r"(?:uary|ruary|ch|il|e|y|ust|t?ember|t|ober)?\.?"
WEEKDAY = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +"
NAMED_MONTHS = {
    rf"^(\d\d?)\.?[-/ ]?{MONTH}[-/, ]*(\d\d\d\d),?": r"\3-\2-\1",
    rf"^{MONTH}[-/ ]+(\d\d?)[-/, ]+(\d\d\d\d),?": r"\3-\1-\2",
    rf"^(\d\d\d\d)[-/ ]{MONTH}[-/ ](\d\d?)": r"\1-\2-\3",
}
YEAR_LAST = r"^(\d\d?){0}(\d\d?){0}(\d\d\d\d)"
DAY_OF_YEAR = r"[0-9]{4}-[0-9]{3}([T ]|$)"
LEAP_SECOND = r":59:60(\.\d+)?"
HALF_DAY = r"(?i)\s*[AP]M$"


def in_utc(dates: "pd.Series | pd.Index", unit: str) -> NDArray[np.datetime64]:
    """Dates, or ISO 8601 text, in UTC and in a unit such as `us`. One without a zone is in UTC."""
    parsed = pd.DatetimeIndex(pd.to_datetime(dates, utc=True, format="ISO8601", cache=False))
    return parsed.tz_localize(None).to_numpy(f"datetime64[{unit}]")


def parse_dates(text: pd.Series) -> pd.Series:
    """The dates, with NaT for those that are none, or could have day and month either way round.

    A leap second is the last microsecond of its minute, which keeps the rows in order.
    """
    text = text.str.replace(r"(?i)\s*(UTCG?|GMT)$", "", regex=True)
    text = text.str.replace(LEAP_SECOND, ":59:59.999999", regex=True)
    has_half_day = text.str.contains(HALF_DAY, na=False)
    if not has_half_day.any():
        return _in_either_order(text)
    dates = _in_either_order(text.str.replace(HALF_DAY, "", regex=True))
    hours = dates.dt.hour % 12 + 12 * text.str.contains(r"(?i)PM$", na=False)
    return dates.mask(has_half_day, dates + pd.to_timedelta(hours - dates.dt.hour, unit="h"))


def _in_either_order(text: pd.Series) -> pd.Series:
    def parsed(spelling: pd.Series) -> pd.Series:
        return pd.to_datetime(spelling, format="ISO8601", utc=True, errors="coerce")

    text = text.str.replace(YEAR_LAST.format(r"\."), r"\3-\2-\1", regex=True)
    text = _with_months(_with_month_numbers(text))
    if not text.str.match(YEAR_LAST.format("/")).any():
        return parsed(text)
    day_first, month_first = (
        parsed(text.str.replace(YEAR_LAST.format("/"), iso, regex=True))
        for iso in (r"\3-\2-\1", r"\3-\1-\2")
    )
    possible = [dates for dates in (day_first, month_first) if dates.notna().all()]
    return possible[0] if len(possible) == 1 else day_first.where(day_first == month_first)


def _with_month_numbers(text: pd.Series) -> pd.Series:
    """31 Jan 2027, January 31, 2027 and 2027-Jan-31 as 2027-01-31."""
    if not text.str.contains("[A-Za-z]{3}").any():
        return text
    text = text.str.lower().str.replace(WEEKDAY, "", regex=True)
    for spelling, iso in NAMED_MONTHS.items():
        text = text.str.replace(spelling, iso, regex=True)
    for number, month in enumerate(MONTHS, 1):
        text = text.str.replace(f"-{month}-", f"-{number:02}-")
    return text.str.upper()


def _with_months(text: pd.Series) -> pd.Series:
    """2027-031 as 2027-01-31, and a day that its year lacks as no date."""
    counts_days = text.str.match(DAY_OF_YEAR, na=False)
    if not counts_days.any():
        return text
    codes, days = pd.factorize(text[counts_days].str[:8])
    dates = pd.to_datetime(days, format="%Y-%j", errors="coerce")
    iso = dates.strftime("%Y-%m-%d").astype("string").array.copy()
    # Day 366 of a common year would pass as the first of the next.
    iso[dates.year != days.str[:4].astype(int)] = None
    return text.mask(counts_days, iso[codes] + text[counts_days].str[8:])
