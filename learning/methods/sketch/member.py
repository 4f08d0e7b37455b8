"""A client's own program in `sketch`: learn and pass on news, report events, and lead if needed."""

import math
from functools import cached_property

from learning import Peer, Process, Satellite, Summary
from learning.methods.sketch.deployment import (
    MOST_COMPONENTS,
    Deployment,
    Knowledge,
    Tuning,
    absorb,
    deployment,
    usual_components,
)
from learning.methods.sketch.hub import Hub
from learning.methods.sketch.multicast import NEWS, Multicast, Parcel, Stamp
from learning.methods.sketch.options import Budget, Options
from learning.methods.sketch.reports import (
    MOST_REPORTS,
    Report,
    is_named,
    report,
    reported,
    with_reports,
)
from learning.methods.sketch.steps import ping, sendable, summarise
from learning.methods.sketch.store import Lesson

REPORT = "report"


class Member:
    """Where there is no relay, the first client of a platform that can be reached is its hub."""

    def __init__(self, node: Satellite, options: Options) -> None:
        self._node, self._options = node, options
        self._multicast = Multicast(node, options.patience_s)
        self._lessons: dict[Stamp, Parcel] = {}
        self._reports: list[Report] = []
        self._heard: set[Stamp] = set()
        self._own: list[Summary] | None = None
        self._knowledge: Knowledge = {}
        self._made: Deployment | None = None
        self._archive, self._rows_seen = node.rows, len(node.rows)
        self._first_unjudged: dict[int, int] = {}
        """By fault, where its rows begin that are not yet enough for a report."""
        self._hub: Hub | None = None
        self._needs_a_hub = not node.relays
        self._leader: Peer | None = None
        self._out_of_reach: set[Peer] = set()
        self._appeal_s = self._patience_s = options.patience_s

    @cached_property
    def _fellows(self) -> list[Peer]:
        return [c for c in self._node.clients if c.platform == self._node.peer.platform]

    def run(self) -> Process[None]:
        """It can wait for only one thing at a time, so it looks at the others every `lull_s`."""
        node, lull_s = self._node, self._options.lull_s
        while True:
            if self._needs_a_hub:
                yield from self._find_a_hub()
            if self._hub and node.pending:
                yield from self._hub.listen(lull_s)
                letters = node.collected(NEWS)
            else:
                wait_s = max(self._multicast.due_s - node.now_s, 0)
                if node.mission.is_live or self._needs_a_hub or wait_s < math.inf:
                    wait_s = min(wait_s, lull_s)
                first = yield node.collect(NEWS, wait_s if wait_s < math.inf else None)
                letters = [first, *node.collected(NEWS)] if first else []
            if parcels := [letter.value for letter in letters if letter.value]:
                yield from self._receive(parcels)
            for sender in (letter.sender for letter in letters if not letter.value):
                yield from self._answer_appeal(sender)
            if len(node.rows) > self._rows_seen:
                yield from self._judge_new_rows()
            self._multicast.follow_up()

    # Learning

    def _receive(self, parcels: list[Parcel]) -> Process[None]:
        for parcel in parcels:
            self._multicast.pass_on(parcel)
        if sum(map(self._keep, parcels)):
            yield from self._deploy()
        for parcel in parcels:
            self._multicast.acknowledge(parcel.stamp, self._made.tuning if self._made else Tuning())

    def _keep(self, parcel: Parcel) -> bool:
        """Gives whether it was new. A report may come back to the satellite that made it."""
        if parcel.stamp in self._heard:
            return False
        self._heard.add(parcel.stamp)
        if isinstance(parcel.news, Lesson):
            sound = tuple(summary for summary in parcel.news.summaries if summary.valid)
            lesson = parcel.news._replace(summaries=sound)
            self._lessons[parcel.stamp] = parcel._replace(news=lesson, onward={})
            self._needs_a_hub &= not parcel.is_last_lesson
        elif parcel.news.key() in map(Report.key, self._reports):
            return False
        else:
            self._reports.append(parcel.news)
        return True

    def _own_summaries(self) -> Process[list[Summary]]:
        if self._own is None:
            node = self._node
            self._own = yield from summarise(
                self._archive, node.mission, node.peer.platform, self._options, len(self._fellows)
            )
        return self._own

    def _deploy(self) -> Process[None]:
        """The latest lesson on each class holds, in whatever order they came."""
        node, taught, tuning = self._node, dict[int, Summary](), Tuning()
        for stamp in sorted(self._lessons):
            lesson = self._lessons[stamp].news
            assert isinstance(lesson, Lesson)
            taught, tuning = taught | {own.label: own for own in lesson.summaries}, lesson.tuning
        self._knowledge = taught
        if not taught.keys() >= set(self._archive.y.unique().tolist()):
            own = [each for each in (yield from self._own_summaries()) if each.label not in taught]
            self._knowledge = yield from absorb(taught, own, usual_components(own[0].form))
        reports = sorted(self._reports, key=Report.key)
        known = yield from with_reports(self._knowledge, reports, node.mission.normal)
        if node.mission.is_live and node.mission.normal in taught:
            # Pooling blurs a satellite's quirks, and in flight it judges only its own rows.
            own = [s for s in (yield from self._own_summaries()) if s.label == node.mission.normal]
            known = yield from absorb(known, own, 2 * MOST_COMPONENTS)
        if known:
            made = self._made = yield from deployment(
                known, tuning, node.validation, node.mission, self._options, reported(reports)
            )
            node.deploy(made.weights, made.guard)

    # Events in flight

    def _judge_new_rows(self) -> Process[None]:
        node = self._node
        rows, first, self._rows_seen = node.rows, self._rows_seen, len(node.rows)
        for label in sorted(set(rows.y[first:].tolist()) - {node.mission.normal}):
            event = rows[self._first_unjudged.setdefault(label, first) :].of_classes([label])
            if len(event) < self._options.min_rows:
                node.note("withheld_class", label)
                continue
            del self._first_unjudged[label]
            if sum(each.label == label for each in self._reports) >= MOST_REPORTS:
                continue
            if not self._made:
                yield from self._deploy()
            if self._made and (yield from is_named(event, self._made)):
                continue
            form = Budget.of(node.mission, node.peer.platform, self._options).form
            normal = self._knowledge.get(-1 if node.mission.normal is None else node.mission.normal)
            if news := (yield from report(event, normal, form)):
                yield from self._report(news)

    def _report(self, news: Report) -> Process[None]:
        node = self._node
        node.note("reported_class", news.label)
        if node.relays and not node.has_failed(node.relays[0]):
            node.post(node.relays[0], REPORT, news)
        else:
            self._multicast.send(news, node.peer.platform)
        self._reports.append(news)
        yield from self._deploy()

    # Without a relay

    def _find_a_hub(self) -> Process[None]:
        """Follow the leader until it fails or is out of reach. Appeal to it if it is silent."""
        node = self._node
        if node.pending and (reply := (yield node.receive(0))) and reply.failure:
            self._out_of_reach.add(reply.client)
        leader = self._leader
        if leader is None or leader in self._out_of_reach or node.has_failed(leader):
            near = {node.peer, *self._multicast.joined_to(node.peer)} if self._out_of_reach else ()
            able = (c for c in self._fellows if c not in self._out_of_reach)
            self._leader = next(
                c for c in able if (not near or c in near) and not node.has_failed(c)
            )
            self._appeal_s = node.now_s if leader else self._appeal_s
        if self._leader == node.peer:
            yield from self._lead()
        elif self._leader and self._appeal_s <= node.now_s and not node.pending:
            node.send(self._leader, ping, True)
            node.post(self._leader, NEWS)
            self._patience_s *= 2
            self._appeal_s = node.now_s + self._patience_s

    def _answer_appeal(self, sender: Peer) -> Process[None]:
        if self._needs_a_hub:
            yield from self._lead()
        elif any(parcel.is_last_lesson for parcel in self._lessons.values()):
            for parcel in self._lessons.values():
                self._node.post(sender, NEWS, parcel)

    def _lead(self) -> Process[None]:
        node, self._needs_a_hub = self._node, False
        no_reference = {node.peer.platform: node.validation[:0]}
        self._hub = Hub(node, no_reference, self._options, self._teach)
        own = yield from self._own_summaries()
        for summary in own if not self._made else ():
            if summary.rows < self._options.min_rows:
                node.note("withheld_class", summary.label)
        yield from self._deploy()
        yield from self._hub.take(node.peer, sendable(own, self._options))

    def _teach(self, platform: str) -> Process[None]:
        assert self._hub
        store = self._hub.stores[platform]
        lesson = store.next_lesson(self._node.peer)
        if lesson or not store.awaited:
            news = lesson or Lesson((), store.tuning)
            self._keep(self._multicast.send(news, platform, not store.awaited))
            yield from self._deploy()
