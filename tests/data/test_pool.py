"""Splitting and dealing a pool of rows: nothing leaks, and the shares are those asked for."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from learning.data.settings import PoolSettings
from learning.data.splitting.pool import PooledRows, partition_rows
from learning.inputs.errors import InputError, SettingError
from tests.data.builders import holders, parts, row_ids, same_rows

CLASSES = ("normal", "bias", "drift")


def pool_of(y, **fields):
    """A pool whose first channel is the row's number."""
    x = np.column_stack([np.arange(len(y)), np.random.default_rng(0).normal(size=len(y))])
    return PooledRows(x, np.array(y), ("row", "noise"), CLASSES, 0, **fields)


def with_events(count, seed=0):
    """Labels with this many events of each fault, and the number of each row's episode."""
    lengths = np.random.default_rng(seed).integers(3, 9, size=4 * count)
    return np.repeat([0, 1, 0, 2] * count, lengths), np.repeat(np.arange(4 * count) // 2, lengths)


def homes(dataset, unit):
    """For each unit, the parts and clients that have any of its rows."""
    found = {}
    for (part, owner), rows in row_ids(dataset).items():
        for number in unit[rows]:
            found.setdefault(number, set()).add(
                part if part in ("test", "reference") else (part, owner)
            )
    return found


@given(
    st.integers(0, 99),
    st.integers(1, 4),
    st.sampled_from([{}, {"split": "random"}, {"dirichlet_alpha": 0.1}, {"faults_per_client": 2}]),
    st.integers(3, 30),
    st.booleans(),
)
def test_every_row_is_in_exactly_one_part_with_its_own_label(seed, clients, keys, events, episodic):
    y, episode = with_events(events, seed)
    pool = pool_of(np.tile(y, 3), episode=np.tile(episode, 3) if episodic else None)
    keys = {} if episodic and "dirichlet_alpha" in keys else keys
    dataset = partition_rows(pool, PoolSettings(**keys), holders(clients), seed)
    ids = row_ids(dataset)
    assert sorted(np.concatenate(list(ids.values()))) == list(range(len(pool.y)))
    assert all(
        np.array_equal(pool.y[ids[key]], rows.y) for key, (rows, _) in parts(dataset).items()
    )
    assert (
        set(dataset.platforms["bus"].reference.y)
        == set(dataset.platforms["bus"].test.y)
        == {0, 1, 2}
    )


@given(st.integers(0, 99), st.booleans())
def test_no_episode_is_in_two_parts_even_when_its_rows_are_scattered(seed, owned):
    y, episode = with_events(40, seed)
    scattered = np.random.default_rng(seed).permutation(len(y))
    y, episode = y[scattered], episode[scattered]
    pool = pool_of(y, episode=episode, client=episode % 3 if owned else None)
    dataset = partition_rows(pool, PoolSettings(), holders(3), seed)
    assert all(len(home) == 1 for home in homes(dataset, episode).values())
    assert not dataset.notes


@given(st.integers(0, 99))
def test_no_event_is_in_two_parts(seed):
    y, episode = with_events(40, seed)
    dataset = partition_rows(pool_of(y), PoolSettings(), holders(4, ("small", "large")), seed)
    found = homes(dataset, np.where(y > 0, episode, -1))
    assert all(len(home) == 1 for event, home in found.items() if event >= 0)


def test_normal_rows_are_split_in_blocks_unless_the_split_is_random():
    pool = pool_of([0] * 20_000 + [1, 2] * 50)

    def borders(dataset):
        is_test = np.isin(np.arange(20_000), row_ids(dataset)["test", "bus"])
        return np.count_nonzero(np.diff(is_test))

    assert borders(partition_rows(pool, PoolSettings(), holders(2), 0)) <= 20
    at_random = partition_rows(pool, PoolSettings(split="random"), holders(2), 0)
    assert borders(at_random) == pytest.approx(2 * 0.3 * 0.7 * 20_000, rel=0.05)
    assert "split at random" in at_random.notes[0]


def test_a_single_event_is_cut_into_blocks_of_time_and_the_notes_say_so():
    y = [0] * 100 + [1] * 200 + [0, 2, 2] * 100
    dataset = partition_rows(pool_of(y), PoolSettings(), holders(2), 0)
    test = row_ids(dataset)["test", "bus"]
    block = test[(test >= 100) & (test < 300)]
    assert block.tolist() in (list(range(100, 160)), list(range(240, 300)))
    [note] = dataset.notes
    assert "A single event" in note
    assert "'bias'" in note
    assert "drift" not in note


@pytest.mark.parametrize("seed", range(4))
def test_of_two_events_one_is_kept_whole_for_testing(seed):
    y = [1] * 30 + [0] * 100 + [1] * 70 + [0, 2] * 100
    test = row_ids(partition_rows(pool_of(y), PoolSettings(), holders(2), seed))["test", "bus"]
    assert test[np.array(y)[test] == 1].tolist() == list(range(30))


def test_the_parts_have_the_shares_asked_for():
    y = np.random.default_rng(0).integers(3, size=12_000)
    settings = PoolSettings(test_fraction=0.2, validation_fraction=0.1, reference_fraction=0.1)
    for client in (None, np.arange(12_000) // 3000):
        sizes = {
            key: len(rows)
            for key, (rows, _) in parts(
                partition_rows(pool_of(y, client=client), settings, holders(4), 0)
            ).items()
        }
        wanted = {"test": 2400, "reference": 1200, "train": 1800, "validation": 300}
        assert sizes == pytest.approx({key: wanted[key[0]] for key in sizes}, abs=15)


def test_rows_per_client_thins_every_part_and_keeps_rare_classes():
    y = [0] * 5000 + [1, 0, 2, 0] * 40
    dataset = partition_rows(pool_of(y), PoolSettings(rows_per_client=100), holders(2), 0)
    wanted = {"train": 55, "validation": 10, "test": 60, "reference": 10}
    for (part, _), (rows, _) in parts(dataset).items():
        assert (len(rows), set(rows.y)) == (wanted[part], {0, 1, 2})


@given(st.integers(0, 99))
def test_the_values_of_test_rows_change_nothing_else(seed):
    pool = pool_of(with_events(10)[0])
    before = partition_rows(pool, PoolSettings(), holders(3), seed)
    x = pool.x.copy()
    x[row_ids(before)["test", "bus"]] += 50
    after = partition_rows(replace(pool, x=x), PoolSettings(), holders(3), seed)
    assert same_rows(before, after, but="test")
    assert not same_rows(before, after)
    assert np.array_equal(before.platforms["bus"].scaler.mean, after.platforms["bus"].scaler.mean)
    assert np.array_equal(before.platforms["bus"].scaler.scale, after.platforms["bus"].scaler.scale)


def test_one_seed_gives_one_data_set_and_another_seed_another():
    pool, settings = pool_of(with_events(10)[0]), PoolSettings(faults_per_client=1)
    first, again, other = (partition_rows(pool, settings, holders(3), seed) for seed in (1, 1, 2))
    assert same_rows(first, again)
    assert not same_rows(first, other)


def test_platforms_get_only_their_channels_and_faults():
    settings = PoolSettings(channels={"small": ["NOISE"]}, faults={"small": ["drift"], "large": []})
    dataset = partition_rows(
        pool_of(with_events(20)[0]), settings, holders(4, ("small", "large")), 0
    )
    assert dataset.classes == ("normal", "drift")
    for rows, platform in parts(dataset).values():
        assert (rows.x.shape[1], set(rows.y)) == {"small": (1, {0, 1}), "large": (2, {0})}[platform]
        assert rows.x.flags.c_contiguous
    assert "rows were left out" in dataset.notes[-1]


def test_a_class_too_small_to_split_is_named():
    with pytest.raises(SettingError, match=r"'drift' is too small to split: its 2 row"):
        partition_rows(pool_of([0, 1] * 50 + [2, 2]), PoolSettings(), holders(2), 0)


def test_a_client_without_rows_is_named():
    with pytest.raises(InputError, match="no training rows are left for 'sat-"):
        partition_rows(pool_of([0, 1, 2] * 5), PoolSettings(), holders(20), 0)


def test_rows_that_have_their_clients_cannot_also_be_dealt():
    pool = pool_of([0, 1, 2] * 20, client=np.arange(60) // 30)
    with pytest.raises(SettingError, match="faults_per_client: the data say which client"):
        partition_rows(pool, PoolSettings(faults_per_client=1), holders(2), 0)
