"""Tell whether a folder's logs and models are still as they were written.

The summary holds their checksums. One from version 0.1 has none, so there a log must end with a
whole line, and agree with the summary's totals.
"""

import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from constellation_sim.results.checksums import checksum
from constellation_sim.results.csv_files import read_csv
from constellation_sim.results.ownership import SUMMARY
from constellation_sim.run_format import COLUMNS
from learning.inputs.errors import InputError

CHECKSUMS = "checksums"
REMEDY = "restore the file as it was written, or run the scenario again"

_SUMMARY_KEYS = "name method seed start stop_reason sim_time_s bytes_total bytes_end_to_end"


def checksums(folder: Path) -> dict[str, str]:
    """Of the logs and models. The scenario is left out, since users edit it to run it again."""
    files = sorted([*folder.glob("*.csv"), *folder.glob("models/*")])
    return {file.relative_to(folder).as_posix(): checksum(file) for file in files}


def check_files(folder: Path, summary: Mapping[str, Any]) -> None:
    if CHECKSUMS not in summary:
        for name in (f"{log}.csv" for log in ["runs", *COLUMNS]):
            if (folder / name).is_file() and not _ends_a_line(folder / name):
                raise InputError(f"{folder / name}: is cut short; {REMEDY}")
        return
    if not isinstance(summary[CHECKSUMS], dict):
        raise InputError(f"{folder / SUMMARY}: its `{CHECKSUMS}` are damaged; {REMEDY}")
    for name, expected in summary[CHECKSUMS].items():
        path = folder / name
        if not path.is_file():
            raise InputError(f"{path}: is missing; {REMEDY}")
        if checksum(path) != expected:
            raise InputError(
                f"{path}: is damaged or edited, by its checksum in {SUMMARY}; {REMEDY}"
            )


def _ends_a_line(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 1))
        return file.read() == b"\n"


def check_summary(folder: Path, summary: Mapping[str, Any]) -> None:
    """Refuse a run's summary that lacks what figures and reports are made of."""
    if missing := [key for key in _SUMMARY_KEYS.split() if summary.get(key) is None]:
        raise InputError(f"{folder / SUMMARY}: has no `{missing[0]}`; {REMEDY}")


def check_table(path: Path, table: pd.DataFrame, summary: Mapping[str, Any]) -> None:
    """Refuse a log without a checksum that has lost whole lines, as far as the rest tells."""
    if CHECKSUMS not in summary:
        check_summary(path.parent, summary)
        if not _is_whole(path, table, summary):
            raise InputError(f"{path}: has lost rows, or disagrees with the other files; {REMEDY}")


def _is_whole(path: Path, table: pd.DataFrame, summary: Mapping[str, Any]) -> bool:
    match path.stem:
        case "links" if summary.get("network") == "ideal":
            return True
        case "transfers" | "links":
            return bool(table["bytes"].sum() == summary["bytes_total"])
        case "messages":
            delivered = table.loc[table["fate"] == "delivered", "bytes"]
            return bool(delivered.sum() == summary["bytes_end_to_end"])
        case "rounds":
            return len(table) == summary.get("rounds")
        case "scores":
            final = [key for key in table.columns if summary.get(key) is not None]
            last = table.tail(1).assign(sim_time_s=table["time_s"])
            return len(table) > 0 and all(
                _is_close(last[key].item(), summary[key]) for key in [*final, "sim_time_s"]
            )
        case "confusion":
            models = 1 + (summary.get("server_accuracy") is not None)
            return 0 < len(table) == models * table["predicted"].nunique() ** 2
        case "clients" | "classes":
            nodes = read_csv(path.with_name("nodes.csv")).reindex(columns=["node", "role"])
            return set(nodes.loc[nodes["role"] == "client", "node"]) <= set(table["node"])
        case "nodes":
            clients = read_csv(path.with_name("clients.csv")).reindex(columns=["node"])
            return set(clients["node"]) <= set(table["node"]) and "relay" in set(table["role"])
    return True


def _is_close(logged: float, summarised: float) -> bool:
    """Logs round times to the microsecond."""
    return math.isclose(logged, summarised, abs_tol=1e-6)
