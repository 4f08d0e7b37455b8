"""A study's tables, rounded and worded for a reader."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import Any

import pandas as pd

from constellation_sim.reports.page import Table
from constellation_sim.reports.study.notes import caveats, notes_table, with_caveats
from constellation_sim.reports.table_files import Sheet
from constellation_sim.reports.units import percent, rounded
from constellation_sim.results import comparisons
from constellation_sim.results.comparisons import HOURS, MB
from constellation_sim.results.statistics import CONFIDENCE
from constellation_sim.results.study_folder import CASE, Study, client_counterpart
from learning.scoring.names import SCORES

NONE = "\N{EN DASH}"
MEASURES = {HOURS: "time", MB: "data moved"} | {name: each.heading for name, each in SCORES.items()}
_UNITS = {HOURS: "h", MB: "MB"}
_SPREAD = "Mean ± standard deviation over seeds."
_SMALLEST_P = 0.001

_Row = Mapping[Any, Any]
_Columns = dict[str, Callable[[_Row], object]]
"""Each heading, and how to write its cell."""


def study_tables(study: Study) -> dict[str, Sheet]:
    """By file name. A table with nothing to say is left out."""
    makers = {
        "scores": (comparisons.means, _scores),
        "target": (comparisons.costs_to_target, _target),
        "paired": (comparisons.differences, _paired),
        "ranks": (comparisons.ranks, _ranks),
        "tuning": (comparisons.tuning, _tuning),
        "clients": (comparisons.client_accuracies, _clients),
    }
    sheets, cautions = {}, caveats(study)
    for name, (count, word) in makers.items():
        if study.settings and len(numbers := count(study)):
            marked = with_caveats(study, numbers, against_baseline=name == "paired")
            sheets[name] = replace(word(study, numbers), numbers=marked, caveats=cautions)
    if study.notes:
        sheets["notes"] = _notes(study, notes_table(study))
    return sheets


def brief_table(study: Study) -> Table:
    """Narrow enough for a terminal."""
    return _table(
        study, comparisons.means(study), _spreads([study.score, *comparisons.costs(study)])
    )


def with_unit(measure: str, share: str = "%") -> str:
    words = MEASURES[measure]
    return f"{words[0].upper()}{words[1:]} ({_UNITS.get(measure, share)})"


def number(value: float, measure: str) -> str:
    """A score in percent, or a cost."""
    return f"{100 * value:.1f}" if measure in SCORES else rounded(value)


def signed(value: float, measure: str) -> str:
    size = number(abs(value), measure)
    return size if not size.strip("0.") else ("+" if value > 0 else "\N{MINUS SIGN}") + size


def plus_minus(row: _Row, measure: str, column: str | None = None) -> str:
    mean, sd = row[f"{column or measure}_mean"], row[f"{column or measure}_sd"]
    if math.isnan(mean):
        return NONE
    if math.isnan(sd):
        return number(mean, measure)
    text = number(mean, measure)
    if measure in SCORES:
        return f"{text} ± {number(sd, measure)}"
    decimals = min(9, max(0, 2 - math.floor(math.log10(mean)))) if mean else 0
    return f"{mean:,.{decimals}f} ± {sd:,.{decimals}f}"


def _p_value(value: float) -> str:
    if math.isnan(value):
        return NONE
    return f"< {_SMALLEST_P}" if value < _SMALLEST_P else f"{value:.3f}"


def _heading(study: Study, key: str) -> str:
    return key.capitalize() if key in (CASE, "method") else study.heading(key)


def _table(study: Study, numbers: pd.DataFrame, columns: _Columns, text_columns: int = 0) -> Table:
    """The study's keys that `numbers` has, then `columns`, of which the first may be words too."""
    every_key = dict.fromkeys([*study.summary["axes"], *study.summary["tuned"]])
    keys = [key for key in every_key if key in numbers]
    rows = [
        [*(row[key] for key in keys), *(write(row) for write in columns.values())]
        for row in numbers.to_dict("records")
    ]
    return Table(
        [*(_heading(study, key) for key in keys), *columns], rows, len(keys) + text_columns
    )


def _spreads(measures: Sequence[str]) -> _Columns:
    return {with_unit(measure): partial(plus_minus, measure=measure) for measure in measures}


def _scores(study: Study, numbers: pd.DataFrame) -> Sheet:
    wanted = study.wanted_score
    shown = {"server_accuracy", wanted, client_counterpart(wanted)}
    shown |= {"seen_accuracy", "unseen_accuracy"}
    if numbers["client_false_alarm_rate_mean"].notna().any():
        shown |= {"server_false_alarm_rate", "client_false_alarm_rate"}
    scores = [s for s in SCORES if s in shown and numbers[f"{s}_mean"].notna().any()]
    if "unseen_accuracy" not in scores and "seen_accuracy" in scores and wanted != "seen_accuracy":
        scores.remove("seen_accuracy")
    costs = comparisons.costs(study)
    table = _table(study, numbers, {"Seeds": itemgetter("seeds"), **_spreads([*scores, *costs])})
    caption = f"Scores at the end of each run, and what the whole run cost. {_SPREAD}"
    return Sheet(caption, table, numbers)


def _target(study: Study, numbers: pd.DataFrame) -> Sheet:
    columns: _Columns = {
        "Score": lambda row: MEASURES[row["score"]],
        "Seeds that reached it": lambda row: f"{row['reached']} of {row['seeds']}",
    }
    for cost in comparisons.costs(study):
        columns[with_unit(cost)] = partial(plus_minus, measure=cost, column=f"{cost}_to_target")
    scores = numbers["score"].unique()
    if len(scores) == 1:
        del columns["Score"]
    what = MEASURES[scores[0]] if len(scores) == 1 else "the score"
    caption = (
        f"Cost until {what} first reached {percent(study.summary['target'][study.wanted_score])}."
        " Mean ± standard deviation over the seeds that reached it."
    )
    return Sheet(caption, _table(study, numbers, columns, "Score" in columns), numbers)


def interval(row: _Row) -> str:
    if math.isnan(row["low"]):
        return NONE
    return f"{signed(row['low'], row['measure'])} to {signed(row['high'], row['measure'])}"


def _paired(study: Study, numbers: pd.DataFrame) -> Sheet:
    columns: _Columns = {
        "Measure": lambda row: with_unit(row["measure"], "points"),
        "Pairs": itemgetter("pairs"),
        "Difference": lambda row: signed(row["mean"], row["measure"]),
        f"{CONFIDENCE:.0%} interval": interval,
        "p": lambda row: _p_value(row["p_value"]),
    }
    caption = (
        f"Each setting minus {study.baseline} under the same conditions, paired by seed. Student's"
        " t intervals and two-sided tests, not corrected for the number of comparisons."
    )
    return Sheet(caption, _table(study, numbers, columns, 1), numbers)


def _ranks(study: Study, numbers: pd.DataFrame) -> Sheet:
    test = numbers.iloc[0]
    columns: _Columns = {
        _heading(study, study.summary["compared"]): itemgetter("contender"),
        "Mean rank": lambda row: f"{row['mean_rank']:.2f}",
    }
    p_value = _p_value(test["p_value"])
    caption = (
        f"Ranks by {MEASURES[study.score]} across {test['blocks']} {test['across']}; 1 is best."
        f" Friedman's statistic is {test['friedman_statistic']:.2f}, and by permutation"
        f" p {'' if p_value.startswith('<') else '= '}{p_value}."
    )
    return Sheet(caption, _table(study, numbers, columns, 1), numbers)


def _tuning(study: Study, numbers: pd.DataFrame) -> Sheet:
    columns: _Columns = {
        "Seeds": itemgetter("seeds"),
        **_spreads([study.validation_score]),
        "Chosen": lambda row: "yes" * row["chosen"],
    }
    table = _table(study, numbers, columns)
    caption = f"The values that were tried. All other results are those of the chosen. {_SPREAD}"
    return Sheet(caption, table, numbers)


def _notes(study: Study, numbers: pd.DataFrame) -> Sheet:
    columns: _Columns = {name.capitalize(): itemgetter(name) for name in ("seed", "kind", "text")}
    table = _table(study, numbers, columns, len(columns))
    return Sheet("Every caveat, warning and note, run by run.", table, numbers)


def _clients(study: Study, numbers: pd.DataFrame) -> Sheet:
    axes = study.summary["axes"]
    cells: dict[str, dict[tuple[str, ...], str]] = {}
    for row in numbers.to_dict("records"):
        text = plus_minus(row, "client_accuracy", "accuracy")
        cells.setdefault(row["node"], {})[tuple(row[axis] for axis in axes)] = text
    keys = [tuple(setting.values.values()) for setting in study.settings]
    rows = [[node, *(texts.get(key, NONE) for key in keys)] for node, texts in cells.items()]
    table = Table(["Client", *(setting.name for setting in study.settings)], rows)
    return Sheet(f"Each client's accuracy (%). {_SPREAD}", table, numbers)
