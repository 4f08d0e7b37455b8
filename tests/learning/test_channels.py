"""Wherever rows of one platform meet a network made for another, channels line up by name."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from learning.data.dataset import Labelled
from learning.diagnose import diagnose
from learning.messages import Codec, pack
from learning.mission import Mission
from learning.rows import Rows
from learning.saved import INDEX, read_index, save_models
from learning.settings import Platform, Training
from tests.fleet.bench import CLASSES, clusters, simulate

NAMES = st.lists(st.integers(1, 9), min_size=1, unique=True)
METHODS = {
    "afdl": {"relay_steps": 60},
    "reference_only": {"relay_steps": 60},
    "fedkd": {"mentee_hidden": (8,), "first_energy": 1, "last_energy": 1},
    "feddf": {"teachers": "all", "distillation_steps": 10},
}


def numbered(numbers):
    """One row, in which each channel's value is its name."""
    x = torch.tensor([numbers], dtype=torch.float32)
    return Rows(x, torch.zeros(1, dtype=torch.long), raw=True, channels=tuple(map(str, numbers)))


def small_as(order, channels):
    """The clusters, with the small platform's columns in another order, and under these names."""
    dataset = clusters()

    def moved(rows):
        return Labelled(np.ascontiguousarray(rows.x[:, order]), rows.y)

    small = dataset.platforms["small"]
    small = replace(
        small, channels=channels, test=moved(small.test), reference=moved(small.reference)
    )
    clients = [
        replace(client, train=moved(client.train), validation=moved(client.validation))
        if client.platform == "small"
        else client
        for client in dataset.clients
    ]
    return replace(dataset, clients=tuple(clients), platforms=dataset.platforms | {"small": small})


def neither_a_subset():
    """Fault c shows in a channel that only the small platform has."""
    return small_as([3, 2, 1, 0], ("own", "ch2", "ch1", "ch0"))


def mission_of(dataset):
    return Mission.of(dataset, dict.fromkeys(dataset.platforms, Platform()), None, Training(), 0)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(NAMES, min_size=1, max_size=3))
def test_joined_rows_have_each_channel_once_and_zeros_where_a_part_lacks_it(parts):
    joined = Rows.joined(map(numbered, parts))
    names = list(map(int, joined.channels))
    assert sorted(names) == sorted(set().union(*parts))
    assert joined.x.tolist() == [[name * (name in part) for name in names] for part in parts]


def test_rows_keep_their_names_when_they_are_cut_and_sent():
    rows = numbered([3, 1]).with_columns(weight=torch.ones(1)).of_classes([0])
    assert pack(rows, Codec("int8"), {}).value.channels == ("3", "1")


def test_the_relay_reads_the_widest_platforms_channels_and_then_the_others():
    network = mission_of(neither_a_subset()).relay_network
    assert network.channels == ("ch0", "ch1", "ch2", "ch3", "ch4", "ch5", "own")
    assert network.inputs == 7


@pytest.mark.parametrize("method", METHODS)
def test_the_order_of_a_platforms_columns_changes_nothing(method, monkeypatch):
    def initial_weights(mission, network):
        """The same first weights for each channel, wherever it stands."""
        weights = first_weights(mission, network)
        if network.inputs != 4:
            return weights
        tensors = weights.tensors()
        rows = [int(name[-1]) for name in network.channels]
        tensors["hidden0.weight"] = tensors["hidden0.weight"][rows]
        return weights.with_values(network.flatten(tensors))

    first_weights = Mission.initial_weights
    monkeypatch.setattr(Mission, "initial_weights", initial_weights)
    shuffled = small_as([2, 0, 3, 1], ("ch2", "ch0", "ch3", "ch1"))
    plain, other = (
        simulate(method, METHODS[method], dataset=dataset).outcome
        for dataset in (clusters(), shuffled)
    )
    assert torch.allclose(plain.server["large"].values, other.server["large"].values, atol=1e-3)
    assert plain.scores.summary == other.scores.summary


def test_a_saved_relay_model_diagnoses_by_name_and_an_older_one_by_position(tmp_path):
    dataset, folder, file = neither_a_subset(), tmp_path / "models", tmp_path / "new.csv"
    result = simulate("afdl", {"relay_steps": 100}, dataset=dataset, relay_learning_rate=0.02)
    assert result.summary["server_balanced_accuracy"] > 0.95
    clients = [satellite.deployed for satellite in result.outcome.satellites]
    save_models(folder, dataset, result.outcome.server, clients)
    pd.DataFrame(4 * np.eye(4), columns=["ch0", "ch1", "ch2", "own"]).to_csv(file, index=False)
    assert diagnose(folder, file).rows["class"].tolist() == list(CLASSES)

    unnamed = {"models": {"__all__": {"channels"}}}
    (folder / INDEX).write_text(read_index(folder).model_dump_json(exclude=unnamed))
    assert diagnose(folder, file).rows["class"].tolist() == list(CLASSES[::-1])


def test_a_class_that_only_test_rows_hold_is_no_class_of_the_platform():
    dataset = clusters()
    platforms = {
        name: replace(data, reference=Labelled(data.reference.x[:0], data.reference.y[:0]))
        for name, data in dataset.platforms.items()
    }
    mission = mission_of(replace(dataset, platforms=platforms))
    assert mission.platform_classes == {"small": (0, 1, 3), "large": (0, 1, 2)}
    assert mission.most_rows == {"small": {0: 24, 1: 24, 3: 24}, "large": {0: 24, 1: 24, 2: 24}}
