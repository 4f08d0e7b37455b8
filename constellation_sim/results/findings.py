"""What `study.find` has learned: which values meet the target, and the answer's bracket."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from constellation_sim.results.labels import label

DONE, FAILED, PENDING = "done", "failed", "pending"


def meets_target(runs: pd.DataFrame, summary: Mapping[str, Any]) -> "pd.Series[bool]":
    """For each row of runs.csv, whether it reached the target, and in time."""
    return runs["hours_to_target"].astype(float) <= (summary.get("within_h") or math.inf)


def seeds_needed(share: float, seeds: int) -> int:
    return max(1, math.ceil(round(share * seeds, 9)))


@dataclass(frozen=True)
class Finding:
    """One search. Values are *before* or *beyond* others as seen from the end that is wanted."""

    verdicts: Mapping[float, bool | None]
    """Whether each value that was tried meets the target. None if missing runs would decide."""
    smallest: bool

    @property
    def tried(self) -> list[float]:
        """From the end that is wanted."""
        return sorted(self.verdicts, reverse=not self.smallest)

    @property
    def found(self) -> float | None:
        """The first value that meets the target."""
        return next((value for value in self.tried if self.verdicts[value]), None)

    @property
    def missed(self) -> float | None:
        """The other end of the bracket: the last value before `found` that misses the target."""
        if self.found is None:
            return None
        before = self.tried[: self.tried.index(self.found)]
        return next((value for value in reversed(before) if self.verdicts[value] is False), None)

    @property
    def exceptions(self) -> list[float]:
        """The values beyond `found` that miss the target. A monotonic result has none."""
        beyond = [] if self.found is None else self.tried[self.tried.index(self.found) :]
        return [value for value in beyond if self.verdicts[value] is False]

    @property
    def undecided(self) -> list[float]:
        return [value for value in self.tried if self.verdicts[value] is None]

    @property
    def reported(self) -> float:
        """The value that stands for the search in figures: the answer, or else the far end."""
        return self.tried[-1] if self.found is None else self.found


def findings(runs: pd.DataFrame, summary: Mapping[str, Any]) -> dict[tuple[str, ...], Finding]:
    """Each search, by its case and values of `vary`. The key that it searches is the last axis."""
    if not (find := summary.get("find")):
        return {}
    *others, key = summary["axes"]
    chosen = runs[runs["chosen"]]
    verdicts: dict[tuple[str, ...], dict[float, bool | None]] = {}
    groups = [*(chosen[axis].map(label) for axis in others), chosen[key]]
    for (*values, _), rows in chosen.groupby(groups, sort=False):
        met, unknown = meets_target(rows, summary).sum(), (rows["status"] != DONE).sum()
        needed = seeds_needed(find["share_of_seeds"], len(rows))
        verdict = None if met < needed <= met + unknown else bool(met >= needed)
        verdicts.setdefault(tuple(map(str, values)), {})[float(rows[key].iloc[0])] = verdict
    return {values: Finding(own, find["smallest"]) for values, own in verdicts.items()}
