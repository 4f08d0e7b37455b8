"""FedISL (Razmi et al., 2022): each plane passes one download round, and sends back one sum."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import networkx as nx

from learning import (
    DAY_S,
    Fleet,
    Node,
    Peer,
    Process,
    Satellite,
    SettingError,
    Train,
    Training,
    Weights,
    supervised,
)
from learning.methods.fedavg import Update, average
from learning.methods.parts import needs_mean


class Download(NamedTuple):
    models: dict[str, Weights]
    members: tuple[int, ...]
    """The segment's clients, by their place among all."""
    parents: tuple[int, ...]
    """For each member, the next one towards the sink. The sink names itself."""
    is_final: bool


class Sum(NamedTuple):
    updates: dict[str, Update]
    """For each platform, the mean by rows of the members so far."""
    training_s: float
    """The longest time that one of them trained."""


def check(clients: object, training: Training, options: object) -> None:
    needs_mean(training, "fedisl", "sums the updates on their way")


def segments(node: Node) -> Iterator["nx.Graph[Peer]"]:
    """The connected parts of each plane. A whole ring is one, and a lone satellite is one too."""
    for plane in node.plan.planes(node.now_s):
        ring: nx.Graph[Peer] = nx.Graph()
        ring.add_nodes_from(peer for peer in plane if not node.has_failed(peer))
        for peer in list(ring):
            near = node.plan.neighbours(peer, node.now_s)
            ring.add_edges_from((peer, other) for other in near if other in ring)
        for part in nx.connected_components(ring):
            segment: nx.Graph[Peer] = nx.Graph()
            segment.add_nodes_from(peer for peer in ring if peer in part)
            segment.add_edges_from(ring.edges(list(segment)))
            yield segment


def first_in_view(fleet: Fleet, segment: "nx.Graph[Peer]", time_s: float) -> Peer:
    """The member that meets the relay first from then on; among equals, for longest."""

    def meeting(peer: Peer) -> tuple[float, float]:
        windows = fleet.plan.windows(fleet.peer, peer, time_s, time_s + DAY_S)
        return (windows[0].start_s, -windows[0].end_s) if windows else (math.inf, 0)

    return min(segment, key=meeting)


def send_down(
    fleet: Fleet, models: dict[str, Weights], training_s: float, is_final: bool = False
) -> list[Peer]:
    """Send one download to each segment in reach, and give their sinks."""
    number, sinks = {peer: place for place, peer in enumerate(fleet.clients)}, []
    for segment in segments(fleet):
        own = {peer.platform: models[peer.platform] for peer in segment}
        source, size = first_in_view(fleet, segment, fleet.now_s), sum(w.size for w in own.values())
        arrival_s = fleet.plan.arrival_s(fleet.peer, source, fleet.now_s, 4 * size)
        if arrival_s == math.inf:
            continue
        sinks.append(sink := first_in_view(fleet, segment, arrival_s + training_s))
        parents = {sink: sink} | {child: parent for parent, child in nx.bfs_edges(segment, sink)}
        members, towards = (tuple(map(number.__getitem__, p)) for p in (parents, parents.values()))
        fleet.post(source, "download", Download(own, members, towards, is_final))
    return sinks


def added(sums: list[Sum]) -> Sum:
    updates = defaultdict(list)
    for each in sums:
        for platform, update in each.updates.items():
            updates[platform].append(update)
    means = {p: Update(average(own), sum(u.rows for u in own)) for p, own in updates.items()}
    return Sum(means, max((each.training_s for each in sums), default=0.0))


def relay(fleet: Fleet, options: object) -> Process[None]:
    models, training_s = fleet.mission.initial_models(), 0.0
    for round in fleet.rounds():
        yield fleet.select(len(fleet.clients))  # waits until a client is within reach
        sinks = send_down(fleet, models, training_s)
        letters = yield fleet.gather(("sum", round), sinks, fleet.mission.training.deadline_s)
        updates, training_s = added([letter.value for letter in letters])
        models |= {platform: update.weights for platform, update in updates.items()}
        fleet.deploy(models)
    send_down(fleet, models, 0.0, is_final=True)


def patience_s(node: Satellite, parent: Peer, tree: dict[Peer, Peer]) -> float | None:
    """A part of the deadline: the less, the further from the sink, so that sums come in order."""
    parts = 2
    while parent != node.peer and parent != tree[parent]:
        parent, parts = tree[parent], parts + 1
    deadline_s = node.mission.training.deadline_s
    return deadline_s and deadline_s / (parts + (parent != node.peer))


def satellite(node: Satellite, options: object) -> Process[None]:
    if not node.relays:
        raise SettingError("groups", "fedisl needs a relay; give one group `role: relay`")
    while True:
        # After an outage, only the newest download is worth the work.
        letters = [(yield node.collect("download")), *node.collected("download")]
        letter = max(letters, key=lambda each: (each.value.is_final, each.round))
        models, members, parents, is_final = letter.value
        tree = {node.clients[m]: node.clients[p] for m, p in zip(members, parents, strict=True)}
        parent = tree.pop(node.peer)
        children = [peer for peer, towards in tree.items() if towards == node.peer]
        for peer in [parent, *children]:
            if peer not in (node.peer, letter.sender):
                node.post(peer, "download", letter.value)
        node.deploy(models[node.peer.platform])
        if is_final:
            return
        began_s, tag = node.now_s, ("sum", letter.round)
        trained = yield Train(supervised, model=node.deployed, batch=node.rows)
        update = {node.peer.platform: Update(trained.weights, len(node.rows))}
        own = Sum(update, node.now_s - began_s)
        sums = yield node.gather(tag, children, patience_s(node, parent, tree))
        onwards = node.relays[0] if parent == node.peer else parent
        node.post(onwards, tag, added([own, *(each.value for each in sums)]))
