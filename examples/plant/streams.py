"""Lay the Tennessee Eastman plant's runs out as six satellites' streams, for mission.yaml.

Usage: python streams.py FOLDER OUT.parquet, where FOLDER has the Braatz group's d00.dat to
d21_te.dat. Every fourth fault is new, and no row is used twice.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

SATELLITES, CHANNELS, PERIOD_S = 6, 52, 180
FAULTS = range(1, 22)
NEW = [fault for fault in FAULTS if fault % 4 == 0]
KNOWN = [fault for fault in FAULTS if fault not in NEW]
ONSET_ROW = 160
"""Of a test run. A training run is faulty throughout."""
EVENT_ROWS = 160


def read_run(folder: Path, fault: int, *, test: bool) -> pd.DataFrame:
    name = f"d{fault:02}{'_te' if test else ''}"
    values = np.loadtxt(folder / f"{name}.dat")
    values = values if values.shape[1] == CHANNELS else values.T  # d00.dat is stored on its side
    is_faulty = (np.arange(len(values)) >= ONSET_ROW * test) & (fault > 0)
    run = pd.DataFrame(values).add_prefix("channel_")
    return run.assign(run=name, fault=np.where(is_faulty, f"idv{fault:02}", "normal"))


def streams(folder: Path) -> pd.DataFrame:
    """Runs are dealt to the satellites in turn. The archive's times are negative."""
    normal = [read_run(folder, 0, test=test) for test in (False, True)]
    archive = [
        run.iloc[rows] for run in normal for rows in np.array_split(range(len(run)), SATELLITES)
    ]
    archive += [read_run(folder, fault, test=False) for fault in KNOWN]
    flight = [read_run(folder, f, test=True)[: ONSET_ROW + EVENT_ROWS] for f in NEW + KNOWN]
    flight += [read_run(folder, fault, test=False)[:EVENT_ROWS] for fault in NEW]
    tables = []
    for number in range(SATELLITES):
        before, after = archive[number::SATELLITES], flight[number::SATELLITES]
        table = pd.concat(before + after, ignore_index=True)
        time_s = (table.index - sum(map(len, before))) * PERIOD_S
        tables.append(table.assign(satellite=f"sat-{number}", time=time_s))
    return pd.concat(tables, ignore_index=True)


if __name__ == "__main__":
    streams(Path(sys.argv[1])).to_parquet(sys.argv[2])
