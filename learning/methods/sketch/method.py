"""Sketch: clients exchange summaries of their classes, once, and diagnose by their densities."""

from collections import Counter
from collections.abc import Iterable
from functools import partial
from statistics import median_high

from learning import (
    Broadcast,
    Client,
    Fleet,
    Guard,
    Mission,
    Peer,
    Process,
    Reply,
    SettingError,
    Summary,
    Weights,
    listed,
)
from learning.methods.sketch.deployment import (
    FEWEST_ROWS,
    MOST_COMPONENTS,
    Tuning,
    absorb,
    deployment,
    usual_components,
)
from learning.methods.sketch.options import FEWEST_MIN_ROWS, Budget, Options
from learning.methods.sketch.store import Lesson, SummaryStore

FLEET_COMPONENTS = 256
"""What a platform's clients together fit for a class, at most: the relay would pool the rest."""
LONGEST_GATHERING = 128
"""Uploads after which the relay acts without a lull, which a large fleet may never give."""


# The clients' steps


def share(client: Client, _: None, options: Options, fleet_size: int) -> Process[list[Summary]]:
    """It also gives the client a first model, of its own classes, before any contact."""
    if not client.classes:
        return []
    budget = Budget.of(client.mission, client.platform, options)
    useful = min(MOST_COMPONENTS, -(-FLEET_COMPONENTS // fleet_size))
    components = min(useful, budget.uploaded_components(len(client.classes)))
    summaries: list[Summary] = yield [
        Summary.fit(client.rows.of_classes([label]), budget.form, components, options.min_rows)
        for label in client.classes
    ]
    client.state["knowledge"] = yield from absorb({}, summaries, usual_components(budget.form))
    yield from learn(client, Lesson((), Tuning()), options)
    for summary in summaries:
        if summary.rows < options.min_rows:
            client.note("withheld_class", summary.label)
    return [summary for summary in summaries if summary.rows >= options.min_rows]


def learn(client: Client, lesson: Lesson, options: Options) -> Process[Tuning]:
    """The reply is a receipt: the tuning on board."""
    news = {summary.label: summary for summary in lesson.summaries}
    knowledge = client.state["knowledge"] = client.state.get("knowledge", {}) | news
    made = yield from deployment(
        knowledge, lesson.tuning, client.validation, client.mission, options
    )
    client.deploy(made.weights, guard=made.guard)
    return made.tuning


# The relay


def needs_a_sender_for_each_class(mission: Mission, min_rows: int) -> None:
    """Refuse a run in which some class could leave none of the clients that hold it."""
    scarce = {
        platform: [mission.classes[label] for label, rows in most.items() if rows < min_rows]
        for platform, most in mission.most_rows.items()
    }
    places = [f"{listed(names)} on {platform}" for platform, names in scarce.items() if names]
    if not places:
        return
    fewest = min(rows for most in mission.most_rows.values() for rows in most.values())
    lower = f"set it to {fewest}, " if fewest >= FEWEST_MIN_ROWS else ""
    problem = (
        f"no client has {min_rows} training rows of {', or of '.join(places)}, so the others "
        f"could never learn them; {lower}give the clients more rows, or leave those classes "
        "unshared with methods.sketch.may_withhold: true"
    )
    raise SettingError("methods.sketch.min_rows", problem)


def relay(fleet: Fleet, options: Options) -> Process[None]:
    if not options.may_withhold:
        needs_a_sender_for_each_class(fleet.mission, options.min_rows)
    state = _RelayState(fleet, options)
    sizes = Counter(client.platform for client in fleet.clients)
    steps = {platform: partial(share, fleet_size=size) for platform, size in sizes.items()}
    for client in fleet.clients:
        fleet.send(client, steps[client.platform])

    gathered, patience_s = 0, options.patience_s
    silences_s: list[float] = []
    while fleet.pending:
        reply = yield fleet.receive(silences_s[0] if silences_s else None)
        if reply is None:
            del silences_s[0]
            patience_s *= 1 if silences_s else 2
            yield from state.publish(state.unfinished, all_news=not silences_s)
            continue
        platform, was_awaited = reply.client.platform, state.take(reply)
        if was_awaited:
            gathered, silences_s = gathered + 1, [options.lull_s, patience_s]
            if platform not in state.unfinished:
                yield from state.publish([platform], all_news=True)
            elif gathered % LONGEST_GATHERING == 0:
                yield from state.publish(state.unfinished, all_news=False)
        state.teach(reply.client)
    yield from state.finish()


class _RelayState:
    """A client has one download under way at a time, so one that was away gets only the latest."""

    def __init__(self, fleet: Fleet, options: Options) -> None:
        self._fleet, self._options = fleet, options
        self._models: dict[str, Weights] = fleet.mission.initial_models()
        self._guards: dict[str, Guard] = {}
        self._idle: set[Peer] = set()
        self._receipts: dict[Peer, Tuning] = {}
        self._lessons: dict[Lesson, Broadcast] = {}
        """Those sent since the last news. Most clients of a large fleet need the same few."""
        self._stores = {
            platform: SummaryStore(
                [client for client in fleet.clients if client.platform == platform],
                fleet.reference[platform],
                fleet.mission,
                options,
            )
            for platform in self._models
        }

    @property
    def unfinished(self) -> list[str]:
        return [platform for platform, store in self._stores.items() if store.awaited]

    def take(self, reply: Reply) -> bool:
        """Gives whether it was an awaited upload. A failure counts as one."""
        client, store = reply.client, self._stores[reply.client.platform]
        was_awaited = client in store.awaited
        if reply.step is not learn:
            store.take(client, reply.value or ())
        elif reply.value:
            self._receipts[client] = reply.value
        self._idle.add(client)
        return was_awaited

    def teach(self, client: Peer) -> None:
        if client in self._idle and (lesson := self._stores[client.platform].next_lesson(client)):
            self._idle.remove(client)
            self._fleet.send(client, learn, self._lessons.setdefault(lesson, Broadcast(lesson)))

    def publish(self, platforms: Iterable[str], all_news: bool) -> Process[None]:
        for platform in platforms:
            store = self._stores[platform]
            if not (yield from store.publish(all_news)):
                continue
            self._lessons.clear()
            tuning = yield from self._deploy(platform, store.tuning)
            if self._can_tune(platform):
                store.tuning = tuning
            for client in self._fleet.clients:
                self.teach(client)

    def finish(self) -> Process[None]:
        """Without reference rows, the relay takes the median of the clients' own tunings."""
        for platform, store in self._stores.items():
            for client, label in sorted(store.set_aside):
                self._fleet.note("set_aside_class", label, client)
            receipts = [own for peer, own in self._receipts.items() if peer.platform == platform]
            if receipts and not self._can_tune(platform):
                medians = map(median_high, zip(*receipts, strict=True))
                yield from self._deploy(platform, Tuning(*medians))

    def _can_tune(self, platform: str) -> bool:
        return len(self._fleet.reference[platform]) >= FEWEST_ROWS

    def _deploy(self, platform: str, tuning: Tuning) -> Process[Tuning]:
        fleet, knowledge = self._fleet, self._stores[platform].published
        made = yield from deployment(
            knowledge, tuning, fleet.reference[platform], fleet.mission, self._options
        )
        self._models[platform], self._guards[platform] = made.weights, made.guard
        fleet.deploy(self._models, guards=self._guards)
        return made.tuning
