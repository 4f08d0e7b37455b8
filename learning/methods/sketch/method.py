"""Sketch: clients exchange generative summaries of their classes, once, and train on samples."""

import math
from collections.abc import Iterable, Sequence

from pydantic import Field

from learning import (
    Client,
    Compute,
    Fleet,
    Mission,
    Peer,
    Process,
    Reply,
    Rows,
    SettingError,
    Settings,
    Weights,
    listed,
)
from learning.methods.sketch.levels import levels_of
from learning.methods.sketch.store import Budget, Lesson, SummaryStore
from learning.methods.sketch.summaries import Summary, choose_recipe, draw, fit
from learning.methods.sketch.training import train_until_settled

HELD_OUT_EVERY = 5
STAGE_STEPS = 125
FEWEST_STAGES = 8
"""The learning rate changes between stages, so even a few `steps` are cut into several."""
QUICK_STAGES = 2
"""While more summaries are expected."""
LONGEST_GATHERING = 128
"""Uploads after which the relay acts without a lull, which a large fleet may never give."""


class Options(Settings):
    budget_kb: int = Field(120, ge=1, le=1_000_000)
    """The most that one client sends and receives over the whole run, headers included."""
    min_rows: int = Field(10, ge=HELD_OUT_EVERY)
    """Fewest rows that a component describes. A class with fewer on a client is not sent."""
    may_withhold: bool = False
    """Runs even if no client has `min_rows` of some class, which the others then never learn."""
    steps: int = Field(8000, ge=1, le=1_000_000)
    """The most training steps once the summaries are in. Training ends when its loss settles."""
    normal_share: float = Field(0.2, ge=0, lt=1)
    """Least share of normal rows in training. More gives fewer false alarms and more misses."""
    lull_s: float = Field(60, gt=0)
    """Silence after which the relay passes on new classes, and any sizeable batch of summaries."""
    patience_s: float = Field(1800, gt=0)
    """Further silence after which it passes on all that it has, though clients are missing.
    It doubles whenever it runs out, since every client then trains in full."""

    @property
    def budget_bytes(self) -> int:
        return 1000 * self.budget_kb


def class_shares(labels: set[int], normal: int | None, least_normal: float) -> dict[int, float]:
    """Equal shares, unless that leaves normal rows less than `least_normal`."""
    if normal not in labels or 1 / len(labels) >= least_normal:
        return dict.fromkeys(sorted(labels), 1 / len(labels))
    each_fault = (1 - least_normal) / (len(labels) - 1)
    return {label: least_normal if label == normal else each_fault for label in sorted(labels)}


def train(
    node: Client | Fleet,
    weights: Weights,
    summaries: Sequence[Summary],
    real: Rows,
    learning_rate: float,
    thorough: bool,
    options: Options,
) -> Process[Weights]:
    """Train on fresh draws of the known classes."""
    labels = {summary.label for summary in summaries} | set(real.y.unique().tolist())
    if not labels:
        return weights
    shares = class_shares(labels, node.mission.normal, options.normal_share)

    def fresh(rows: int) -> Compute:
        wanted = {label: math.ceil(share * rows) for label, share in shares.items()}
        return draw(summaries, real, wanted, node.random)

    steps = min(STAGE_STEPS, math.ceil(options.steps / FEWEST_STAGES))
    stages = options.steps // steps if thorough else QUICK_STAGES
    batch_size = node.mission.training.batch_size
    return (
        yield from train_until_settled(weights, fresh, learning_rate, batch_size, steps, stages)
    )


# The clients' steps


def share_faults(client: Client, _: None, options: Options) -> Process[list[Summary]]:
    """Faults go first: they are what the others lack, and are quick to fit."""
    faults = [label for label in client.classes if label != client.mission.normal]
    return summarise(client, faults, options)


def share_normal(client: Client, _: None, options: Options) -> Process[list[Summary]]:
    """It also gives the client a first model, from its own rows, before any contact."""
    normal = [label for label in client.classes if label == client.mission.normal]
    summaries = yield from summarise(client, normal, options)
    yield from learn(client, Lesson((), thorough=False), options)
    return summaries


def summarise(client: Client, labels: Iterable[int], options: Options) -> Process[list[Summary]]:
    if not len(client.rows):
        return []
    budget = Budget.of(client.mission, client.platform, options.budget_bytes)
    on_board = client.rows.x.double().numpy()
    sorting_flops = on_board.size * math.log2(len(on_board) + 1)
    levels = yield Compute(lambda: levels_of(on_board, options.min_rows), sorting_flops, "fit")
    summaries = []
    for label in labels:
        rows = client.rows.of_classes([label])
        if len(rows) < options.min_rows:
            client.note("withheld_class", label)
            continue
        validation = client.validation.of_classes([label])
        parts = (rows, validation) if len(validation) else rows.hold_out(HELD_OUT_EVERY)
        x, fitted, held_out = (part.x.double().numpy() for part in (rows, *parts))
        most_bytes = budget.upload_bytes // len(client.classes)
        recipe = yield choose_recipe(fitted, held_out, most_bytes, options.min_rows)
        summaries.append((yield fit(label, x, recipe, levels)))
    client.state["own"] = client.state.get("own", {}) | {each.label: each for each in summaries}
    return summaries


def learn(client: Client, lesson: Lesson, options: Options) -> Process[int]:
    """The reply is a receipt: the number of entries on board."""
    entries = client.state["entries"] = client.state.get("entries", {}) | dict(lesson.entries)
    summaries = [*client.state.get("own", {}).values(), *map(entries.get, sorted(entries))]
    rate = client.mission.training.learning_rate
    weights = yield from train(
        client, client.deployed, summaries, client.rows, rate, lesson.thorough, options
    )
    client.deploy(weights)
    return len(entries)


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
    lower = f"set it to {fewest}, " if fewest >= HELD_OUT_EVERY else ""
    problem = (
        f"no client has {min_rows} training rows of {', or of '.join(places)}, so the others "
        f"could never learn them; {lower}give the clients more rows, or leave those classes "
        "unshared with methods.sketch.may_withhold: true"
    )
    raise SettingError("methods.sketch.min_rows", problem)


def relay(fleet: Fleet, options: Options) -> Process[None]:
    if not options.may_withhold:
        needs_a_sender_for_each_class(fleet.mission, options.min_rows)
    desk = _Desk(fleet, options)
    for client in fleet.clients:
        fleet.send(client, share_faults)
        fleet.send(client, share_normal)

    gathered, patience_s = 0, options.patience_s
    silences_s: list[float] = []
    while fleet.pending:
        reply = yield fleet.receive(silences_s[0] if silences_s else None)
        if reply is None:
            del silences_s[0]
            patience_s *= 1 if silences_s else 2
            yield from desk.publish(desk.stores, everything=not silences_s)
            continue
        desk.take(reply)
        if reply.step is not learn:
            gathered, silences_s = gathered + 1, [options.lull_s, patience_s]
            platform = reply.client.platform
            if not desk.stores[platform].awaited:
                yield from desk.publish([platform], everything=True)
            elif gathered % LONGEST_GATHERING == 0:
                yield from desk.publish(desk.stores, everything=False)
        desk.teach(reply.client)


class _Desk:
    """The relay's state. A client has one lesson under way at a time, so news is sent in bulk."""

    def __init__(self, fleet: Fleet, options: Options) -> None:
        self._fleet = fleet
        self._options = options
        self._models = fleet.mission.initial_models()
        self._idle: set[Peer] = set()
        self._uploads_ended: dict[Peer, set[object]] = {client: set() for client in fleet.clients}
        self.stores = {
            platform: SummaryStore(
                (client for client in fleet.clients if client.platform == platform),
                Budget.of(fleet.mission, platform, options.budget_bytes).class_bytes,
            )
            for platform in self._models
        }

    def take(self, reply: Reply) -> None:
        """A client's two uploads may come in either order. A failure counts as an answer."""
        client, store = reply.client, self.stores[reply.client.platform]
        if reply.step is not learn:
            store.take(client, reply.value or ())
            self._uploads_ended[client].add(reply.step)
            if self._uploads_ended[client] == {share_faults, share_normal}:
                store.stop_awaiting(client)
        if reply.step is not share_faults:
            self._idle.add(client)

    def teach(self, client: Peer) -> None:
        if client in self._idle and (lesson := self.stores[client.platform].next_lesson(client)):
            self._idle.remove(client)
            self._fleet.send(client, learn, lesson)

    def publish(self, platforms: Iterable[str], everything: bool) -> Process[None]:
        """Pass the news on, and only then train on it, from the summaries as they came."""
        fleet, rate = self._fleet, self._fleet.mission.training.relay_learning_rate
        for platform in platforms:
            store = self.stores[platform]
            if not (yield from store.publish(everything)):
                continue
            for client in fleet.clients:
                self.teach(client)
            summaries = [store.uploads[key] for key in sorted(store.uploads)]
            model, real = self._models[platform], fleet.reference[platform]
            self._models[platform] = yield from train(
                fleet, model, summaries, real, rate, everything, self._options
            )
            fleet.deploy(self._models)
