"""The chain of waits, transfers and jobs that decided how long a round, or a whole run, took.

The logs do not say what caused what. But a program acts in the very instant in which its wait
ends, so the chain is found backwards, from each start to whatever ended at that moment.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby, pairwise
from typing import NamedTuple

import pandas as pd

from constellation_sim.reports.sorted_log import TICK_S, Row, SortedLog
from constellation_sim.results.folder import Run
from constellation_sim.run_format import LATENCY_CAUSES

_ROUNDING_S = 10 * TICK_S
"""What is left of a sum of rounded times, and is no wait."""


class Cause(NamedTuple):
    label: str
    remedy: str


CAUSES = {
    "waiting": Cause(LATENCY_CAUSES["waiting"], "More relays, stations or crosslinks, or a quorum"),
    "queueing": Cause(
        LATENCY_CAUSES["queueing"], "More terminals, a higher rate, or fewer clients a round"
    ),
    "acquisition": Cause(
        LATENCY_CAUSES["acquisition"], "A shorter acquisition_s, or more terminals"
    ),
    "sending": Cause(LATENCY_CAUSES["sending"], "A higher rate_mbps, a codec, or a smaller model"),
    "propagation": Cause(LATENCY_CAUSES["propagation"], "A lower relay, or fewer hops"),
    "computing": Cause("Computing", "More compute_gflops, or fewer epochs"),
    "outage": Cause("Outage", "A deadline or a quorum; for a flat battery, more power"),
    "timer": Cause("Timer", "A shorter deadline, period or sleep"),
    "cut": Cause("Idle when the run was stopped", "What the run's stop_detail names"),
}


class Wait(NamedTuple):
    """One element of a chain."""

    cause: str
    start_s: float
    end_s: float
    node: str
    """Where the time was spent."""
    peer: str | None = None
    """The node that a message was to go to next."""
    link: str | None = None
    message: int | None = None


class Chains:
    """Finds chains in one run's logs, which it sorts once."""

    def __init__(self, run: Run) -> None:
        self._run = run
        messages, jobs = run.messages, run.compute
        given_up_s = messages["sent_s"] + messages["latency_s"]
        sent = {
            "first": messages["origin"],
            "last": messages["destination"],
            "start_s": messages["sent_s"],
            "end_s": messages["arrival_s"].fillna(given_up_s),
            "round": messages["round"],
            "message": messages["message"],
            "late": messages.get("late", False),
        }
        worked = jobs.assign(first=jobs["node"], last=jobs["node"], message=-1, late=False)
        acts = pd.concat([pd.DataFrame(sent), worked[list(sent)]], ignore_index=True)
        self._ended = SortedLog(acts[acts["end_s"] > acts["start_s"]], "end_s")
        self._begun = SortedLog(acts, "start_s")
        # A timer can have been set when its node sent a message, or ended a job.
        acted_s = acts["start_s"].where(acts["message"] >= 0, acts["end_s"])
        self._acted = SortedLog(acts[["first"]].assign(time_s=acted_s), "time_s")
        self._relays = run.nodes.loc[run.nodes["role"] == "relay", "node"].tolist()
        self._journeys: dict[int, list[Wait]] = {}

    def of_run(self) -> list[Wait]:
        return self.between(0.0, self._run.summary["sim_time_s"])

    def of_rounds(self) -> dict[int, list[Wait]]:
        rounds = self._run.rounds[["round", "start_s", "end_s"]].to_numpy(float).tolist()
        return {int(n): self.between(start_s, end_s, int(n)) for n, start_s, end_s in rounds}

    def between(self, start_s: float, end_s: float, round: int | None = None) -> list[Wait]:
        """Waits that follow each other without a gap, from `start_s` to `end_s`."""
        chain: list[Wait] = []
        now, node = end_s, None
        while now > start_s:
            for wait in reversed(self._before(now, node, round)):
                # Each ends where the next begins, so that rounding leaves no gap.
                begin_s = start_s if wait.start_s <= start_s + TICK_S else wait.start_s
                if begin_s < now:
                    chain.append(wait._replace(start_s=begin_s, end_s=now))
                    now = begin_s
                node = wait.node
        return chain[::-1]

    def _before(self, now: float, node: str | None, round: int | None) -> list[Wait]:
        """What ended at `now`. It may be elsewhere: failures and empty replies take no message."""
        ended = [act for act in self._ended.at(now) if act["start_s"] < now]
        if not ended:
            return [self._idle(now, node or self._waiter(now))]
        act = max(ended, key=lambda a: (a["last"] == node, not a["late"], a["round"] == round))
        if act["message"] < 0:
            return [Wait("computing", act["start_s"], now, act["first"])]
        if act["message"] not in self._journeys:
            self._journeys[act["message"]] = self._journey(act)
        return self._journeys[act["message"]]

    def _waiter(self, now: float) -> str:
        """Whose wait ended at `now`: one who acted next, or else last, and a relay if possible."""
        names = [act["first"] for act in self._begun.at(now)]
        names = names or self._relays or [act["first"] for act in self._acted.latest(now)]
        names = names or [self._run.nodes["node"].iloc[0]]
        return str(max(names, key=lambda name: name in self._relays))

    def _idle(self, now: float, node: str) -> Wait:
        """Nothing ended at `now`, so the node had been down, or waiting for a pass or a timer."""
        acted_s = self._acted.last_before("first", node, now)
        for outage in self._outages.at(now):
            if outage["node"] == node and outage["start_s"] < now:
                return Wait("outage", max(outage["start_s"], acted_s), now, node)
        for contact in self._contacts.at(now):
            a, b = sorted((contact["a"], contact["b"]), key=lambda end: end != node)
            if a == node or node in self._relays:  # whose passes may be those of its stations
                return Wait("waiting", acted_s, now, node, b, contact["link"])
        summary = self._run.summary
        is_cut = summary["stop_reason"] != "finished" and now > summary["sim_time_s"] - TICK_S
        return Wait("cut" if is_cut else "timer", acted_s, now, node)

    def _journey(self, act: Row) -> list[Wait]:
        """A message's time from hop to hop, with the totals by cause that messages.csv has."""
        message = self._messages.at(act["message"])[0]
        number, now, holder = message["message"], act["start_s"], act["first"]
        waits: list[Wait] = []
        for hop in self._transfers.where("message", number):
            ends = {"waiting": hop["acquire_s"], "acquisition": hop["start_s"]}
            ends["sending"], holder = hop["end_s"], hop["sender"]
            if hop["crosses"]:
                ends["propagation"], holder = hop["arrival_s"], hop["receiver"]
            for cause, end_s in ends.items():
                if (end_s := min(end_s, act["end_s"])) > now:
                    place = hop["sender"], hop["receiver"], hop["link"]
                    waits.append(Wait(cause, now, end_s, *place, number))
                    now = end_s
        if now < act["end_s"]:
            waits.append(Wait("waiting", now, act["end_s"], holder, message=number))
        return self._with_queueing(waits, message)

    def _with_queueing(self, waits: list[Wait], message: Row) -> list[Wait]:
        """Only its total is logged. It is placed where the link was open, and as late as can be.

        So is the time of acquisitions that were cut short, which left no transfer.
        """
        logged_s = sum(wait.end_s - wait.start_s for wait in waits if wait.cause == "acquisition")
        left = {
            "acquisition": message["acquisition_s"] - logged_s,
            "queueing": message["queueing_s"],
        }
        placed = [wait for wait in waits if wait.cause != "waiting"]
        pieces = [p for wait in waits if wait.cause == "waiting" for p in self._by_contact(wait)]
        for _, piece in sorted(pieces, key=lambda p: (p[0], p[1].start_s), reverse=True):
            for cause, left_s in left.items():
                if left_s > _ROUNDING_S and piece.end_s > piece.start_s:
                    cut_s = piece.end_s - left_s
                    cut_s = cut_s if cut_s > piece.start_s + _ROUNDING_S else piece.start_s
                    left[cause] -= piece.end_s - cut_s
                    placed.append(piece._replace(cause=cause, start_s=cut_s))
                    piece = piece._replace(end_s=cut_s)
            if piece.end_s > piece.start_s:
                placed.append(piece)
        return list(_joined(sorted(placed, key=lambda wait: wait.start_s)))

    def _by_contact(self, wait: Wait) -> Iterator[tuple[bool, Wait]]:
        """The wait, cut where its link opens and closes. Each piece says whether it was open."""
        windows = [
            (contact["start_s"], contact["end_s"])
            for ends in ((wait.node, wait.peer), (wait.peer, wait.node))
            for contact in self._contacts.where(("a", "b"), ends)
            if contact["start_s"] < wait.end_s and contact["end_s"] > wait.start_s
        ]
        edges = {edge for window in windows for edge in window if wait.start_s < edge < wait.end_s}
        for start_s, end_s in pairwise([wait.start_s, *sorted(edges), wait.end_s]):
            is_open = any(opens_s <= start_s < closes_s for opens_s, closes_s in windows)
            yield is_open, wait._replace(start_s=start_s, end_s=end_s)

    @cached_property
    def _messages(self) -> SortedLog:
        return SortedLog(self._run.messages, "message")

    @cached_property
    def _transfers(self) -> SortedLog:
        return SortedLog(self._run.transfers.assign(crosses=crossings(self._run)), "start_s")

    @cached_property
    def _contacts(self) -> SortedLog:
        return SortedLog(self._run.contacts, "start_s")

    @cached_property
    def _outages(self) -> SortedLog:
        return SortedLog(self._run.outages, "end_s")


def crossings(run: Run) -> "pd.Series[bool]":
    """For each transfer, whether it took its message across the hop, and not part of the way."""
    transfers = run.transfers
    beyond = transfers["message"].map(run.messages.set_index("message")["hops"]) + 1
    return transfers["hop"] < transfers.groupby("message")["hop"].shift(-1).fillna(beyond)


def _joined(waits: list[Wait]) -> Iterator[Wait]:
    """Make one of neighbours that differ only in their times."""
    for _, alike in groupby(waits, lambda wait: wait._replace(start_s=0, end_s=0)):
        first, *others = alike
        yield first._replace(end_s=others[-1].end_s) if others else first


def totals(chain: list[Wait]) -> list[tuple[str, str | None, float]]:
    """The seconds of each cause on each link, longest first."""
    seconds: dict[tuple[str, str | None], float] = defaultdict(float)
    for wait in chain:
        seconds[wait.cause, wait.link] += wait.end_s - wait.start_s
    return sorted(((*key, total_s) for key, total_s in seconds.items()), key=lambda row: -row[2])
