"""What each node did and when, gathered from a run's logs as the timeline's layers."""

from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from constellation_sim.orbits.arrays import Floats
from constellation_sim.results.folder import Run
from learning.inputs.errors import InputError

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Spans:
    """Stretches of time, each in a lane: a row of nodes.csv at first, later a row of a panel."""

    lane: Indices
    start: Floats
    end: Floats

    def __len__(self) -> int:
        return len(self.lane)

    def __add__(self, other: "Spans") -> "Spans":
        return Spans(
            np.concatenate([self.lane, other.lane]),
            np.concatenate([self.start, other.start]),
            np.concatenate([self.end, other.end]),
        )

    def where(self, keep: NDArray[Any]) -> "Spans":
        return Spans(self.lane[keep], self.start[keep], self.end[keep])

    def within(self, start: float, end: float) -> Self:
        inside = (self.end >= start) & (self.start <= end)
        starts, ends = self.start[inside].clip(start, end), self.end[inside].clip(start, end)
        return type(self)(self.lane[inside], starts, ends)

    def moved(self, new_lanes: Indices) -> "Spans":
        """Look each lane up in `new_lanes`, and drop those that become -1."""
        lane = new_lanes[self.lane]
        return replace(self, lane=lane).where(lane >= 0)

    def merged(self, gap: float = 0.0) -> "Spans":
        """Join the stretches of a lane that overlap or are at most `gap` apart."""
        if not len(self):
            return self
        spans = self.where(np.lexsort((self.start, self.lane)))
        reach = np.asarray(pd.Series(spans.end).groupby(spans.lane).cummax(), np.float64)
        apart = (spans.lane[1:] != spans.lane[:-1]) | (spans.start[1:] > reach[:-1] + gap)
        first, last = np.r_[True, apart], np.r_[apart, True]
        return Spans(spans.lane[first], spans.start[first], reach[last])


def node_rows(run: Run, names: "pd.Series[Any]") -> Indices:
    """Each name's row in nodes.csv."""
    codes, distinct = pd.factorize(names, use_na_sentinel=False)
    rows: Indices = pd.Index(run.nodes["node"]).get_indexer(distinct)
    if (rows < 0).any():
        raise InputError(
            f"{run.folder / 'nodes.csv'}: lacks `{distinct[int(rows.argmin())]}`, which other"
            " logs name; restore the files as the run wrote them"
        )
    return rows.take(codes)


def chosen_nodes(run: Run, patterns: tuple[str, ...]) -> Indices:
    """The rows of the nodes that get a lane, relays first. Routers need a transfer to get one."""
    nodes = run.nodes
    if patterns:
        chosen = np.logical_or.reduce([_matching(nodes, pattern) for pattern in patterns])
    else:
        chosen = (nodes["role"] != "router").to_numpy(copy=True)
        chosen[node_rows(run, run.transfers["sender"])] = True
    rows = np.flatnonzero(chosen)
    return rows[np.argsort(~is_relay(run)[rows], kind="stable")]


def is_relay(run: Run) -> NDArray[np.bool_]:
    return (run.nodes["role"] == "relay").to_numpy()


def _matching(nodes: pd.DataFrame, pattern: str) -> NDArray[np.bool_]:
    found = ((nodes["node"] == pattern) | (nodes["group"] == pattern)).to_numpy()
    if not found.any():
        found = np.array([fnmatchcase(name.lower(), pattern.lower()) for name in nodes["node"]])
    if not found.any():
        raise InputError(
            f"no node or group matches `{pattern}`; use names from nodes.csv,"
            f" such as `{nodes['node'].iloc[0]}`"
        )
    return found


def timed_layers(run: Run) -> dict[str, Spans]:
    """Each activity in seconds. A transfer or a contact is in the lanes of both of its ends."""
    transfers, contacts, relay = run.transfers, run.contacts, is_relay(run)
    a, b = _spans(run, contacts, "a"), _spans(run, contacts, "b")
    with_relay = np.tile(relay[a.lane] != relay[b.lane], 2)
    acquiring = transfers[transfers["acquire_s"] < transfers["start_s"]]
    acquiring = acquiring.assign(start_s=acquiring["acquire_s"], end_s=acquiring["start_s"])
    return {
        "other_contact": (a + b).where(~with_relay),
        "contact": (a + b).where(with_relay),
        "outage": _outages(run),
        "acquisition": _at_both_ends(run, acquiring),
        **_work(run, transfers, run.compute),
    }


def untimed_layers(run: Run) -> dict[str, Spans]:
    """For a run that took no time: round r lies between r - 1 and r, in the order of a turn."""
    return _work(run, placed_by_round(run.transfers), placed_by_round(run.compute))


def placed_by_round(log: pd.DataFrame) -> pd.DataFrame:
    rounds = log["round"].to_numpy(float)
    # What is outside any round, such as the last delivery, goes after the rounds before it.
    begin = np.where(rounds > 0, rounds - 1, np.maximum.accumulate(rounds))
    third = np.where(log["direction"] == "down", 0, 2) if "direction" in log else 1
    start = begin + 0.05 + 0.3 * third
    return log.assign(start_s=start, end_s=start + 0.3)


def _work(run: Run, transfers: pd.DataFrame, compute: pd.DataFrame) -> dict[str, Spans]:
    def going(direction: str) -> Spans:
        return _at_both_ends(run, transfers[transfers["direction"] == direction])

    return {
        "down": going("down"),
        "computing": _spans(run, compute, "node"),
        "across": going("across"),
        "up": going("up"),
    }


def _spans(run: Run, log: pd.DataFrame, column: str) -> Spans:
    end = np.nan_to_num(log["end_s"].to_numpy(float), nan=np.inf, posinf=np.inf)
    return Spans(node_rows(run, log[column]), log["start_s"].to_numpy(float), end)


def _at_both_ends(run: Run, transfers: pd.DataFrame) -> Spans:
    return _spans(run, transfers, "sender") + _spans(run, transfers, "receiver")


def _outages(run: Run) -> Spans:
    """An outage of a whole link is shown in the lane of every node that has a contact on it."""
    outages, contacts = run.outages, run.contacts
    of_links = outages.loc[outages["node"].isna(), ["link", "start_s", "end_s"]]
    spans = _spans(run, outages[outages["node"].notna()], "node")
    if of_links.empty or contacts.empty:
        return spans
    ends = contacts.melt("link", ["a", "b"], value_name="node")[["link", "node"]].drop_duplicates()
    return spans + _spans(run, of_links.merge(ends, on="link"), "node")
