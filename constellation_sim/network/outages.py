"""Take nodes and links out of service: by schedule, at random, and when satellites decay."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from constellation_sim.events.availability import Availability, Downtime, Target
from constellation_sim.events.timers import Timers
from constellation_sim.network.settings import NetworkSettings, NodeChoice, Outage
from constellation_sim.orbits.constellation import Constellation
from constellation_sim.orbits.decay import STEP_S
from constellation_sim.orbits.nodes import NodeRecord
from learning.inputs.errors import SettingError
from learning.inputs.names import positions, quoted
from learning.seeds import stream
from learning.units import HOUR_S

MAX_RANDOM_OUTAGES = 2_000_000

Spells = Iterator[tuple[float, float]]
"""Starts and ends in order. An infinite end is a failure for good."""


def outage_targets(
    settings: NetworkSettings, nodes: Sequence[NodeRecord], horizon_s: float, seed: int
) -> dict[str, list[Target]]:
    """Whom each outage strikes. The ideal network has no links to strike."""
    targets = {}
    for name, outage in settings.outages.items():
        if outage.link is not None and settings.network == "ideal":
            continue
        struck: Sequence[int | None] = [None]
        if outage.link is None or (outage.group, outage.nodes, outage.fraction) != (None,) * 3:
            named = candidates(outage, f"outages.{name}", nodes)
            if outage.link is not None:
                _refuse_strangers(name, outage.link, settings, named)
            struck = drawn(outage, named, stream(seed, "outage targets", name))
        targets[name] = [Target(outage.link, node) for node in struck]
        _refuse_too_many(name, outage, len(struck), horizon_s)
    return targets


def candidates(choice: NodeChoice, key: str, nodes: Sequence[NodeRecord]) -> list[NodeRecord]:
    """The nodes that the block under `key` names, before its `fraction` is drawn."""
    if choice.nodes is not None:
        names = [node.name for node in nodes]
        return [nodes[i] for i in positions(choice.nodes, names, f"{key}.nodes", "node")]
    if choice.group is not None:
        return [node for node in nodes if node.group == choice.group]
    return [node for node in nodes if node.role == "client"]


def drawn(
    choice: NodeChoice, named: Sequence[NodeRecord], random: np.random.Generator
) -> list[int]:
    """A larger fraction strikes the nodes of a smaller one, and more."""
    count = len(named)
    if choice.fraction is not None:
        count = math.floor(choice.fraction * count + 0.5)
    return sorted(named[place].index for place in random.permutation(len(named))[:count].tolist())


def _refuse_strangers(
    name: str, link: str, settings: NetworkSettings, named: Sequence[NodeRecord]
) -> None:
    ends = settings.links[link].between
    if stranger := next((node for node in named if node.group not in ends), None):
        raise SettingError(
            f"outages.{name}.link",
            f"{quoted(stranger.name)} has no terminal on {quoted(link)}, which joins "
            f"{ends[0]} and {ends[1]}; name one of those as `group`, or another link",
        )


def _refuse_too_many(name: str, outage: Outage, targets: int, horizon_s: float) -> None:
    if outage.mean_up_h is None or outage.duration_h is None or horizon_s == math.inf:
        return
    hours = horizon_s / HOUR_S - outage.start_h
    expected = targets * hours / (outage.mean_up_h + outage.duration_h)
    if expected > MAX_RANDOM_OUTAGES:
        raise SettingError(
            f"outages.{name}.mean_up_h",
            f"about {expected:,.0f} outages pass the limit of {MAX_RANDOM_OUTAGES:,}; "
            "make them rarer, or model brief fades with the link's loss_rate",
        )


def schedule_outages(
    settings: NetworkSettings,
    nodes: Sequence[NodeRecord],
    seed: int,
    timers: Timers,
    availability: Availability,
) -> None:
    for name, targets in outage_targets(settings, nodes, timers.horizon_s, seed).items():
        outage = settings.outages[name]
        cause = "scheduled" if outage.mean_up_h is None else "random"
        for target in targets:
            who = "" if target.node is None else nodes[target.node].name
            _follow(_spells(outage, seed, name, who), target, cause, timers, availability)


def schedule_decay(
    constellation: Constellation, timers: Timers, availability: Availability
) -> None:
    for node in constellation.nodes:
        dead_s = constellation.dead_from_s(node.index, timers.horizon_s + STEP_S)
        _follow(iter([(dead_s, math.inf)]), Target(None, node.index), "decay", timers, availability)


def _spells(outage: Outage, seed: int, name: str, who: str) -> Spells:
    time_s = outage.start_h * HOUR_S
    length_s = math.inf if outage.duration_h is None else outage.duration_h * HOUR_S
    if outage.mean_up_h is None:
        yield time_s, time_s + length_s
        return
    random = stream(seed, "outage times", name, who)
    while time_s < math.inf:
        start_s = time_s + random.standard_exponential() * outage.mean_up_h * HOUR_S
        time_s = start_s + random.standard_exponential() * length_s
        yield start_s, time_s


def _follow(
    spells: Spells, target: Target, cause: str, timers: Timers, availability: Availability
) -> None:
    """Set a timer for each spell when the one before it ends."""

    def await_next() -> None:
        start_s, end_s = next(spells, (math.inf, math.inf))
        if start_s < timers.horizon_s:
            timers.at(max(start_s, timers.now), begin, end_s)

    def begin(end_s: float) -> None:
        downtime = availability.close(target, cause, for_good=end_s == math.inf)
        if downtime and end_s < timers.horizon_s:
            timers.at(max(end_s, timers.now), end, downtime)

    def end(downtime: Downtime) -> None:
        availability.reopen(downtime)
        await_next()

    await_next()
