"""A study's tables, rounded and worded for a reader."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from operator import itemgetter

import pandas as pd

from constellation_sim.reports.page import Table
from constellation_sim.reports.study.cells import (
    NONE,
    Row,
    called,
    interval,
    plus_minus,
    signed,
    target_words,
    with_unit,
)
from constellation_sim.reports.study.found import found_value, goal, sought
from constellation_sim.reports.study.notes import caveats, notes_table, with_caveats
from constellation_sim.reports.table_files import Best, Sheet
from constellation_sim.results import comparisons
from constellation_sim.results.comparisons import MEASURES
from constellation_sim.results.labels import capitalised, quantity
from constellation_sim.results.statistics import CONFIDENCE
from constellation_sim.results.study_folder import Study, client_counterpart
from learning.scoring.names import FINAL_SCORES, MISSION_SCORES, SCORES

_SPREAD = "Mean ± standard deviation over seeds, where they differ."
_SMALLEST_P = 0.001

_Columns = dict[str, Callable[[Row], object]]
"""Each heading, and how to write its cell."""


def study_tables(study: Study) -> dict[str, Sheet]:
    """By file name. A table with nothing to say is left out."""
    makers = {
        "find": (comparisons.found_values, _found),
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
    if study.findings:
        return _found(study, comparisons.found_values(study)).text
    measures = [study.score, *comparisons.costs(study)]
    return _table(study, _by_condition(study, comparisons.means(study)), _spreads(measures))


def _p_value(value: float) -> str:
    if math.isnan(value):
        return NONE
    return f"< {_SMALLEST_P}" if value < _SMALLEST_P else f"{value:.3f}"


def _heading(study: Study, key: str) -> str:
    return capitalised(study.labels.key(key))


def _table(study: Study, numbers: pd.DataFrame, columns: _Columns, text_columns: int = 0) -> Table:
    """The study's keys that `numbers` has, then `columns`, of which the first may be words too."""
    keys = [key for key in study.labels.values if key in numbers]
    rows = [
        [
            *(study.labels.value(key, row[key]) for key in keys),
            *(write(row) for write in columns.values()),
        ]
        for row in numbers.to_dict("records")
    ]
    return Table(
        [*(_heading(study, key) for key in keys), *columns], rows, len(keys) + text_columns
    )


def _spreads(measures: Sequence[str]) -> _Columns:
    return {with_unit(measure): partial(plus_minus, measure=measure) for measure in measures}


def _by_condition(study: Study, numbers: pd.DataFrame) -> pd.DataFrame:
    """A row for each setting, with those that are compared together. A search stays together."""
    if study.findings:
        return numbers
    place = {condition: n for n, condition in enumerate(study.by_condition)}
    return numbers.loc[sorted(numbers.index, key=lambda n: place[study.settings[n].condition])]


def _compared(
    study: Study,
    numbers: pd.DataFrame,
    columns: _Columns,
    contests: dict[str, "pd.Series[float]"],
    text_columns: int = 0,
) -> Table:
    """A row for each setting. Under each heading of `contests`, the highest merit is in bold.

    Each condition has its own best, and means that read the same share the honour.
    """
    numbers = _by_condition(study, numbers)
    table = _table(study, numbers, columns, text_columns)
    rows = {n: list(row) for n, row in zip(numbers.index, table.rows, strict=True)}
    conditions = pd.Series([setting.condition for setting in study.settings])
    for heading, merits in contests.items() if not study.findings else ():
        column = len(table.header) - len(columns) + list(columns).index(heading)
        for _, rivals in merits.groupby(conditions):
            means = {n: str(rows[n][column]).partition(" ±")[0] for n in rivals.index}
            if rivals.max() > -math.inf and len(set(means.values())) > 1:
                for n in rivals.dropna().index:
                    if means[n] == means[rivals.idxmax()]:
                        rows[n][column] = Best(rows[n][column])
    return replace(table, rows=list(rows.values()))


def _bold_note(table: Table) -> str:
    some = any(isinstance(cell, Best) for row in table.rows for cell in row)
    return " The best mean in each condition is in bold." * some


def _usual_columns(study: Study, numbers: pd.DataFrame) -> list[str]:
    wanted = study.wanted_score
    shown = {"server_accuracy", wanted, client_counterpart(wanted)}
    shown |= {"seen_accuracy", "unseen_accuracy"}
    if "client_false_alarm_rate" in study.runs:  # version 0.1 has none
        shown |= {"server_false_alarm_rate", "client_false_alarm_rate"}
    had = [
        s
        for s in [*SCORES, *MISSION_SCORES]
        if f"{s}_mean" in numbers and numbers[f"{s}_mean"].notna().any()
    ]
    scores = [s for s in had if s in shown]
    if "unseen_accuracy" not in scores and "seen_accuracy" in scores and wanted != "seen_accuracy":
        scores.remove("seen_accuracy")
    if mission := [s for s in had if s in MISSION_SCORES]:
        scores = list(dict.fromkeys([study.score, *mission]))
    return ["seeds", *scores, *comparisons.costs(study)]


def _scores(study: Study, numbers: pd.DataFrame) -> Sheet:
    columns: _Columns = {}
    contests = {}
    # A run that was cut short is not the cheaper for it.
    finished = pd.Series([set(each.rows["stop_reason"]) == {"finished"} for each in study.settings])
    for name in study.summary.get("columns") or _usual_columns(study, numbers):
        if name == "seeds":
            columns["Seeds"] = itemgetter("seeds")
        elif f"{name}_mean" in numbers:
            columns |= _spreads([name])
            merits = MEASURES[name].sign * numbers[f"{name}_mean"]
            contests[with_unit(name)] = merits if name in FINAL_SCORES else merits.where(finished)
    table = _compared(study, numbers, columns, contests)
    caption = f"Scores at the end of each run, and what the whole run cost. {_SPREAD}"
    return Sheet(caption + _bold_note(table), table, numbers)


def _target(study: Study, numbers: pd.DataFrame) -> Sheet:
    columns: _Columns = {
        "Score": lambda row: called(row["score"]),
        "Seeds that reached it": lambda row: f"{row['reached']} of {row['seeds']}",
    }
    if study.summary.get("within_h"):
        columns["Seeds in time"] = lambda row: f"{row['in_time']} of {row['seeds']}"
    # A mean over the lucky seeds alone wins nothing.
    sure, contests = numbers["in_time"] == numbers["seeds"], {}
    for cost in comparisons.costs(study):
        columns[with_unit(cost)] = partial(plus_minus, measure=cost, column=f"{cost}_to_target")
        contests[with_unit(cost)] = -numbers[f"{cost}_to_target_mean"].where(sure)
    if set(numbers["score"]) == {study.wanted_score}:
        del columns["Score"]
    table = _compared(study, numbers, columns, contests, "Score" in columns)
    until = (
        "of the whole run" if study.wanted_score in MISSION_SCORES else "until it was first reached"
    )
    caption = (
        f"The target is {target_words(study)}. Costs are those {until}: mean ± standard deviation"
        " over the seeds that reached it, where they differ."
    )
    return Sheet(caption + _bold_note(table), table, numbers)


def _found(study: Study, numbers: pd.DataFrame) -> Sheet:
    *others, key = study.summary["axes"]

    def found(row: Row) -> str:
        return found_value(study, study.findings[tuple(row[axis] for axis in others)])

    columns: _Columns = {
        capitalised(sought(study)): found,
        "Nearest miss": lambda row: (
            NONE if pd.isna(row["missed"]) else quantity(key, row["missed"])
        ),
        "Values tried": itemgetter("tried"),
        "Monotonic": lambda row: (
            NONE if pd.isna(row["found"]) else "yes" if row["monotonic"] else "no"
        ),
    }
    caption = (
        f"The {sought(study)} that reaches {goal(study)}. The limit lies between it and the nearest"
        " miss. Monotonic says whether every value that was tried beyond it met the target too."
    )
    return Sheet(caption, _table(study, numbers, columns), numbers)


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
    if MEASURES[study.wanted_score].null_is_never:
        caption += " A pair in which a wait never ended is left out."
    return Sheet(caption, _table(study, numbers, columns, 1), numbers)


def _ranks(study: Study, numbers: pd.DataFrame) -> Sheet:
    test = numbers.iloc[0]
    columns: _Columns = {
        _heading(study, study.summary["compared"]): itemgetter("contender"),
        "Mean rank": lambda row: f"{row['mean_rank']:.2f}",
    }
    p_value = _p_value(test["p_value"])
    caption = (
        f"Ranks by {called(study.score)} across {test['blocks']} {test['across']}; 1 is best."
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
