"""Make the runs behind one row of a table, and keep each, so that none is made twice."""

import json
import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock

import constellation_sim as cs
from constellation_sim.study import fingerprint
from learning.inputs.errors import InputError
from results.measures import measures
from results.search import Changes, Ladder, climb

KEPT = Path("runs/results")
SEEDS = (0, 1, 2)
ORBIT_OFFSET_H = 8
"""For each seed, so that no time hangs on one start."""
VALIDATION = "client_validation_score"

_software = cache(fingerprint.software)


@dataclass(frozen=True)
class Row:
    """A scenario to run at every seed, and the labels that find it in its result file."""

    labels: Mapping[str, str]
    scenario: str
    changes: Changes = field(default_factory=dict)
    search: tuple[Ladder, ...] = ()
    """Settings to choose, at the first seed."""
    settings_of: "Row | None" = None
    """Another row, whose chosen settings this one takes."""


def records(row: Row, device: str) -> list[dict[str, Any]]:
    """A record of each run that the search tried, and then of the chosen settings at each seed."""
    KEPT.mkdir(parents=True, exist_ok=True)
    chosen, tried = _search(row, device)
    made = [("search", settings, SEEDS[0]) for settings in tried]
    made += [("final", chosen, seed) for seed in SEEDS]
    return [
        {**row.labels, "stage": stage, "settings": json.dumps(settings), "seed": seed}
        | _run(row, settings, seed, device)
        for stage, settings, seed in made
    ]


def _search(row: Row, device: str) -> tuple[Changes, list[Changes]]:
    """The chosen settings, and all that were tried."""
    taken = _taken(row, device)
    scores: dict[str, float] = {}

    def score(settings: Changes) -> float:
        if (key := json.dumps(taken | settings)) not in scores:
            try:
                run = _run(row, taken | settings, SEEDS[0], device)
            except InputError:  # such as a `min_rows` that no client has
                return -math.inf
            scores[key] = 0 if run["stop_reason"] == "diverged" else run[VALIDATION]
        return scores[key]

    starts = [ladder._replace(start=taken.get(ladder.key, ladder.start)) for ladder in row.search]
    return taken | climb(starts, score), [json.loads(key) for key in scores]


def _taken(row: Row, device: str) -> Changes:
    """The other row's settings, with its options as this row's method's, unless this sets them."""
    if not row.settings_of:
        return {}
    theirs, own = (f"methods.{r.changes['method']}." for r in (row.settings_of, row))
    chosen, _ = _search(row.settings_of, device)
    renamed = {key.replace(theirs, own): value for key, value in chosen.items()}
    return {key: value for key, value in renamed.items() if key not in row.changes}


def _run(row: Row, settings: Changes, seed: int, device: str) -> dict[str, Any]:
    scenario = cs.load_scenario(row.scenario).with_changes({"study": None, "seed": seed})
    scenario = scenario.with_changes(row.changes | settings)
    if scenario.network != "ideal":
        scenario = scenario.with_changes({"orbit_offset_h": ORBIT_OFFSET_H * seed})
    deciding = [_software(), device, scenario.to_yaml(), fingerprint.files(scenario)]
    name = fingerprint.digest(deciding)
    folder, cost = KEPT / name, KEPT / f"{name}.seconds"
    with FileLock(KEPT / f"{name}.lock"):
        if not cost.exists():
            began = time.process_time()
            run = cs.run_scenario(
                scenario, folder, workers=1, device=device, overwrite=True, figures=False
            )
            if run.summary["stop_reason"] == "interrupted":
                raise KeyboardInterrupt
            cost.write_text(f"{time.process_time() - began:.2f}")
    return {"run": name, "processor_s": float(cost.read_text())} | measures(cs.open_run(folder))
