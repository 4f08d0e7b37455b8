"""The relay's books for one platform in `sketch`: what came in, what goes out, and to whom."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from learning import Mission, Peer, Process, Rows, Summary
from learning.methods.sketch.deployment import (
    MOST_COMPONENTS,
    Choice,
    Knowledge,
    Tuning,
    absorb,
    choose,
)
from learning.methods.sketch.options import ENTRY_BYTES, Budget, Options
from learning.methods.sketch.suspects import suspects

GROWTH = 8
"""Once a class has so many times the rows that were passed on, it is passed on again."""
CLEAR_GAIN = 0.005
"""In nats: what setting suspects aside must gain on the reference rows."""


class Lesson(NamedTuple):
    """A download. Each summary replaces the client's last one of its class."""

    summaries: tuple[Summary, ...]
    tuning: Tuning


class SummaryStore:
    """All clients of the platform get the same merged summaries, and so the relay's own model."""

    def __init__(
        self, clients: list[Peer], reference: Rows, mission: Mission, options: Options
    ) -> None:
        self.awaited = set(clients)
        """The clients that may still send summaries."""
        self.published: dict[int, Summary] = {}
        self.tuning = Tuning()
        self.set_aside: set[tuple[Peer, int]] = set()
        self._reference, self._mission, self._options = reference, mission, options
        self._budget = Budget.of(mission, clients[0].platform, options)
        self._uploads: dict[tuple[Peer, int], Summary] = {}
        self._invalid: set[tuple[Peer, int]] = set()
        self._rows: Counter[int] = Counter()
        self._published_rows: Counter[int] = Counter()
        self._spent_bytes: Counter[int] = Counter()
        self._taught: dict[Peer, tuple[dict[int, Summary], Tuning]] = {}

    def take(self, client: Peer, summaries: Iterable[Summary]) -> None:
        """A repeat changes nothing."""
        for summary in summaries if client in self.awaited else ():
            if summary.valid:
                self._uploads[client, summary.label] = summary
                self._rows[summary.label] += summary.rows
            else:
                self._invalid.add((client, summary.label))
        self.awaited.discard(client)

    def publish(self, all_news: bool) -> Process[bool]:
        """Merge the classes that are due, as finely as is useful and affordable.

        Gives whether any was due. Once no client is awaited, all are.
        """
        spare = {label: self._affordable(label) for label in self._rows}
        growth = 1 if all_news else GROWTH
        due = {
            label
            for label, rows in self._rows.items()
            if spare[label] and rows > growth * self._published_rows[label]
        }
        if not due and self.awaited:
            return False
        choice = yield from self._choose((yield from self._of_reference(all_news)))
        for label, summary in choice.knowledge.items():
            if label in due or not self.awaited or label not in self.published:
                yield from self._publish_class(summary, self._affordable(label))
        self.tuning = Tuning(choice.shrinkage)
        return bool(self.published)

    def _affordable(self, label: int) -> int:
        """Components for a class. Half its bytes are kept for the end."""
        left = self._budget.class_bytes - self._spent_bytes[label]
        if self.awaited and label in self.published:
            left = (left - self._budget.class_bytes // 2) // 2
        elif self.awaited:
            return 1
        return max(0, (left - ENTRY_BYTES) // self._budget.component_bytes)

    def _publish_class(self, summary: Summary, components: int) -> Process[None]:
        if not components:
            return
        merged, label = (yield Summary.merge([summary], components)), summary.label
        self._published_rows[label] = self._rows[label]
        if merged != self.published.get(label):
            self.published = self.published | {label: merged}
            self._spent_bytes[label] += ENTRY_BYTES
            self._spent_bytes[label] += len(merged.counts) * self._budget.component_bytes

    def _of_reference(self, wanted: bool) -> Process[list[Summary]]:
        """The classes that only the relay has rows of."""
        labels = set(self._reference.y.unique().tolist()) - self._rows.keys() if wanted else set()
        parts = [self._reference.of_classes([label]) for label in sorted(labels)]
        form, min_rows = self._budget.form, self._options.min_rows
        summaries: list[Summary] = yield [
            Summary.fit(rows, form, 1, min_rows) for rows in parts if len(rows) >= min_rows
        ]
        return summaries

    def _choose(self, others: list[Summary]) -> Process[Choice]:
        """Suspects stay in unless the reference rows speak against them: they may be honest."""
        suspect: set[tuple[Peer, int]] = yield suspects(self._uploads)
        choices = []
        for left_out in dict.fromkeys([frozenset[tuple[Peer, int]](), frozenset(suspect)]):
            kept = [self._uploads[key] for key in sorted(self._uploads.keys() - left_out)]
            knowledge: Knowledge = yield from absorb({}, kept + others, self._most_components)
            if not knowledge:
                return Choice({}, self.tuning.shrinkage, math.inf)
            choices.append(
                (yield from choose(knowledge, self._reference, self._mission, self._options))
            )
        helps = choices[-1].loss + CLEAR_GAIN < choices[0].loss
        self.set_aside = self._invalid | (suspect if helps else set())
        return choices[-1] if helps else choices[0]

    @property
    def _most_components(self) -> int:
        return max(1, min(MOST_COMPONENTS, max(map(self._affordable, self._rows), default=1)))

    def next_lesson(self, client: Peer) -> Lesson | None:
        """What has changed since the client's last one."""
        held, tuning = self._taught.get(client, ({}, self.tuning))
        news = tuple(own for label, own in self.published.items() if own is not held.get(label))
        if not news and (self.awaited or tuning == self.tuning):
            return None
        self._taught[client] = self.published, self.tuning
        return Lesson(news, self.tuning)
