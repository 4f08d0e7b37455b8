"""The contact plan: every link's windows, found as far ahead as anyone has asked."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from constellation_sim.contacts.links import Chunk, LinkWindows
from constellation_sim.contacts.search.spans import Spans
from constellation_sim.contacts.search.tracks import Flights
from constellation_sim.contacts.settings import (
    MAX_HORIZON_H,
    MAX_PAIR_DAYS,
    MAX_SATELLITE_DAYS,
    MAX_WINDOWS,
    LinkGeometry,
)
from constellation_sim.contacts.topologies.ring_and_grid import PAIRING_PERIOD_S
from constellation_sim.orbits.arrays import Floats, Ints
from constellation_sim.orbits.constellation import Constellation
from constellation_sim.orbits.decay import STEP_S
from learning.inputs.errors import SettingError
from learning.units import DAY_S, HOUR_S

if TYPE_CHECKING:
    import pandas as pd

# A chunk lasts from two hours to a day: short for large fleets, whose runs may end early.
SAMPLES_IN_CHUNK = 300_000
FEWEST_STEPS, MOST_STEPS = 60, 720


@dataclass(frozen=True)
class Windows:
    """Equal-length arrays, in order of start, link, a and b. Later plans only add to the end."""

    link: Ints
    """Index into the plan's `links`."""
    a: Ints
    b: Ints
    start_s: Floats
    end_s: Floats
    """inf for a window that is still open where the plan ends for now."""

    def __len__(self) -> int:
        return len(self.link)

    def take(self, which: Ints | slice) -> Windows:
        return Windows(*(column[which] for column in vars(self).values()))


class ContactPlan:
    """Edges are whole milliseconds, and the same however the plan is extended or cut in chunks."""

    def __init__(
        self,
        constellation: Constellation,
        links: Mapping[str, LinkGeometry],
        horizon_s: float,
        *,
        chunk_steps: int | None = None,
    ) -> None:
        if not 0 < horizon_s <= MAX_HORIZON_H * HOUR_S:
            raise SettingError(
                "duration_h", f"contacts need a duration of up to {MAX_HORIZON_H:,} h"
            )
        self.constellation, self.links, self.horizon_s = constellation, dict(links), horizon_s
        self.known_s = 0.0
        self._links = [LinkWindows(name, link, constellation) for name, link in links.items()]
        groups = {group for link in links.values() for group in link.between}
        self._satellites = sum(n.group in groups and not n.on_ground for n in constellation.nodes)
        fitting_steps = SAMPLES_IN_CHUNK // max(self._satellites, 1)
        self._chunk_steps = chunk_steps or min(max(fitting_steps, FEWEST_STEPS), MOST_STEPS)
        self._count = 0
        self._store = _room_for(0)
        # A key is link x nodes^2 + the pair's code. Keys are sorted, each beside its window's row.
        self._keys_per_link = len(constellation.nodes) ** 2
        self._open = np.empty(0, np.int64), np.empty(0, np.int64)

    def extend(self, until_s: float) -> None:
        """Plan at least this far, or to the horizon."""
        until_s = min(until_s, self.horizon_s)
        if until_s > self.known_s:
            self._refuse_too_much_work(until_s)
        while self.known_s < until_s:
            self._plan_chunk(until_s)

    def known(self) -> Windows:
        """The windows that start before `known_s`. Only read the arrays: they are shared."""
        return self._store.take(slice(self._count))

    def open_at(self, time_s: float) -> Windows:
        """The windows that have started and not ended; at the horizon, those that reach it."""
        self.extend(math.nextafter(time_s, math.inf))
        known = self.known()
        ends_s = known.end_s[: np.searchsorted(known.start_s, time_s, side="right")]
        lasting = ends_s >= time_s if time_s == self.horizon_s else ends_s > time_s
        return known.take(np.flatnonzero(lasting))

    def table(self, until_s: float) -> pd.DataFrame:
        """The windows that start before `until_s`, cut there, with links and nodes by name."""
        import pandas as pd

        self.extend(until_s)
        known = self.known()
        windows = known.take(slice(np.searchsorted(known.start_s, until_s)))
        names = pd.Index([node.name for node in self.constellation.nodes])
        return pd.DataFrame(
            {
                "link": pd.Index(list(self.links), dtype=names.dtype).take(windows.link),
                "a": names.take(windows.a),
                "b": names.take(windows.b),
                "start_s": windows.start_s,
                "end_s": np.minimum(windows.end_s, until_s),
            }
        )

    def _refuse_too_much_work(self, until_s: float) -> None:
        pairs = sum(link.pair_count for link in self._links)
        for count, what, limit in (
            (self._satellites, "satellites", MAX_SATELLITE_DAYS),
            (pairs, "pairs", MAX_PAIR_DAYS),
        ):
            if count * until_s / DAY_S > limit:
                raise SettingError(
                    "duration_h",
                    f"{count:,} {what} can be planned for {24 * limit / count:,.0f} h at most; "
                    "shorten the duration or use fewer nodes",
                )

    def _plan_chunk(self, until_s: float) -> None:
        start_s = self.known_s
        end_s = self.horizon_s
        if any(link.drifts for link in self._links):
            end_s = min(end_s, (start_s // PAIRING_PERIOD_S + 1) * PAIRING_PERIOD_S)
        steps = min(self._chunk_steps, math.ceil((end_s - start_s) / STEP_S))

        @cache
        def flights(group: str) -> Flights:
            return Flights(self.constellation, self.constellation.indices(group), start_s, steps)

        chunk = Chunk(start_s, steps, flights)
        allowance = (MAX_WINDOWS - self._count) * min(1, steps * STEP_S / (until_s - start_s))
        self._add([link.find(chunk, allowance) for link in self._links], chunk)
        self.known_s = min(start_s + steps * STEP_S, self.horizon_s)
        if self.known_s == self.horizon_s:
            ends_s = self.known().end_s
            np.minimum(ends_s, self.horizon_s, out=ends_s)

    def _add(self, found: list[Spans], chunk: Chunk) -> None:
        """File a chunk's windows. One that was open before and starts the chunk goes on."""
        keys = _chained([n * self._keys_per_link + spans.pairs for n, spans in enumerate(found)])
        start_ms = _chained([spans.start_ms for spans in found])
        end_ms = _chained([spans.end_ms for spans in found])
        offset_ms = round(chunk.start_s * 1000)

        open_keys, open_rows = self._open
        self._store.end_s[open_rows] = chunk.start_s
        rows = np.full(len(keys), -1)
        leading = np.flatnonzero(start_ms == 0)
        going_on = leading[np.isin(keys[leading], open_keys)]
        rows[going_on] = open_rows[np.searchsorted(open_keys, keys[going_on])]

        start_s = (offset_ms + start_ms) / 1000
        new = np.flatnonzero((rows < 0) & (start_s < self.horizon_s))
        # The place in the list, in the low bits, breaks ties and survives a plain, fast sort.
        by_start = np.sort(start_ms[new] << 32 | new) & 0xFFFFFFFF
        rows[by_start] = added = self._new_rows(len(new))
        self._store.link[added], codes = np.divmod(keys[by_start], self._keys_per_link)
        self._store.a[added], self._store.b[added] = np.divmod(codes, len(self.constellation.nodes))
        self._store.start_s[added] = start_s[by_start]

        filed = rows >= 0
        still_open = filed & (end_ms == chunk.length_ms)
        self._store.end_s[rows[filed]] = (offset_ms + end_ms[filed]) / 1000
        self._store.end_s[rows[still_open]] = np.inf
        self._open = keys[still_open], rows[still_open]

    def _new_rows(self, count: int) -> Ints:
        first, self._count = self._count, self._count + count
        if self._count > len(self._store):
            old, self._store = self._store, _room_for(2 * self._count)
            for name, column in vars(old).items():
                getattr(self._store, name)[:first] = column[:first]
        return np.arange(first, self._count)


def _room_for(count: int) -> Windows:
    link, a, b = np.empty((3, count), np.int64)
    return Windows(link, a, b, np.empty(count), np.empty(count))


def _chained(parts: list[Ints]) -> Ints:
    return np.concatenate([np.empty(0, np.int64), *parts])
