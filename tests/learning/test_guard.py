"""The guard: what it calls unknown, how seldom it errs, and what it leaves to the model."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from learning.data.live import Spares, with_spares
from learning.guard import UNKNOWN, Guard, answer_flops, answers, final_answers
from learning.models.networks import Mlp
from learning.rows import Rows
from learning.weights import Weights

CHANNELS = ("a", "b", "c")
CENTRES = np.array([[0, 0, 0], [2, 0, 0], [0, 2, 0]])


def rows_of(labels, each, seed=0, freedom=1000):
    y = np.repeat(labels, each).astype(np.int64)
    x = CENTRES[y] + 0.1 * np.random.default_rng(seed).standard_t(freedom, (len(y), 3))
    return Rows(torch.tensor(x, dtype=torch.float32), torch.from_numpy(y), channels=CHANNELS)


def guard_of(labels, each=300, validation=200, **options):
    rows = rows_of(labels, each), rows_of(labels, validation, seed=1)
    return Guard.fit(*rows, 3, 0, **options).function()


def nearest_centre(channels=CHANNELS):
    """A linear model that knows all three classes, and reads its channels in any order."""
    network = Mlp(3, (), 3, channels=channels)
    centres = torch.tensor(CENTRES[:, [CHANNELS.index(name) for name in channels]]).float()
    tensors = {"classifier.weight": centres.T, "classifier.bias": -centres.square().sum(1) / 2}
    return Weights(network, network.flatten(tensors))


def labels_of(guard, x, model=None):
    x = torch.as_tensor(x, dtype=torch.float32)
    return final_answers(model or nearest_centre(), guard, x, CHANNELS).labels.tolist()


def test_a_row_unlike_every_class_is_unknown_whatever_the_model_says():
    x = [*CENTRES.tolist(), [0, 0, 2], [9, 0, 0], [np.nan, 0, 0]]
    assert labels_of(guard_of([0, 1, 2]), x) == [0, 1, 2, *[UNKNOWN] * 3]
    assert labels_of(None, x[:5]) == [0, 1, 2, 0, 1]


def test_a_fault_that_only_the_model_knows_stands_unless_the_row_is_absurd():
    x = [[0, 0, 0], [0, 2, 0], [0, 19, 0], [0, 21, 0], [0, 0, 2]]
    assert labels_of(guard_of([0]), x) == [0, 2, 2, UNKNOWN, UNKNOWN]


def test_model_and_guard_each_find_their_channels_by_name():
    model = nearest_centre(("c", "a", "b"))
    assert labels_of(guard_of([0, 1, 2]), [[2, 0, 0], [0, 0, 2]], model) == [1, UNKNOWN]


@pytest.mark.parametrize("rate", [0.005, 0.05])
def test_heavy_tailed_rows_are_unknown_within_the_rate_and_normal_ones_far_less(rate):
    def unknown_share(label):
        rows, validation, test = (rows_of([label], 4000, seed, freedom=3) for seed in range(3))
        guard = Guard.fit(rows, validation, 3, 0, rate).function()
        return np.mean(np.array(labels_of(guard, test.x, guard.densities)) == UNKNOWN)

    assert 0 < unknown_share(1) < 1.5 * rate
    assert unknown_share(0) < rate / 4


def test_one_wild_validation_row_does_not_blind_it():
    validation = rows_of([0], 100, seed=1)
    validation.x[0] = 1000
    guard = Guard.fit(rows_of([0], 300), validation, 3, 0).function()
    assert labels_of(guard, [[0, 0, 2]]) == [UNKNOWN]


def test_the_gap_between_two_modes_and_a_constant_that_moves_are_unknown():
    rows = rows_of([0, 1], 300)
    rows.x[:, 2] = 0
    rows = Rows(rows.x[torch.arange(600).view(2, -1).T.flatten()], rows.y * 0, channels=CHANNELS)
    guard = Guard.fit(rows, rows[:0], 3, 0).function()
    x = [[0, 0, 0], [2, 0, 0], [0.9, 0, 0], [0, 0, 0.5]]
    assert labels_of(guard, x, guard.densities) == [0, 0, UNKNOWN, UNKNOWN]


def test_windows_are_judged_by_their_spectrum_and_not_by_their_phase():
    random = np.random.default_rng(0)

    def tones(period):
        phases = np.arange(64) / period + random.random((200, 1))
        return torch.tensor(np.sin(2 * np.pi * phases) + random.normal(0, 0.1, (200, 64))).float()

    rows = Rows(tones(8), torch.zeros(200).long(), channels=tuple(f"v[{n}]" for n in range(64)))
    guard = Guard.fit(rows, rows[:0], 1, 0).function()
    assert (final_answers(guard.densities, guard, tones(8)).labels == 0).all()
    assert (final_answers(guard.densities, guard, tones(5)).labels == UNKNOWN).all()


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(1, 40), st.integers(0, 25))
def test_any_few_rows_give_a_guard_that_accepts_their_centre(each, validation):
    assert labels_of(guard_of([0, 1], each, validation), [[0, 0, 0], [2, 0, 0]]) == [0, 1]


def test_one_absurd_channel_is_unknown_under_any_limit_unless_a_class_lies_out_there():
    rows = rows_of([0, 1], 300)
    rows.x[rows.y == 1, 0] += 50
    densities = Guard.fit(rows, rows[:0], 3, 0).function().densities
    x = [[52, 0, 0], [0, 19, 0], [0, 21, 0], [0, 0, -80]]
    assert labels_of(Guard(densities, 1e30), x, densities) == [1, 0, UNKNOWN, UNKNOWN]


def test_many_rows_get_the_answers_of_one_pass_and_no_rows_get_none():
    guard, x = guard_of([0, 1]), rows_of([0, 1, 2], 500, freedom=1).x
    assert labels_of(guard, x) == answers(nearest_centre(), guard, x).labels.tolist()
    assert labels_of(guard, x[:0]) == []


def test_densities_that_are_also_the_model_are_charged_once():
    guard = guard_of([0, 1], each=30)
    two_components = 2 * (2 * 3 * 3 + 2 * 3)
    assert answer_flops(guard.densities, guard) == two_components
    assert answer_flops(nearest_centre(), guard) == 2 * 3 * 3 + two_components


def test_a_new_fault_stands_at_any_distance_until_the_guard_has_its_density():
    x = torch.tensor([[0.0, 500, 0], [500, 0, 0], [0, 0, 500]])

    def labels(known):
        return final_answers(
            nearest_centre(), guard_of(known), x, CHANNELS, Spares([2])
        ).labels.tolist()

    assert labels([0]) == [2, UNKNOWN, UNKNOWN]
    assert labels([0, 2]) == [UNKNOWN] * 3


def test_a_spare_output_that_no_fault_has_taken_is_unknown():
    classes = with_spares(["normal"], ["leak"], 2)
    biases = torch.tensor([0.0, 0, 0, 0, 1, 9])  # three weights, then the biases
    weights = Weights(Mlp(1, (), 3), biases)
    spares = Spares.of(classes, (1, 2))
    assert final_answers(weights, None, torch.zeros(1, 1), (), spares).labels == UNKNOWN
