"""The study folder, read back: runs.csv, and the settings whose runs it lists."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from constellation_sim.results.csv_files import read_csv
from constellation_sim.results.findings import DONE, Finding, findings
from constellation_sim.results.folder import Run, open_run, read_summary
from constellation_sim.results.labels import Labels, label
from learning.inputs.errors import InputError
from learning.inputs.names import listed
from learning.scoring.names import CLIENT_VALIDATION, MISSION_SCORES, SERVER_VALIDATION

MARKER = ".constellation-sim.study"
"""Holds the study's name. It is written first, so it also tells a study that has no results yet."""

RUNS = "runs"
DEFAULT_SCORE = "server_balanced_accuracy"

_COLUMNS = ("method", "seed", "status", "chosen", "folder", "error")
_RUN_FOLDER = re.compile(rf"{RUNS}/[\w-]+")


def client_counterpart(score: str) -> str:
    """What stands in for a score where a method has no server model."""
    if score in MISSION_SCORES:
        return score
    if score in (SERVER_VALIDATION, CLIENT_VALIDATION):
        return CLIENT_VALIDATION
    return "client_accuracy" if score == "server_accuracy" else "client_balanced_accuracy"


def validation_of(score: str) -> str:
    """The validation score of the same models."""
    return SERVER_VALIDATION if score.startswith("server_") else CLIENT_VALIDATION


def wanted_score(summary: Mapping[str, Any]) -> str:
    return str(next(iter(summary["target"] or [DEFAULT_SCORE])))


def judged_score(runs: pd.DataFrame, summary: Mapping[str, Any]) -> str:
    """What a study's settings are judged by: the wanted score, or the clients' if some lack it."""
    wanted = wanted_score(summary)
    done = runs[runs["status"] == DONE]
    settings = done.groupby([done[axis].map(label) for axis in summary["axes"]])
    choices = [wanted, client_counterpart(wanted)]
    return max(choices, key=lambda score: int((settings[score].count() > 0).sum()))


@dataclass(frozen=True, eq=False)
class Setting:
    """One case with one value of each key in `vary`, at its best values of `tune`."""

    values: dict[str, str]
    contender: str
    """Its value of what the study compares, such as the method, in words."""
    condition: str
    """Its other values, in words. Settings are compared within one condition."""
    rows: pd.DataFrame
    """Its runs that have results, by seed."""
    runs: list[Run]

    @property
    def method(self) -> str:
        return str(self.rows["method"].iloc[0])

    @property
    def name(self) -> str:
        return ", ".join(filter(None, [self.contender, self.condition]))

    def has(self, score: str) -> bool:
        return score in self.rows and bool(self.rows[score].notna().any())


@dataclass(frozen=True)
class Note:
    """A caveat, a warning or a note in one run's summary."""

    values: dict[str, str]
    """The run's values of the varied and the tuned keys."""
    seed: int
    folder: str
    kind: str
    text: str
    taints: bool
    """Whether it is a caveat of a run whose scores the study reports."""


def _remarks(summary: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """The kind and text of all that `run` would say beside its scores and caveats."""
    yield from (("warning", text) for text in summary.get("warnings") or ())
    if summary.get("stop_reason") != "finished" and summary.get("stop_detail"):
        yield "ending", summary["stop_detail"]
    for kind in ("unreachable", "lost"):
        if names := summary.get(kind):
            yield kind, f"{kind.capitalize()} clients: {listed(names)}."
    yield from (("data", text) for text in summary.get("data_notes") or ())


@dataclass(frozen=True, eq=False)
class Study:
    """A study folder, from `run_study` or `open_study`.

    Attributes
    ----------
    folder, summary, runs
        Where the files are, summary.json as a dictionary, and runs.csv with a row for each run.
    """

    folder: Path
    summary: dict[str, Any] = field(repr=False)
    runs: pd.DataFrame = field(repr=False)

    @cached_property
    def settings(self) -> list[Setting]:
        """Those that have results, in the order of the scenario."""
        axes, compared = self.summary["axes"], self.summary["compared"]
        reported = self.runs[self.runs["chosen"] & (self.runs["status"] == DONE)]
        settings = []
        for key, rows in reported.groupby([reported[a].map(label) for a in axes], sort=False):
            values = dict(zip(axes, map(str, key), strict=True))
            others = [self.labels.setting(*pair) for pair in values.items() if pair[0] != compared]
            contender = self.labels.setting(compared, values[compared])
            runs = [open_run(self.folder / name) for name in rows["folder"]]
            settings.append(
                Setting(values, contender, ", ".join(others), rows.set_index("seed"), runs)
            )
        return settings

    @cached_property
    def notes(self) -> list[Note]:
        """Of every run that has results, whether or not `tune` chose it."""
        keys = self.labels.values
        notes = []
        for row in self.runs[self.runs["status"] == DONE].to_dict("records"):
            summary = open_run(self.folder / row["folder"]).summary
            run = {key: label(row[key]) for key in keys}, row["seed"], row["folder"]
            taints = row["chosen"] and self.is_featured(run[0])
            for caveat in summary.get("caveats") or ():
                notes.append(Note(*run, caveat["kind"], caveat["text"], taints))
            notes += [Note(*run, kind, text, False) for kind, text in _remarks(summary)]
        return notes

    @cached_property
    def score(self) -> str:
        """The name of the score that the settings are judged by."""
        return judged_score(self.runs, self.summary)

    @property
    def validation_score(self) -> str:
        """The name of the same models' score on validation rows."""
        return validation_of(self.score)

    @property
    def wanted_score(self) -> str:
        """The name of the target's score, or else of the server's balanced accuracy."""
        return wanted_score(self.summary)

    @property
    def baseline(self) -> str:
        """The contender that the others are compared with."""
        return self.labels.setting(self.summary["compared"], self.summary["baseline"])

    @property
    def contenders(self) -> list[str]:
        """The values of what the study compares, such as its methods."""
        return list(dict.fromkeys(setting.contender for setting in self.settings))

    @property
    def by_condition(self) -> dict[str, list[Setting]]:
        """The settings, grouped by their other values."""
        groups: dict[str, list[Setting]] = {}
        for setting in self.settings:
            groups.setdefault(setting.condition, []).append(setting)
        return groups

    @property
    def reported_runs(self) -> list[Run]:
        """The runs behind `settings`."""
        return [run for setting in self.settings for run in setting.runs]

    @cached_property
    def labels(self) -> Labels:
        """The words for the study's keys and their values."""
        keys = [*self.summary["axes"], *self.summary["tuned"]]
        values = {key: list(dict.fromkeys(map(label, self.runs[key].tolist()))) for key in keys}
        return Labels(values, self.summary.get("labels") or {})

    @cached_property
    def findings(self) -> dict[tuple[str, ...], Finding]:
        """With `find`, each search by its case and values of `vary`, with `found` and `missed`."""
        return findings(self.runs, self.summary)

    def is_featured(self, values: Mapping[str, str]) -> bool:
        """Whether a setting is a result, and not merely a step in a search of `find`.

        Parameters
        ----------
        values
            The setting's value of each varied key, as text.

        Returns
        -------
        bool
        """
        *others, last = (values[axis] for axis in self.summary["axes"])
        return not self.findings or self.findings[tuple(others)].reported == float(last)


def is_study(folder: Path) -> bool:
    # A copy made with `cp -r study/*` has no hidden files.
    return (folder / MARKER).is_file() or (folder / f"{RUNS}.csv").is_file()


def open_study(folder: Path | str) -> Study:
    """Open a study folder. Only JSON and CSV are read, so no code in it can run.

    Parameters
    ----------
    folder
        The folder that a study wrote.

    Returns
    -------
    Study
    """
    folder, path = Path(folder), Path(folder) / f"{RUNS}.csv"
    if not path.is_file():
        raise InputError(
            f"{folder}: holds no {path.name}; name a study's folder, and if the study was killed,"
            " start it again"
        )
    summary, runs = read_summary(folder), read_csv(path)
    remedy = "start the study again, which rewrites it"
    if missing := {"name", "axes", "tuned", "compared", "baseline", "target"} - summary.keys():
        raise InputError(f"{folder}: its summary has no `{min(missing)}`; {remedy}")
    if missing := {*summary["axes"], *summary["tuned"], *_COLUMNS} - set(runs):
        raise InputError(f"{path}:1: has no column `{min(missing)}`; {remedy}")
    for line, name in enumerate(runs["folder"], 2):
        if not _RUN_FOLDER.fullmatch(str(name)):
            raise InputError(f"{path}:{line}: `folder` is none of this study's runs; {remedy}")
    return Study(folder, summary, runs)
