"""What a satellite tells the fleet of an event in flight, and what the fleet makes of it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from learning import Form, Process, Rows, Summary
from learning.methods.sketch.deployment import MOST_COMPONENTS, Deployment, Knowledge, absorb

NAMED_SHARE = 0.8
"""An event is no news if the model on board names this share of its rows."""
MOST_REPORTS = 8
"""Of one fault. So bytes and models stay bounded, though no model can ever name it."""


class Report(NamedTuple):
    label: int
    content: NDArray[np.float16] | Summary
    """The event's departure from normal or, where rows cannot be subtracted, its summary."""

    def key(self) -> tuple[int, bytes]:
        """Equal for copies. It orders reports alike on every node."""
        return self.label, self.values.tobytes()

    @property
    def values(self) -> NDArray[np.float16]:
        return self.content.values if isinstance(self.content, Summary) else self.content


def is_named(event: Rows, made: Deployment) -> Process[bool]:
    right = (yield made.guard.diagnose(made.weights, event)) == event.y
    return bool(right.float().mean() >= NAMED_SHARE)


def report(event: Rows, normal: Summary | None, form: Form) -> Process[Report | None]:
    """None for an event that looks normal, which could only teach false alarms."""
    label = int(event.y[0])
    if normal is None or form.windowed:
        return Report(label, (yield Summary.fit(event, form, 1, len(event))))
    departure = yield normal.departure(event)
    return Report(label, departure) if departure.any() else None


def reported(reports: Sequence[Report]) -> frozenset[int]:
    return frozenset(each.label for each in reports)


def with_reports(
    knowledge: Knowledge, reports: Sequence[Report], normal: int | None
) -> Process[Knowledge]:
    """Reports add components. Those that a fault had before stay as they are."""
    if not reports:
        return knowledge
    summaries = [content for _, content in reports if isinstance(content, Summary)]
    if normal is not None and (base := knowledge.get(normal)):
        summaries += yield [
            base.displaced(label, content, knowledge.get(label, base).rows)
            for label, content in reports
            if not isinstance(content, Summary)
        ]
    learnt = yield from absorb({}, [each for each in summaries if each.valid], 2 * MOST_REPORTS)
    return (yield from absorb(knowledge, learnt.values(), MOST_COMPONENTS + 2 * MOST_REPORTS))
