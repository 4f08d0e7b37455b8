"""The source `adcs` deals synthetic episodes to clients and splits as its settings say."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from learning.data.dataset import Holder
from learning.data.load import load_dataset
from learning.data.settings import AdcsSettings
from learning.data.sources.adcs import sampling
from learning.data.sources.adcs.design import SMALL
from learning.data.sources.adcs.episodes import draw_satellites
from learning.inputs.errors import SettingError
from learning.seeds import stream


def make(platforms, seed=0, **settings):
    holders = [Holder(f"sat-{i}", platform) for i, platform in enumerate(platforms)]
    return load_dataset(AdcsSettings(source="adcs", **settings), holders, seed)


@pytest.fixture(scope="module")
def fleet():
    return make(["small", "large"] * 4, rows_per_client=1800, faults_per_client=(3, 4))


def test_the_two_types_have_the_papers_shape(fleet):
    small, large = fleet.platforms.values()
    assert fleet.synthetic
    assert (len(set(fleet.classes)), fleet.classes[fleet.normal]) == (21, "normal")
    assert (small.test.x.shape[1], large.test.x.shape[1]) == (26, 33)
    assert large.channels[:26] == small.channels
    for rows in (small.test, small.reference):
        assert set(rows.y) == set(range(11))
    for rows in (large.test, large.reference):
        assert set(rows.y) == {0, *range(11, 21)}


def test_every_split_has_its_fraction_of_the_rows_and_two_thirds_are_normal(fleet):
    sizes = [(c.train, 990) for c in fleet.clients] + [(c.validation, 180) for c in fleet.clients]
    for platform in fleet.platforms.values():
        sizes += [(platform.test, 4 * 540), (platform.reference, 4 * 90)]
    for rows, size in sizes:
        assert (len(rows), np.count_nonzero(rows.y == 0)) == (size, size * 2 / 3)


def test_clients_hold_three_or_four_faults_and_together_all(fleet):
    assert [client.name for client in fleet.clients] == [f"sat-{i}" for i in range(8)]
    held = [set(client.train.y) - {0} for client in fleet.clients]
    assert {len(faults) for faults in held} <= {3, 4}
    assert set.union(*held[::2]) == set(range(1, 11))
    assert set.union(*held[1::2]) == set(range(11, 21))
    assert [set(client.validation.y) - {0} for client in fleet.clients] == held


def test_labels_name_the_fault_that_the_rows_show(fleet):
    large = fleet.platforms["large"]
    raw = large.test.x * large.scaler.scale + large.scaler.mean
    current_a = raw[:, large.channels.index("wheel_4_current_a")]
    dead = large.test.y == fleet.classes.index("wheel_4_lost_torque")
    assert np.abs(current_a[dead]).max() < 0.06 < np.median(current_a[~dead])


def test_the_seed_decides_the_rows():
    first, again, other = (make(["small"], seed, rows_per_client=100) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first.clients[0].train.x, again.clients[0].train.x)
    assert not np.array_equal(first.clients[0].train.x, other.clients[0].train.x)


def test_another_platform_name_gets_the_small_type_and_the_results_say_so():
    dataset = make(["cubesat"], rows_per_client=10, reference_fraction=0, validation_fraction=0)
    platform = dataset.platforms["cubesat"]
    assert (len(platform.channels), len(dataset.classes)) == (26, 11)
    assert set(platform.test.y) == set(range(11))
    assert platform.reference.x.shape == dataset.clients[0].validation.x.shape == (0, 26)
    assert any("cubesat" in note and "small" in note for note in dataset.notes)


def test_channels_and_faults_can_be_chosen():
    names = ("wheel_4_current_a", "rate_y_deg_s")
    dataset = make(["large"], channels={"large": names}, faults={"large": ["Wheel 4 lost torque"]})
    platform = dataset.platforms["large"]
    assert (dataset.classes, platform.channels) == (("normal", "wheel_4_lost_torque"), names)
    assert platform.scaler.mean[1] == pytest.approx(-0.06, abs=0.01)
    assert platform.test.x[platform.test.y == 1, 0].std() < 0.3


def test_a_platform_without_faults_has_only_normal_rows():
    dataset = make(["small", "large"], rows_per_client=100, faults={"small": []})
    assert list(dataset.clients[0].train.y) == [0] * 55


def test_dirichlet_shares_are_uneven_and_keep_each_clients_size():
    dataset = make(["small"] * 6, rows_per_client=600, dirichlet_alpha=0.001)
    counts = np.array([np.bincount(c.train.y, minlength=11) for c in dataset.clients])
    assert (counts.sum(axis=1) == 330).all()
    assert counts.sum(axis=0).all()
    assert (counts == 0).mean() > 0.5


def test_a_fault_of_the_other_type_is_refused():
    with pytest.raises(SettingError, match=r"data\.faults\.small.*did you mean 'gyro_3_stuck'"):
        make(["small"], faults={"small": ["gyro_4_stuck"]})


def test_too_many_rows_are_refused_before_any_is_made():
    with pytest.raises(SettingError, match=r"rows_per_client.*lower it to 300,000"):
        make(["small"] * 100, rows_per_client=10_000_000)


@given(
    st.lists(st.lists(st.integers(0, 200), min_size=3, max_size=3), max_size=5), st.integers(1, 9)
)
def test_no_episode_serves_two_demands_or_classes_and_no_row_is_drawn_twice(counts, fewest):
    def numbered(recorder, loop, steps, kept, rng):
        episode, step = np.indices((len(loop.flight.period_s), 40))
        return np.stack([episode, step], axis=-1)

    counts = [[1, 0, 0], *counts]
    demands = [sampling.Demand(np.array(rows), None, fewest) for rows in counts]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sampling.Recorder, "record", numbered)
        satellites = draw_satellites(SMALL, 2, stream(0))
        drawn = sampling.draw_rows(
            sampling.Recorder(SMALL, []), satellites, np.array([-1, 0, 1]), demands, stream(0)
        )
    assert [np.bincount(rows.y, minlength=3).tolist() for rows in drawn] == counts
    x = np.concatenate([rows.x for rows in drawn])
    assert len(np.unique(x, axis=0)) == len(x)
    episodes = [len(set(rows.x[rows.y == state, 0])) for rows in drawn for state in range(3)]
    assert sum(episodes) == len(set(x[:, 0]))
    assert (episodes >= np.minimum(np.ravel(counts), fewest)).all()


def test_series_flown_side_by_side_repeat_and_share_no_noise(monkeypatch):
    monkeypatch.setattr(sampling, "SERIES_EPISODES", 100)
    rows = []
    for threads in (1, 3):
        monkeypatch.setattr(sampling, "THREADS", threads)
        dataset = make(["small"] * 2, rows_per_client=100, faults_per_client=5)
        rows.append(np.concatenate([dataset.platforms["small"].test.x, dataset.clients[1].train.x]))
    assert np.array_equal(*rows)
    assert len(np.unique(rows[0], axis=0)) == len(rows[0])
