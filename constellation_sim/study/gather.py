"""Gather the runs' summaries into runs.csv, and mark the best values of `tune`."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from constellation_sim.reports.mission import was_awaited
from constellation_sim.reports.units import BYTES_PER_MB
from constellation_sim.results.findings import DONE, FAILED, PENDING, meets_target
from constellation_sim.results.folder import Run, open_run
from constellation_sim.results.labels import label
from constellation_sim.results.statistics import TIE_DECIMALS
from constellation_sim.results.study_folder import (
    client_counterpart,
    judged_score,
    validation_of,
)
from constellation_sim.study.plan import Planned, orbit_offset_h
from constellation_sim.study.pool import RunArchive
from learning.inputs.errors import InputError
from learning.scoring.names import MISSION_SCORES, SCORES
from learning.units import HOUR_S

_FIGURES = (
    "stop_reason",
    "rounds",
    "sim_time_s",
    "bytes_total",
    "bytes_end_to_end",
    "raw_rows_sent",
    *SCORES,
    "server_macro_recall",
    "majority_accuracy",
    "training_steps",
    "synthetic",
)
"""From each summary. Wall-clock time stays out, so that a study always gives the same file."""

_BLOCKS = {"latency_s": "latency_{}_s", "turns": "turns_{}", "link_use": "link_use.{}"}
_TO_TARGET = ("target_score", "hours_to_target", "mb_to_target")


def runs_table(
    folder: Path,
    planned: Sequence[Planned],
    failures: Mapping[str, RunArchive],
    summary: Mapping[str, Any],
) -> pd.DataFrame:
    """A row for each planned run, with results or without. `summary` is the study's."""
    values = [_own_values(run, summary["tuned"]) for run in planned]
    keys = {key: _column([own[key] for own in values]) for key in values[0]}
    keys["method"] = [run.point.value("method") for run in planned]
    rows = []
    for run in planned:
        row = {"seed": run.seed, "status": PENDING, "chosen": True, **dict.fromkeys(_FIGURES)}
        row |= dict.fromkeys([*summary["target"], *_TO_TARGET] if summary["target"] else ())
        if summary["start_within_h"]:
            row["orbit_offset_h"] = orbit_offset_h(run.point.scenario, run.seed)
        if run.folder in failures:
            row["status"] = FAILED
        elif finished := finished_run(folder / run.folder):
            row |= {"status": DONE, **_results(finished, summary["target"])}
        rows.append(row)
    table = pd.concat([pd.DataFrame(keys), pd.DataFrame(rows)], axis=1)
    if summary["target"]:
        table["met_target"] = meets_target(table, summary)
    table["folder"] = [run.folder for run in planned]
    table["error"] = [failures.get(run.folder, RunArchive()).error for run in planned]
    table = table.drop_duplicates([*keys, "folder"], ignore_index=True)
    merit = validation_of(judged_score(table, summary))
    table["chosen"] = best_tuned(table, summary["axes"], summary["tuned"], merit)
    return table


def finished_run(folder: Path) -> Run | None:
    """None if the run is missing or damaged, and so is still to be made."""
    try:
        run = open_run(folder)
        _ = run.scores, run.clients, run.is_live and run.spread  # the tables that a study reads
    except InputError:
        return None
    return run


def _own_values(run: Planned, tuned: Sequence[str]) -> dict[str, Any]:
    """Of a tuned `methods` block, only the part that this run's method reads."""
    values = run.point.values
    if "methods" not in tuned:
        return values
    return values | {"methods": (values["methods"] or {}).get(run.point.scenario.method, {})}


def _column(values: Sequence[Any]) -> list[Any]:
    numeric = all(type(value) in (int, float) for value in values)
    return [value if numeric else label(value) for value in values]


def _results(run: Run, target: Mapping[str, float] | None) -> dict[str, Any]:
    results = {name: run.summary.get(name) for name in _FIGURES}
    results |= {name: value for name, value in run.summary.items() if name.startswith("ceiling_")}
    for name, figure in MISSION_SCORES.items():
        if name in run.summary:
            never = figure.null_is_never and run.summary[name] is None and was_awaited(run, name)
            results[name] = math.inf if never else run.summary[name]
    for block, pattern in _BLOCKS.items():
        results |= {pattern.format(k): v for k, v in (run.summary.get(block) or {}).items()}
    for score, value in (target or {}).items():
        results |= dict(zip(_TO_TARGET, cost_to_target(run, score, value), strict=True))
    return results


def cost_to_target(run: Run, score: str, value: float) -> tuple[str, float, float]:
    """The score that was judged, and the hours and MB at which it first reached `value`.

    A score of the whole mission is reached at the run's end, or not at all.
    """
    if score in MISSION_SCORES:
        final, sign = run.summary.get(score), MISSION_SCORES[score].sign
        if final is None or sign * final < sign * value:
            return score, math.nan, math.nan
        return score, run.summary["sim_time_s"] / HOUR_S, run.summary["bytes_total"] / BYTES_PER_MB
    if score.startswith("server_") and run.summary.get(score) is None:
        score = client_counterpart(score)
    reached = run.scores[run.scores[score] >= value]
    if reached.empty:
        return score, math.nan, math.nan
    return score, reached["time_s"].iloc[0] / HOUR_S, reached["bytes_total"].iloc[0] / BYTES_PER_MB


def best_tuned(
    table: pd.DataFrame, axes: Sequence[str], tuned: Sequence[str], score: str
) -> "pd.Series[bool]":
    """In each setting, the rows of the `tuned` values with the best mean `score`.

    Values that failed or diverged under some seed come after those that never did, and of equals
    the first is taken.
    """
    if not tuned:
        return pd.Series(True, table.index)
    validation = table[score].astype(float).where(table["stop_reason"] != "diverged")
    candidate = table.groupby([*dict.fromkeys([*axes, *tuned])], sort=False).ngroup()
    merit = validation.groupby(candidate).agg(["count", "mean"]).round(TIE_DECIMALS)
    order = merit.sort_values(["count", "mean"], ascending=False, kind="stable").index
    place = candidate.map(pd.Series(range(len(order)), order))
    setting = [table[axis] for axis in axes if axis not in tuned] or [pd.Series(0, table.index)]
    return place == place.groupby(setting).transform("min")
