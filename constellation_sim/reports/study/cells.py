"""Put a study's numbers into words, each in its measure's unit."""

import math
from collections.abc import Mapping
from typing import Any

from constellation_sim.reports.units import rounded
from constellation_sim.results.comparisons import MEASURES
from constellation_sim.results.labels import capitalised, quantity
from constellation_sim.results.study_folder import Study

NONE = "\N{EN DASH}"
NEVER = "never"

Row = Mapping[Any, Any]


def called(measure: str) -> str:
    return MEASURES[measure].heading


def with_unit(measure: str, share: str = "%") -> str:
    unit = share if MEASURES[measure].is_share else MEASURES[measure].unit
    return f"{capitalised(called(measure))} ({unit})"


def number(value: float, measure: str) -> str:
    """Without its unit."""
    if math.isinf(value):
        return NEVER
    shown = MEASURES[measure].scale * value
    return f"{shown:.1f}" if MEASURES[measure].is_share else rounded(shown)


def amount(value: float, measure: str, share: str = "%") -> str:
    unit = share if MEASURES[measure].is_share else f" {MEASURES[measure].unit}"
    return number(value, measure) + unit * math.isfinite(value)


def scored(value: float, measure: str) -> str:
    """As in "80.0% server accuracy", or "a detection delay of 30 s"."""
    if MEASURES[measure].is_share:
        return f"{amount(value, measure)} {called(measure)}"
    return f"a {called(measure)} of {amount(value, measure)}"


def target_words(study: Study) -> str:
    score, within_h = study.wanted_score, study.summary.get("within_h")
    words = scored(study.summary["target"][score], score)
    words += " or less" * (not MEASURES[score].higher_is_better)
    return f"{words} within {quantity('within_h', within_h)}" if within_h else words


def signed(value: float, measure: str) -> str:
    size = number(abs(value), measure)
    return size if not size.strip("0.") else ("+" if value > 0 else "\N{MINUS SIGN}") + size


def interval(row: Row) -> str:
    """There is none for one seed, or for a difference that was the same under all."""
    if not row["low"] < row["high"]:
        return NONE
    low, high = (signed(row[end], row["measure"]) for end in ("low", "high"))
    return NONE if low == high else f"{low} to {high}"


def plus_minus(row: Row, measure: str, column: str | None = None) -> str:
    """The mean, with its standard deviation unless that is zero in the digits shown."""
    column = column or measure
    mean, sd = (MEASURES[measure].scale * row[f"{column}_{part}"] for part in ("mean", "sd"))
    if math.isnan(mean):
        return NONE
    if math.isinf(mean):
        never = int(row[f"{column}_never"])
        return NEVER if never == row["seeds"] else f"{NEVER} in {never} of {row['seeds']}"
    decimals = min(9, max(0, 2 - math.floor(math.log10(mean)))) if mean else 0
    decimals = 1 if MEASURES[measure].is_share else decimals
    return f"{mean:,.{decimals}f}" + f" ± {sd:,.{decimals}f}" * bool(round(sd, decimals) > 0)
