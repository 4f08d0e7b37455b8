"""Testing on the future, on a held-out satellite and on a held-out working condition."""

import numpy as np
import pandas as pd
import pytest

from learning.inputs.errors import InputError
from tests.data.builders import load_frame, load_signals, row_ids, telemetry

ROW = np.arange(300)
TABLE = telemetry().assign(
    row=ROW, at=pd.date_range("2027-01-01", periods=300, freq="h"), sat=41000 + ROW // 100
)
KEYS = {"channels": {"bus": "row"}}


def sides(dataset):
    ids = row_ids(dataset)
    return sorted(ids.pop(("test", "bus"))), sorted(np.concatenate(list(ids.values())))


@pytest.mark.parametrize(
    ("table", "keys"),
    [
        (TABLE[::-1], {"split": "time"}),
        (TABLE.drop(columns="at"), {"split": "time"}),
        (TABLE, {"test_from": "2027-01-09T20:00:00+02:00"}),
        (TABLE.assign(at=ROW * 10), {"time": "at", "test_from": 2100}),
    ],
)
def test_the_future_is_tested_and_the_past_is_learnt(tmp_path, table, keys):
    dataset = load_frame(tmp_path, table, **KEYS, **keys)
    assert sides(dataset) == (list(range(210, 300)), list(range(210)))
    assert not dataset.caveats


def test_an_event_that_began_in_the_past_is_not_tested(tmp_path):
    """Rows 220 to 224 are one event."""
    dataset = load_frame(tmp_path, TABLE.assign(at=ROW), time="at", test_from=222, **KEYS)
    assert sides(dataset) == (list(range(225, 300)), list(range(222)))


@pytest.mark.parametrize("keys", [{"test_clients": "SAT 1"}, {"test_rows": {"sat": 41001}}])
def test_a_held_out_satellite_gives_all_test_rows_and_no_others(tmp_path, keys):
    dataset = load_frame(tmp_path, TABLE, fleet=3, client="sat", **KEYS, **keys)
    assert sides(dataset) == (list(range(100, 200)), [*range(100), *range(200, 300)])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"test_from": 5}, r"data.test_from: write it like the rows' times"),
        ({"test_from": "2028-01-01"}, r"data.test_from: no event or episode of a fault begins"),
        ({"test_from": "2027-01-02T06:00"}, r"hold all rows of 'gyro_bias'"),
        ({"test_clients": "sat-1"}, r"data.test_clients: the data do not say whose"),
        ({"test_clients": "sat-7", "client": "sat"}, r"there is no client 'sat-7'"),
    ],
)
def test_an_impossible_choice_is_refused(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        load_frame(tmp_path, TABLE, fleet=3, **KEYS, **keys)


def test_a_held_out_condition_gives_all_test_windows_and_no_others(tmp_path):
    recordings = [
        (label, speed, pd.DataFrame({"acc": np.random.default_rng([n, speed]).normal(size=400)}))
        for n, label in enumerate(["normal", "ball"])
        for speed in (800, 1000, 1200)
    ]
    clients = [{"conditions": 800}, {}]
    dataset = load_signals(tmp_path, recordings, test_conditions=1200, clients=clients)
    platform = dataset.platforms["bus"]
    assert platform.test.condition.tolist() == [2] * 100
    others = [platform.reference, *(client.train for client in dataset.clients)]
    assert all(2 not in rows.condition for rows in others)
    assert [client.conditions for client in dataset.clients] == [(), ()]
    assert not dataset.caveats
