"""Scores against confusion matrices that are worked out on paper."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from learning.data.dataset import Labelled
from learning.models.networks import Mlp
from learning.scoring.names import SCORES
from learning.scoring.scores import Scorer, client_scores, figures, majority_accuracy
from learning.settings import Training
from learning.training.inference import CPU
from learning.training.trainer import Trainer
from learning.weights import Weights
from tests.fleet.bench import clusters

COUNTS = np.array([[80.0, 20, 0, 0], [5, 5, 0, 0], [0, 6, 4, 0], [0, 0, 0, 0]])


def test_figures_of_a_worked_example():
    f1 = (160 / 185 + 10 / 41 + 8 / 14) / 3
    assert figures(COUNTS, 0) == pytest.approx((89 / 120, (0.8 + 0.5 + 0.4) / 3, f1, 0.2))


def test_unseen_classes_compete_with_all_classes():
    scores = client_scores(COUNTS, frozenset({0, 1}))
    assert (scores.seen_accuracy, scores.unseen_accuracy) == pytest.approx((0.65, 0.4))
    assert client_scores(COUNTS, frozenset({0, 1, 2})).unseen_accuracy is None


def always(label):
    return Weights(Mlp(6, (), 4), torch.cat([torch.zeros(24), torch.eye(4)[label]]))


def with_test_rows(y, condition=None):
    dataset = clusters()
    rows = Labelled(np.zeros((len(y), 4), np.float32), y, condition)
    platforms = {name: replace(data, test=rows) for name, data in dataset.platforms.items()}
    return replace(dataset, platforms=platforms)


@pytest.mark.parametrize("final", [False, True])
def test_a_sample_is_weighted_back_to_the_true_class_shares(final):
    dataset = with_test_rows(np.repeat([0, 1, 2, 3], [9000, 500, 400, 100]))
    with Trainer(Training(), CPU, 1) as trainer:
        server = dict.fromkeys(dataset.platforms, always(0))
        scores = Scorer(dataset, trainer, 0).score(server, [always(1)] * 4, final).summary
    assert list(scores) == list(SCORES)
    assert scores["server_accuracy"] == pytest.approx(0.9) == majority_accuracy(dataset)
    assert scores["server_balanced_accuracy"] == pytest.approx(0.25)
    assert scores["client_accuracy"] == pytest.approx(0.05)
    # Two of the four clients hold class 1, as one of two classes, and the others as one of two not.
    assert (scores["seen_accuracy"], scores["unseen_accuracy"]) == pytest.approx((0.25, 0.25))


def test_the_server_and_the_clients_each_have_a_validation_score():
    dataset = clusters()
    rows = Labelled(np.zeros((3, 4), np.float32), np.array([0, 0, 1]))
    dataset = replace(dataset, clients=tuple(replace(c, validation=rows) for c in dataset.clients))
    with Trainer(Training(), CPU, 1) as trainer:
        server, clients = dict.fromkeys(dataset.platforms, always(0)), [always(1), *[always(2)] * 3]
        scores = Scorer(dataset, trainer, 0).score(server, clients, final=True).summary
    # One of the two classes is recalled by the server, and by one of the four clients.
    assert (scores["server_validation_score"], scores["client_validation_score"]) == (1 / 2, 1 / 8)


def test_a_client_is_scored_on_its_own_working_conditions():
    dataset = with_test_rows(np.array([0, 0, 0, 1, 1, 1]), np.array([0, 0, 1, 1, 2, 2]))
    conditions = [(0,), (0, 1), (2,), ()]
    clients = (
        replace(c, conditions=own) for c, own in zip(dataset.clients, conditions, strict=True)
    )
    with Trainer(Training(), CPU, 1) as trainer:
        scorer = Scorer(replace(dataset, clients=tuple(clients)), trainer, 0)
        scores = scorer.score({}, [always(0)] * 4, final=True)
    assert [each.accuracy for each in scores.clients] == [1, 0.75, 0, 0.5]
    assert scores.summary["server_accuracy"] is None
