"""The numbers of a study's tables: means, costs to the target, differences, ranks and clients."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from constellation_sim.results.findings import DONE, meets_target
from constellation_sim.results.labels import label
from constellation_sim.results.statistics import friedman, paired_difference
from constellation_sim.results.study_folder import Setting, Study, client_counterpart
from learning.scoring.names import FINAL_SCORES, MISSION_SCORES, SCORES, Score
from learning.units import HOUR_S

HOURS, MB = "hours", "mb"
HOURS_TO_TARGET, MB_TO_TARGET = "hours_to_target", "mb_to_target"
_COSTS = {HOURS: ("sim_time_s", HOUR_S), MB: ("bytes_total", 1e6)}

MEASURES = FINAL_SCORES | {
    name: Score("", words, words, words, higher_is_better=False, unit=unit, scale=1)
    for name, words, unit in (
        (HOURS, "time", "h"),
        (MB, "data moved", "MB"),
        (HOURS_TO_TARGET, "time to target", "h"),
        (MB_TO_TARGET, "data to target", "MB"),
    )
}
"""All that a study can tabulate or draw: the scores and the costs."""


def measured(setting: Setting, measure: str) -> "pd.Series[float]":
    """By seed: a column of runs.csv, or `hours` or `mb`. A wait that never ended is infinite."""
    column, unit = _COSTS.get(measure, (measure, 1.0))
    if column not in setting.rows:
        return pd.Series(math.nan, setting.rows.index)
    return setting.rows[column].astype(float) / unit


def costs(study: Study) -> list[str]:
    """On an ideal network with instant computers, no time passes."""
    return [HOURS, MB] if study.runs["sim_time_s"].any() else [MB]


def spread(setting: Setting, measures: Sequence[str]) -> dict[str, float]:
    """The mean and sample standard deviation of each measure, over the seeds that have it."""
    found: dict[str, float] = {}
    for measure in measures:
        found |= spread_of(measured(setting, measure), measure)
    return found


def spread_of(values: "pd.Series[float]", name: str) -> dict[str, float]:
    """A wait that never ended under some seeds has no finite mean, and those seeds are counted."""
    if never := int(np.isinf(values).sum()):
        return {f"{name}_mean": math.inf, f"{name}_sd": math.nan, f"{name}_never": never}
    return {f"{name}_mean": values.mean(), f"{name}_sd": values.std()}


def means(study: Study) -> pd.DataFrame:
    scores = [*SCORES, *(name for name in MISSION_SCORES if name in study.runs)]
    return pd.DataFrame(
        each.values
        | {key: label(each.rows[key].tolist()[0]) for key in study.summary["tuned"]}
        | {"seeds": len(each.rows), **spread(each, [*scores, HOURS, MB])}
        for each in study.settings
    )


def costs_to_target(study: Study) -> pd.DataFrame:
    return pd.DataFrame(
        each.values
        | {"score": each.rows["target_score"].iloc[0], "seeds": len(each.rows)}
        | {"reached": each.rows[MB_TO_TARGET].count()}
        | {"in_time": meets_target(each.rows, study.summary).sum()}
        | spread(each, [HOURS_TO_TARGET, MB_TO_TARGET])
        for each in (study.settings if study.summary["target"] else [])
    )


def found_values(study: Study) -> pd.DataFrame:
    """A row for each search of `find`, in the unit of its key."""
    return pd.DataFrame(
        dict(zip(study.summary["axes"], values, strict=False))
        | {"found": finding.found, "missed": finding.missed, "tried": len(finding.tried)}
        | {"monotonic": not finding.exceptions, "undecided": len(finding.undecided)}
        for values, finding in study.findings.items()
    )


def differences(study: Study) -> pd.DataFrame:
    """Each setting minus the baseline in its condition, seed by seed."""
    measures = [study.wanted_score, client_counterpart(study.wanted_score), *costs(study)]
    rows = []
    for settings in study.by_condition.values():
        baseline = next((each for each in settings if each.contender == study.baseline), None)
        for each in settings:
            for measure in dict.fromkeys(measures) if baseline and each is not baseline else ():
                assert baseline
                result = paired_difference(measured(each, measure) - measured(baseline, measure))
                if result.pairs:
                    rows.append(each.values | {"measure": measure, **asdict(result)})
    return pd.DataFrame(rows)


def ranks(study: Study) -> pd.DataFrame:
    """The contenders' mean ranks over the conditions or, if there is only one, over the seeds.

    Conditions that share a seed share its data, so seeds are averaged and not counted again.
    """
    groups = list(study.by_condition.values())
    by_seed = [{each.contender: measured(each, study.score) for each in group} for group in groups]
    if len(groups) == 1:
        across, scores = "seeds", pd.DataFrame(by_seed[0])
    else:
        across = "conditions"
        scores = pd.DataFrame([pd.DataFrame(group).mean() for group in by_seed])
    scores = scores.dropna(axis=1, how="all").dropna()
    if min(scores.shape) < 2:
        return pd.DataFrame()
    test = friedman(MEASURES[study.score].sign * scores)
    table = pd.DataFrame({"contender": scores.columns, "mean_rank": test.mean_ranks})
    return table.sort_values("mean_rank", kind="stable").assign(
        score=study.score,
        across=across,
        blocks=len(scores),
        friedman_statistic=test.statistic,
        p_value=test.p_value,
    )


def client_accuracies(study: Study) -> pd.DataFrame:
    tables = [
        pd.concat(run.clients[["node", "accuracy"]] for run in each.runs)
        .astype({"accuracy": float})
        .groupby("node", sort=False)["accuracy"]
        .agg(accuracy_mean="mean", accuracy_sd="std", seeds="count")
        .reset_index()
        .assign(**each.values)
        for each in study.settings
    ]
    if not tables:
        return pd.DataFrame()
    columns = [*study.summary["axes"], "node", "seeds", "accuracy_mean", "accuracy_sd"]
    return pd.concat(tables, ignore_index=True)[columns].query("seeds > 0")


def tuning(study: Study) -> pd.DataFrame:
    """Validation scores alone, so that no one is tempted to choose by the test rows."""
    return pd.DataFrame(_candidates(study) if study.summary["tuned"] else [])


def _candidates(study: Study) -> Iterator[dict[str, Any]]:
    keys = list(dict.fromkeys([*study.summary["axes"], *study.summary["tuned"]]))
    done, score = study.runs[study.runs["status"] == DONE], study.validation_score
    for values, rows in done.groupby([done[key].map(label) for key in keys], sort=False):
        yield dict(zip(keys, values, strict=True)) | {
            "seeds": len(rows),
            f"{score}_mean": rows[score].mean(),
            f"{score}_sd": rows[score].std(),
            "chosen": bool(rows["chosen"].iloc[0]),
        }
