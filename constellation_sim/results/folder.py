"""The run folder: writing it, and reading it back."""

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from constellation_sim.results import damage, staging
from constellation_sim.results.csv_files import read_csv, write_csv
from constellation_sim.results.ownership import SUMMARY
from constellation_sim.run_format import ADDED_COLUMNS, COLUMNS
from learning.atomic_write import replacing
from learning.inputs.errors import InputError

FORMAT_VERSION = 1


def write_run(
    folder: Path, tables: Mapping[str, pd.DataFrame], summary: Mapping[str, Any], scenario_yaml: str
) -> None:
    """Write each table as NAME.csv, the scenario, and last of all the summary."""
    for name, table in tables.items():
        write_csv(table, folder / f"{name}.csv")
    (folder / "scenario.yaml").write_text(scenario_yaml, "utf-8")
    write_summary(folder, summary)


def write_summary(folder: Path, summary: Mapping[str, Any]) -> None:
    """Write summary.json, as JSON that any reader accepts, once the logs and models are there."""
    checksums = {damage.CHECKSUMS: damage.checksums(folder)}
    plain = _plain({"format_version": FORMAT_VERSION, **summary, **checksums})
    with replacing(folder / SUMMARY) as draft:
        draft.write_text(json.dumps(plain, indent=2, default=str) + "\n", "utf-8")


def _plain(value: object) -> object:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def read_summary(folder: Path) -> dict[str, Any]:
    """Read summary.json, and refuse a folder that is unfinished, damaged or of a newer version."""
    summary = parsed_summary(folder)
    damage.check_files(folder, summary)
    return summary


def parsed_summary(folder: Path) -> dict[str, Any]:
    """Without looking at the other files."""
    path = folder / SUMMARY
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder; name the folder that a run wrote")
    if not path.is_file():
        if (folder / staging.STAGING).exists():
            raise InputError(f"{folder}: still being written, or killed; wait, or run it again")
        raise InputError(f"{folder}: holds no {SUMMARY}; name the folder that a run wrote")
    try:
        summary = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}; restore the file as the run wrote it") from error
    if not isinstance(summary, dict) or not isinstance(summary.get("format_version"), int):
        raise InputError(f"{path}: has no format_version; name the folder that a run wrote")
    if summary["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{path}: format_version is {summary['format_version']}, and this version reads up to"
            f" {FORMAT_VERSION}; upgrade constellation-sim"
        )
    return summary


class _Table:
    """The CSV file with this attribute's name, read on first use."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.__doc__ = f"{name}.csv as a DataFrame, with at least: {', '.join(COLUMNS[name])}."
        self.name = name

    def __get__(self, run: "Run", owner: type) -> pd.DataFrame:
        if run is None:  # help() and editors look at the class
            return self
        table = vars(run)[self.name] = _read_table(run, self.name)
        return table


def _read_table(run: "Run", name: str) -> pd.DataFrame:
    path = run.folder / f"{name}.csv"
    table = read_csv(path)
    if missing := [column for column in COLUMNS[name] if column not in table]:
        raise InputError(f"{path}:1: has no column `{missing[0]}`; {damage.REMEDY}")
    damage.check_table(path, table, run.summary)
    added = ADDED_COLUMNS.get(name, {})
    return table.assign(**{column: added[column] for column in added if column not in table})


@dataclass(frozen=True, eq=False)
class Run:
    """A run folder, from `run_scenario` or `open_run`. Each log is a DataFrame of its own name.

    Attributes
    ----------
    folder, summary
        Where the files are, and summary.json as a dictionary.
    read_samples
        The function with which `samples` reads the run's inputs again.
    """

    folder: Path
    summary: dict[str, Any] = field(repr=False)
    read_samples: "SampleReader | None" = field(default=None, repr=False)

    alarms = _Table()
    classes = _Table()
    clients = _Table()
    compute = _Table()
    confusion = _Table()
    contacts = _Table()
    energy = _Table()
    events = _Table()
    failures = _Table()
    links = _Table()
    messages = _Table()
    nodes = _Table()
    notes = _Table()
    outages = _Table()
    rounds = _Table()
    scores = _Table()
    spread = _Table()
    transfers = _Table()

    @property
    def is_live(self) -> bool:
        """Whether telemetry arrived during the run. Only then has it events, alarms and spread."""
        return "event_recall" in self.summary

    @property
    def caveats(self) -> list[str]:
        """Why the result means little, if it does."""
        return [caveat["text"] for caveat in self.summary.get("caveats", ())]

    @property
    def holds_samples(self) -> bool:
        """Whether the folder has rows of the data, in samples.csv, as those of version 0.1 do."""
        is_logged = "samples.csv" in self.summary.get(damage.CHECKSUMS, ["samples.csv"])
        return is_logged and (self.folder / "samples.csv").is_file()

    @cached_property
    def samples(self) -> pd.DataFrame:
        """A few scaled test rows of each class, a line for each value, from the run's inputs."""
        return _read_table(self, "samples") if self.holds_samples else self._read_again[0]

    @property
    def client_samples(self) -> pd.DataFrame:
        """Scaled training values of a few clients (`node, class, value`), from the run's inputs."""
        return self._read_again[1]

    @cached_property
    def _read_again(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        if self.read_samples is None:
            raise InputError(f"{self.folder}: open it with constellation_sim.open_run for its data")
        return self.read_samples(self)


SampleReader = Callable[[Run], tuple[pd.DataFrame, pd.DataFrame]]
"""Gives `samples` and `client_samples`. It is handed in, as this part knows no scenario or data."""


def open_run(folder: Path | str, read_samples: SampleReader | None = None) -> Run:
    """Open a run folder, unless it is damaged. Only JSON and CSV are read, so no code can run."""
    return Run(Path(folder), read_summary(Path(folder)), read_samples)
