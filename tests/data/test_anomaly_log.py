"""Which rows an anomaly log's intervals take in."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from learning.data.roster import Roster
from learning.data.sources.table.anomaly_log import label_rows
from tests.data.builders import holders

HOURS = np.arange("2027-01-01", "2027-01-06", dtype="M8[h]").astype("M8[us]")


def labels(path, time, episodes=None):
    logged = label_rows(path, time, None, Roster(holders(1)), "normal", episodes)
    return [logged.names[code] for code in logged.codes]


@pytest.mark.parametrize(
    ("lines", "rows"),
    [
        ("2027-01-02,2027-01-02,a", 24),
        ("2 Jan 2027,3 Jan 2027,a", 48),
        ("2027-01-02 18:00,2027-01-02,a", 6),
        ("2027-01-02 00:00,2027-01-03 00:00,a", 25),
        ("2027-01-02,2027-01-02,a\n2027-01-03 22:00,2027-01-04 00:00,a", 24 + 3),
    ],
)
def test_an_end_without_a_time_takes_in_its_day(tmp_path, lines, rows):
    (tmp_path / "log.csv").write_text(f"start,end,fault\n{lines}\n")
    assert labels(tmp_path / "log.csv", HOURS).count("a") == rows


def test_the_days_of_a_workbook_are_whole(tmp_path):
    log = pd.DataFrame({"start": HOURS[[24]], "end": HOURS[[48]], "fault": "a"})
    log.to_excel(tmp_path / "log.xlsx", index=False)
    assert labels(tmp_path / "log.xlsx", HOURS).count("a") == 48


@settings(max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 5)), min_size=1, unique=True))
def test_a_shared_row_goes_to_the_last_interval_to_begin_or_the_shortest(tmp_path_factory, spans):
    path = tmp_path_factory.mktemp("log") / "log.csv"
    lines = [f"{start},{start + length}.5,f{start}-{length}\n" for start, length in spans]
    path.write_text("start,end,fault\n" + "".join(lines))
    time = np.arange(16.0)[::-1]
    inside = [[(s, -n) for s, n in spans if s <= now <= s + n] for now in time]
    expected = [f"f{max(own)[0]}-{-max(own)[1]}" if own else "normal" for own in inside]
    assert labels(path, time) == expected


def test_an_interval_can_name_its_episode(tmp_path):
    (tmp_path / "log.csv").write_text("Sheet,start,end,fault\nMay,1,1,a\n")
    episodes = pd.Series(["April", "April", "may", "may"], name="sheet")
    found = labels(tmp_path / "log.csv", np.array([0.0, 1, 0, 1]), episodes)
    assert found == ["normal", "normal", "normal", "a"]
