"""What AFDL's two sides tell each other, and what the relay remembers of it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, NamedTuple

import torch
from torch import Tensor

from learning import Broadcast, ClassMeans, Client, Fleet, Peer, Process, Reply, Rows, Step
from learning.methods.afdl.options import ReferenceUse
from learning.methods.parts import validate


class Knowledge(NamedTuple):
    """A model's features and soft labels for some rows, or their means by class.

    The two travel apart, since in the features' range `int8` would erase the soft labels.
    """

    labels: Tensor
    features: Tensor
    soft_labels: Tensor
    counts: Tensor | None = None
    """The rows behind each mean. None where each entry is one row."""

    def by_class(self) -> "Knowledge":
        features = ClassMeans.of(self.labels, self.features, self.counts)
        soft_labels = ClassMeans.of(self.labels, self.soft_labels, self.counts)
        return Knowledge(features.classes, features.means, soft_labels.means, features.counts)

    @classmethod
    def merged(cls, parts: Iterable["Knowledge"]) -> "Knowledge":
        """The means by class over several clients' means."""
        return cls(*map(torch.cat, zip(*parts, strict=True))).by_class()

    def tables(self, classes: int) -> tuple[Tensor, Tensor]:
        """Mean features and soft labels with a row for every class: zeros where it is absent."""

        def table(means: Tensor) -> Tensor:
            return means.new_zeros(classes, means.shape[1]).index_copy_(
                0, self.labels.long(), means
            )

        return table(self.features), table(self.soft_labels)


class Report(NamedTuple):
    """The classes that a client holds, and its validation scores."""

    classes: Tensor
    seen: float | None
    unseen: float | None


class Lesson(NamedTuple):
    """Reference rows of a client's unseen classes: with the teacher's answers, and to check on."""

    taught: Rows
    held_out: Rows


def report(client: Client, unseen: float | None = None) -> Process[Report]:
    seen = yield from validate(client.deployed, client.validation)
    return _classes_of(client)._replace(seen=seen, unseen=unseen)


def introduce(client: Client, _: None, options: object) -> Report:
    """The step by which a client that has never reported says which classes it holds."""
    return _classes_of(client)


def _classes_of(client: Client) -> Report:
    return Report(torch.tensor(client.classes, dtype=torch.int16), None, None)


def start_model(client: Client, options: ReferenceUse) -> None:
    """A client's first turn begins by taking the method's network, if that is not its own."""
    network = options.network(client.network)
    if client.deployed.network != network:
        client.deploy(client.mission.initial_weights(network))


def kept_on_board(client: Client, lesson: Any) -> Any:
    """A lesson is sent once, and later turns begin with a bare header."""
    return client.state.setdefault("lesson", lesson)


@dataclass
class Ledger:
    """Each client's latest knowledge and report, whether they came in time or late."""

    fleet: Fleet
    knowledge: dict[Peer, Knowledge] = field(default_factory=dict)
    reports: dict[Peer, Report] = field(default_factory=dict)
    last_step: dict[Peer, Step | None] = field(default_factory=dict)
    """The step that each client last answered, or None while its answer is awaited."""
    taught: set[Peer] = field(default_factory=set)
    lessons: dict[tuple[str, tuple[int, ...]], Broadcast] = field(default_factory=dict)
    """One for all the clients of a platform that hold the same classes."""

    def ask(self, clients: list[Peer], step: Step, message: Any = None) -> Process[None]:
        self._enter(self.fleet.late())
        self.last_step |= dict.fromkeys(clients)
        self._enter((yield self.fleet.ask(clients, step, message)))
        self._enter(self.fleet.late())

    def _enter(self, replies: Iterable[Reply]) -> None:
        for reply in replies:
            self.last_step[reply.client] = reply.step
            match reply.value:
                case Knowledge(counts=None):
                    self.knowledge[reply.client] = reply.value.by_class()
                case Knowledge():
                    self.knowledge[reply.client] = reply.value
                case Report():
                    self.reports[reply.client] = reply.value

    def after(self, step: Step) -> list[Peer]:
        """The clients that have answered `step`, and have been asked nothing since."""
        return [client for client in self.fleet.clients if self.last_step.get(client) is step]

    def teach(self, step: Step, lesson_for: Callable[[Peer], Any]) -> Process[None]:
        """One round of `step`. A client's lesson is sent until the client has answered once."""

        def lesson(client: Peer) -> Broadcast:
            kind = client.platform, tuple(self.reports[client].classes.tolist())
            if kind not in self.lessons:
                self.lessons[kind] = Broadcast(lesson_for(client))
            return self.lessons[kind]

        clients = yield self.fleet.select()
        self._enter(self.fleet.late())
        yield from self.ask([c for c in clients if c not in self.reports], introduce)
        self.taught.update(self.after(step))
        known = [client for client in clients if client in self.reports]
        yield from self.ask(known, step, lambda c: None if c in self.taught else lesson(c))
        self.taught.update(self.after(step))

    def accuracies(self, own: float | None) -> Process[list[float | None]]:
        """The validation accuracies by which phase 1 ends: here, only this relay's."""
        yield from ()
        return [own]

    def unseen_rows(self, client: Peer, reference: Rows) -> Rows:
        return reference[~torch.isin(reference.y, self.reports[client].classes)]

    def lowest_seen(self) -> float | None:
        """None until every client has reported a score."""
        scores = [report.seen for report in self.reports.values() if report.seen is not None]
        return min(scores) if len(scores) == len(self.fleet.clients) else None

    def mean_unseen(self) -> float | None:
        """Over the clients that have unseen classes. None until every client has been taught."""
        scores = [report.unseen for report in self.reports.values() if report.unseen is not None]
        return fmean(scores) if scores and len(self.taught) == len(self.fleet.clients) else None
