"""Sketch: clients exchange summaries of their classes, and diagnose by their densities."""

import math
from collections import defaultdict
from statistics import median_high

from learning import HOUR_S, Broadcast, Fleet, Guard, Peer, Process, Satellite, Weights
from learning.methods.sketch.deployment import FEWEST_ROWS, Tuning, deployment
from learning.methods.sketch.hub import Hub
from learning.methods.sketch.member import REPORT, Member
from learning.methods.sketch.multicast import RECEIPT, Multicast, relay_is_scarce
from learning.methods.sketch.options import Options
from learning.methods.sketch.reports import Report, reported, with_reports
from learning.methods.sketch.steps import learn
from learning.methods.sketch.store import Lesson

__all__ = ["Options", "relay", "satellite"]


def satellite(node: Satellite, options: Options) -> Process[None]:
    yield from Member(node, options).run()


def relay(fleet: Fleet, options: Options) -> Process[None]:
    yield from _Relay(fleet, options).run()


class _Relay:
    """Lessons go by multicast where clients' programs need them, and otherwise as steps.

    A client has one step under way at a time, so one that was away gets only the latest.
    """

    def __init__(self, fleet: Fleet, options: Options) -> None:
        self._fleet, self._options = fleet, options
        self._models: dict[str, Weights] = fleet.mission.initial_models()
        self._guards: dict[str, Guard] = {}
        self._reports: dict[str, list[Report]] = defaultdict(list)
        self._idle: set[Peer] = set()
        self._lessons: dict[Lesson, Broadcast] = {}
        """Those sent since the last news. Most clients of a large fleet need the same few."""
        is_scarce = relay_is_scarce(fleet)
        self._by_steps = not (is_scarce or fleet.mission.is_live)
        self._multicast = Multicast(fleet, options.patience_s, is_scarce)
        self._hub = Hub(fleet, fleet.reference, options, self._pass_on)

    def run(self) -> Process[None]:
        fleet, multicast = self._fleet, self._multicast
        while fleet.pending:
            reply = yield from self._hub.listen(
                math.inf if self._by_steps else self._options.lull_s
            )
            if not self._by_steps:
                yield from self._take_reports(0)
            elif reply:
                if reply.step is learn and reply.value:
                    multicast.tunings[reply.client] = reply.value
                self._idle.add(reply.client)
                self._teach(reply.client)
        while multicast.due_s < math.inf:
            if fleet.mission.is_live:
                yield from self._take_reports(self._options.lull_s)
            elif letter := (yield fleet.collect(RECEIPT, max(multicast.due_s - fleet.now_s, 0))):
                multicast.follow_up((letter.sender, letter.value))
            else:
                multicast.follow_up()
        yield from self._adopt_median_tunings()
        while fleet.mission.is_live:
            yield from self._take_reports(min(multicast.due_s - fleet.now_s, HOUR_S))

    def _take_reports(self, wait_s: float) -> Process[None]:
        fleet = self._fleet
        first = [(yield fleet.collect(REPORT, wait_s))] if wait_s > 0 else []
        for letter in filter(None, (*first, *fleet.collected(REPORT))):
            platform = letter.sender.platform
            self._multicast.send(letter.value, platform, but=letter.sender)
            self._reports[platform].append(letter.value)
            yield from self._deploy(platform, self._hub.stores[platform].tuning)
        self._multicast.follow_up()

    def _pass_on(self, platform: str) -> Process[None]:
        store = self._hub.stores[platform]
        self._lessons.clear()
        tuning = yield from self._deploy(platform, store.tuning)
        if self._can_tune(platform):
            store.tuning = tuning
        if self._by_steps:
            for client in self._fleet.clients:
                self._teach(client)
        elif lesson := store.next_lesson(self._fleet.peer):
            self._multicast.send(lesson, platform)

    def _teach(self, client: Peer) -> None:
        store = self._hub.stores[client.platform]
        if client in self._idle and (lesson := store.next_lesson(client)):
            self._idle.remove(client)
            self._fleet.send(client, learn, self._lessons.setdefault(lesson, Broadcast(lesson)))

    def _adopt_median_tunings(self) -> Process[None]:
        """Without reference rows, the relay takes the median of the clients' own tunings."""
        for platform, store in self._hub.stores.items():
            own = [t for peer, t in self._multicast.tunings.items() if peer.platform == platform]
            if own and not self._can_tune(platform):
                store.tuning = Tuning(*map(median_high, zip(*own, strict=True)))
                yield from self._deploy(platform, store.tuning)

    def _can_tune(self, platform: str) -> bool:
        return len(self._fleet.reference[platform]) >= FEWEST_ROWS

    def _deploy(self, platform: str, tuning: Tuning) -> Process[Tuning]:
        fleet, published = self._fleet, self._hub.stores[platform].published
        if not published:
            return tuning
        mission, reports = fleet.mission, self._reports[platform]
        knowledge = yield from with_reports(published, reports, mission.normal)
        made = yield from deployment(
            knowledge, tuning, fleet.reference[platform], mission, self._options, reported(reports)
        )
        self._models[platform], self._guards[platform] = made.weights, made.guard
        fleet.deploy(self._models, guards=self._guards)
        return made.tuning
