"""A synthetic live mission on the bench's clusters, in which class `c` is new."""

from dataclasses import dataclass, field, replace

import numpy as np

from learning.data.dataset import Labelled
from learning.data.live import Chunk, Event
from tests.fleet.bench import CLIENTS, WIDTHS, clusters

NEW = 3
PERIOD_S, EVENT_S, LABEL_DELAY_S = 10.0, 300.0, 600.0


def event(client, label, start_s):
    return Event(client, label, start_s, start_s + EVENT_S, start_s + EVENT_S + LABEL_DELAY_S)


@dataclass
class Stream:
    """From `changed_s` on, every row is another, and so is every event."""

    planned: list[Event]
    changed_s: float = np.inf
    others: list[Event] = field(default_factory=list)
    span_s = 3000.0
    new_classes = (NEW,)
    row_period_s = PERIOD_S

    def events(self, until_s):
        events = [each for each in self.planned if each.start_s < self.changed_s]
        events += [each for each in self.others if each.start_s >= self.changed_s]
        return sorted((each for each in events if each.start_s < until_s), key=lambda e: e.start_s)

    def chunk(self, number):
        return [self._rows(client, number) for client in range(CLIENTS)]

    def _rows(self, client, number):
        time_s = np.arange(number * self.span_s, (number + 1) * self.span_s, PERIOD_S)
        y = np.zeros(len(time_s), np.int64)
        label_s = np.where(time_s % 600 == 0, time_s + LABEL_DELAY_S, np.inf)
        for each in self.events(np.inf):
            rows = (each.client == client) & (each.start_s <= time_s) & (time_s < each.end_s)
            y[rows], label_s[rows] = each.label, each.labelled_s
        width = list(WIDTHS.values())[client % 2]
        noise = np.random.default_rng([client, number]).normal(0, 0.5, (2, len(y), width))
        later = (time_s >= self.changed_s)[:, None]
        x = 4 * np.eye(4, width)[y] + np.where(later, noise[1], noise[0])
        return Chunk(time_s, x.astype(np.float32), y, label_s)


def mission(stream):
    """The clusters, with no row of the new class anywhere but among the test rows."""

    def known(rows):
        return Labelled(rows.x[rows.y != NEW], rows.y[rows.y != NEW])

    data = clusters()
    clients = [
        replace(c, train=known(c.train), validation=known(c.validation)) for c in data.clients
    ]
    platforms = {
        name: replace(p, reference=known(p.reference)) for name, p in data.platforms.items()
    }
    return replace(data, clients=tuple(clients), platforms=platforms, live=stream)
