"""Score deployed weights on test and validation rows. Nothing here feeds back into training."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from statistics import fmean
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import torch
from numpy.typing import NDArray

from learning.data.dataset import ClientData, Dataset, Ints, Labelled
from learning.guard import UNKNOWN, Guard, final_answers
from learning.rows import Rows
from learning.scoring.names import SCORES
from learning.seeds import stream
from learning.training.inference import logits_of
from learning.training.trainer import Trainer
from learning.weights import Weights

Counts = NDArray[np.float64]
"""A confusion matrix [true, predicted], in rows."""

RUNNING_SAMPLE_ROWS = 1_500
"""Rows of each platform on which models are scored during a run."""
FINAL_CLIENT_ROWS = 400_000
"""Rows on which all the clients' own models together are scored at the end."""
FEWEST_FINAL_ROWS = 2_000
TASK_ROWS = 16_384
"""Rows that one worker takes at a time, so that all can share in scoring one model."""


class Figures(NamedTuple):
    accuracy: float
    balanced_accuracy: float
    macro_f1: float
    false_alarm_rate: float | None


def confusion_of(true: Ints, predicted: Ints, classes: int) -> Counts:
    cells = np.bincount(true * classes + predicted, minlength=classes**2)
    return cells.reshape(classes, classes).astype(float)


def recalls(counts: Counts) -> dict[int, float]:
    """For each class that has rows."""
    rows = counts.sum(1)
    present = rows.nonzero()[0]
    return dict(
        zip(present.tolist(), (counts.diagonal()[present] / rows[present]).tolist(), strict=True)
    )


def figures(counts: Counts, normal: int | None) -> Figures | None:
    """Means run over the classes that have rows. None when none has."""
    recall = recalls(counts)
    if not recall:
        return None
    present = list(recall)
    f1 = 2 * counts.diagonal()[present] / (counts.sum(0) + counts.sum(1))[present]
    alarms = _false_alarm_rate(recall, normal)
    accuracy = float(counts.trace() / counts.sum())
    return Figures(accuracy, fmean(recall.values()), float(f1.mean()), alarms)


class ClientScores(NamedTuple):
    accuracy: float | None
    balanced_accuracy: float | None
    seen_accuracy: float | None
    unseen_accuracy: float | None
    false_alarm_rate: float | None


def client_scores(counts: Counts, held: frozenset[int], normal: int | None = None) -> ClientScores:
    recall = recalls(counts)
    return ClientScores(
        float(counts.trace() / counts.sum()) if recall else None,
        _mean(list(recall.values())),
        _mean([value for label, value in recall.items() if label in held]),
        _mean([value for label, value in recall.items() if label not in held]),
        _false_alarm_rate(recall, normal),
    )


def _false_alarm_rate(recall: Mapping[int, float], normal: int | None) -> float | None:
    return 1 - recall[normal] if normal is not None and normal in recall else None


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


@dataclass(frozen=True)
class Scores:
    summary: dict[str, float | None]
    clients: list[ClientScores]
    confusion: dict[str, Counts]
    """The server's, and the sum of the clients'."""


class _Sample(NamedTuple):
    """Which rows: a platform's test or validation rows, and about how many of them at most."""

    part: str
    platform: str
    most_rows: int | None


class _Drawn(NamedTuple):
    x: torch.Tensor
    cell: Ints
    """Each row's condition and class, as one number."""
    stands_for: NDArray[np.float64]


class Scorer:
    """Each set of weights meets each sample once."""

    def __init__(self, dataset: Dataset, trainer: Trainer, seed: int) -> None:
        self._dataset = dataset
        self._trainer = trainer
        self._seed = seed
        self._classes = len(dataset.classes)
        self._held = [frozenset(np.unique(client.train.y).tolist()) for client in dataset.clients]
        self._drawn: dict[_Sample, _Drawn] = {}
        self._counted: WeakKeyDictionary[Weights, dict[_Sample, Counts]] = WeakKeyDictionary()

    def score(
        self, server: Mapping[str, Weights], clients: Sequence[Weights], final: bool
    ) -> Scores:
        """`server` has the relay's model for each platform, or is empty."""
        if not self._dataset.labelled:
            nothing = ClientScores(*[None] * len(ClientScores._fields))
            return Scores(dict.fromkeys(SCORES), [nothing] * len(clients), {})
        server_rows = client_rows = None if final else RUNNING_SAMPLE_ROWS
        if final:
            client_rows = max(FEWEST_FINAL_ROWS, FINAL_CLIENT_ROWS // len(set(clients)))

        def on_client(part: str, data: ClientData, weights: Weights) -> tuple[Weights, _Sample]:
            is_servers = weights is server.get(data.platform)
            return weights, _Sample(part, data.platform, server_rows if is_servers else client_rows)

        def on_server(part: str) -> list[tuple[Weights, _Sample]]:
            return [(weights, _Sample(part, name, server_rows)) for name, weights in server.items()]

        parts = ("test", "validation")
        fleet = list(zip(self._dataset.clients, clients, strict=True))
        of_server = [on_server(part) for part in parts]
        of_clients = [[on_client(part, *client) for client in fleet] for part in parts]
        self._count([pair for pairs in (*of_server, *of_clients) for pair in pairs])

        tested, validated = map(self._of_clients, of_clients)
        each = [scores for _, scores in tested]
        confusion = {"clients": sum(counts for counts, _ in tested)} if final else {}
        overall = validation = None
        if server:
            totals = [np.sum([self._counts(*pair) for pair in own], axis=0) for own in of_server]
            overall, validation = (figures(total, self._dataset.normal) for total in totals)
            confusion["server"] = totals[0]
        means = ClientScores(*map(_mean, zip(*each, strict=True)))
        summary = {f"server_{name}": getattr(overall, name, None) for name in Figures._fields} | {
            "client_accuracy": means.accuracy,
            "client_balanced_accuracy": means.balanced_accuracy,
            "client_false_alarm_rate": means.false_alarm_rate,
            "seen_accuracy": means.seen_accuracy,
            "unseen_accuracy": means.unseen_accuracy,
            "server_validation_score": validation.balanced_accuracy if validation else None,
            "client_validation_score": _mean([scores.balanced_accuracy for _, scores in validated]),
        }
        return Scores(summary, each, {name: np.asarray(c) for name, c in confusion.items()})

    def _of_clients(
        self, pairs: Sequence[tuple[Weights, _Sample]]
    ) -> list[tuple[Counts, ClientScores]]:
        @cache  # Most clients of a large fleet hold the same weights.
        def scored(
            pair: tuple[Weights, _Sample], conditions: tuple[int, ...], held: frozenset[int]
        ) -> tuple[Counts, ClientScores]:
            counts = self._counts(*pair, conditions)
            return counts, client_scores(counts, held, self._dataset.normal)

        conditions = (client.conditions for client in self._dataset.clients)
        return list(map(scored, pairs, conditions, self._held))

    def _counts(self, weights: Weights, sample: _Sample, conditions: Sequence[int] = ()) -> Counts:
        by_condition = self._counted[weights][sample]
        own = [condition for condition in conditions if condition < len(by_condition)]
        return np.asarray((by_condition[own] if conditions else by_condition).sum(0))

    def _count(self, wanted: Sequence[tuple[Weights, _Sample]]) -> None:
        new = [(w, s) for w, s in dict.fromkeys(wanted) if s not in self._counted.setdefault(w, {})]
        pieces = [self._draw(sample).x.split(TASK_ROWS) for _, sample in new]
        answers = iter(
            self._trainer.map(
                partial(self._predicted, weights, x, sample.platform)
                for (weights, sample), own in zip(new, pieces, strict=True)
                for x in own
            )
        )
        for (weights, sample), own in zip(new, pieces, strict=True):
            predicted = np.concatenate([next(answers) for _ in own])
            self._counted[weights][sample] = self._confusion(self._draw(sample), predicted)

    def _predicted(self, weights: Weights, x: torch.Tensor, platform: str) -> Ints:
        if not len(x):
            return np.zeros(0, np.int64)
        data = self._dataset.platforms[platform]
        logits = logits_of(weights, x, self._trainer.device, data.channels, data.scaler)
        return np.asarray(logits.numpy().argmax(1))

    def _confusion(self, drawn: _Drawn, predicted: Ints) -> Counts:
        """[conditions, true, predicted]"""
        shape = (int(drawn.cell.max(initial=0)) // self._classes + 1, self._classes, self._classes)
        flat = drawn.cell * self._classes + predicted
        return np.bincount(flat, drawn.stands_for, np.prod(shape)).reshape(shape).astype(float)

    def _draw(self, sample: _Sample) -> _Drawn:
        """Half the sample follows the classes' shares, for accuracy, and half is spread evenly over
        classes and conditions, for recall. Its rows are weighted back to the true shares."""
        if sample not in self._drawn:
            rows = self._rows(sample)
            cell = rows.y if rows.condition is None else rows.condition * self._classes + rows.y
            x, stands_for = rows.x, np.ones(len(rows))
            if sample.most_rows is not None and len(rows) > sample.most_rows:
                random = stream(self._seed, "scoring", sample.part, sample.platform)
                sizes = np.bincount(cell)
                share = (sizes / len(rows) + 1 / np.count_nonzero(sizes)) / 2
                quota = np.minimum(sizes, np.ceil(share * sample.most_rows).astype(int))
                chosen = np.concatenate(
                    [
                        random.permutation(np.flatnonzero(cell == each))[: quota[each]]
                        for each in sizes.nonzero()[0]
                    ]
                )
                x, cell = x[chosen], cell[chosen]
                stands_for = sizes[cell] / quota[cell]
            self._drawn[sample] = _Drawn(torch.from_numpy(x), cell, stands_for)
        return self._drawn[sample]

    def _rows(self, sample: _Sample) -> Labelled:
        if sample.part == "test":
            return self._dataset.platforms[sample.platform].test
        parts = [c.validation for c in self._dataset.clients if c.platform == sample.platform]
        x, y = np.concatenate([p.x for p in parts]), np.concatenate([p.y for p in parts])
        conditions = [p.condition for p in parts if p.condition is not None]
        return Labelled(x, y, np.concatenate(conditions) if conditions else None)


def majority_accuracy(dataset: Dataset) -> float | None:
    """What always answering the commonest class scores."""
    if not dataset.labelled:
        return None
    labels = np.concatenate([platform.test.y for platform in dataset.platforms.values()])
    return float(np.bincount(labels).max() / len(labels))


def flagged_share(dataset: Dataset, guards: Mapping[str, Guard | None]) -> float | None:
    """The share of the test rows that their platform's guard calls unknown."""
    flagged = []
    for name, guard in guards.items():
        if guard:
            data = dataset.platforms[name]
            x = Rows.of(data.test, data.channels, data.scaler).inputs
            flagged.append(final_answers(guard.densities, guard, x).labels == UNKNOWN)
    return float(torch.cat(flagged).double().mean()) if flagged else None
