"""Read the result files, and write their figures as the pages show them."""

import json
import math
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from constellation_sim.reports.units import BYTES_PER_MB
from learning.units import HOUR_S

ROOT = Path(__file__).parents[1]
FILES = ROOT / "results/files"


def image(name: str) -> Path:
    return ROOT / f"docs/images/results-{name}.png"


class Figure(float):
    """The mean over seeds. As text, a percentage has one decimal, and all else three digits."""

    seeds: list[float]
    decimals: int

    def __new__(cls, seeds: Iterable[float], decimals: int | None = None) -> Self:
        seeds = list(seeds)
        self = super().__new__(cls, np.mean(seeds))
        if decimals is None:
            decimals = 2 - math.floor(math.log10(self)) if 0 < self < math.inf else 0
        self.seeds, self.decimals = seeds, min(max(decimals, 0), 3)
        return self

    @property
    def deviation(self) -> float:
        return float(np.std(self.seeds, ddof=1))

    @property
    def cell(self) -> str:
        """With the standard deviation, unless that is zero in the digits shown."""
        if never := sum(map(math.isinf, self.seeds)):
            return "never" if never == len(self.seeds) else f"never in {never} of {len(self.seeds)}"
        if math.isnan(self):
            return ""
        deviation = round(self.deviation, self.decimals)
        return f"{self} ± {deviation:,.{self.decimals}f}" if deviation else str(self)

    def __str__(self) -> str:
        if not math.isfinite(self):
            raise ValueError(f"{self.seeds} have no mean; rewrite the sentence that gives it")
        return f"{float(self):,.{self.decimals}f}"


_SHARES = {
    "accuracy": "client_accuracy",
    "balanced": "client_balanced_accuracy",
    "false_alarms": "client_false_alarm_rate",
    "seen": "seen_accuracy",
    "unseen": "unseen_accuracy",
    "server": "server_accuracy",
    "server_balanced": "server_balanced_accuracy",
    "waiting": "waiting_share",
    "event_recall": "event_recall",
    "in_alarm": "normal_share_in_alarm",
    "f05": "event_f05",
    "new_recall": "new_fault_recall",
    "named_again": "named_again",
}
_AMOUNTS = {
    "mb": ("bytes_total", BYTES_PER_MB),
    "access_mb": ("access_bytes", BYTES_PER_MB),
    "trunk_mb": ("trunk_bytes", BYTES_PER_MB),
    "hours": ("sim_time_s", HOUR_S),
    "minutes": ("sim_time_s", 60),
    "reaches_h": ("reaches_target_s", HOUR_S),
    "keeps_h": ("keeps_target_s", HOUR_S),
    "knows_h": ("fleet_knows_s", HOUR_S),
    "delay_min": ("detection_delay_s", 60),
    "alarms_a_day": ("false_alarms_per_day", 1),
}


class Result:
    """One row of a table: the same settings at every seed. `result.mb` is a `Figure`."""

    def __init__(self, runs: pd.DataFrame) -> None:
        self.runs = runs

    def __getattr__(self, name: str) -> Figure:
        if name in _SHARES:
            return Figure(100 * self.runs[_SHARES[name]], decimals=1)
        if name in _AMOUNTS:
            column, unit = _AMOUNTS[name]
            return Figure(self.runs[column] / unit)
        raise AttributeError(name)

    def cell(self, name: str) -> str:
        """The text of a figure, or of `raw_rows`, `rate`, `class_balance` or `options`."""
        if name == "raw_rows":
            return "yes" if self.runs["raw_rows_sent"].any() else "no"
        if name in ("rate", "class_balance"):
            keys = (k for k in self.settings if k.startswith("training.") and k.endswith(name))
            return "".join(str(self.settings[key]) for key in keys)
        if name == "options":
            own = {key: value for key, value in self.settings.items() if key.startswith("methods.")}
            return ", ".join(f"`{key.split('.')[2]}: {value}`" for key, value in own.items())
        return str(getattr(self, name).cell)

    @property
    def settings(self) -> dict[str, Any]:
        """What the search chose."""
        return dict(json.loads(self.runs["settings"].iloc[0]))


class Stored:
    """A study's result file. `stored("afdl", "best")` is the row with that method and case."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.runs = pd.read_csv(FILES / f"{name}.csv")
        self.origin = json.loads((FILES / f"{name}.json").read_text("utf-8"))

    def __call__(self, method: str, case: str | None = None, **labels: object) -> Result:
        wanted = {"stage": "final", "method": method, **labels} | ({"case": case} if case else {})
        runs = self.runs[(self.runs[list(wanted)] == pd.Series(wanted)).all(axis="columns")]
        if runs.empty or not runs["seed"].is_unique:
            raise LookupError(f"{self.name}.csv: {wanted} is not one row")
        return Result(runs)

    def ranked(self, figure: str, case: str | None = None) -> list[str]:
        """The methods of a case, from the highest figure down."""
        runs = self.runs[self.runs["case"] == case] if case else self.runs
        return sorted(runs["method"].unique(), key=lambda m: -getattr(self(m, case), figure))


@cache
def stored(name: str) -> Stored:
    return Stored(name)
