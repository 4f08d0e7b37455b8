"""Gossip learning: each satellite trains, passes its model to neighbours, and averages."""

import math

from pydantic import Field

from learning import Letter, Peer, Process, Satellite, Settings, Train, aggregated, supervised

HOP_MARGIN = 2
"""A satellite listens for at most this many times as long as a model needs for one hop."""
LEAST_S = 1.0
ALONE_S = 600.0
"""A round's wait for a satellite that can reach nobody."""
FEW = 6
"""With more partners than this, a satellite does not work out whom each of them listens to."""


class Options(Settings):
    neighbours: int = Field(1, ge=1, le=1000)
    """How many neighbours' models a satellite takes in each round, if it has as many."""
    period_s: float | None = Field(None, ge=0)
    """How long a satellite listens in each round. Without it, until those models have come."""


def partners(node: Satellite, peer: Peer) -> list[Peer]:
    """The nearest clients of its platform: in view, or behind nodes that are not such clients."""
    seen, frontier, near = {peer}, [peer], list[Peer]()
    while frontier:
        for other in node.plan.neighbours(frontier.pop(), node.now_s):
            if other not in seen and not node.has_failed(other):
                seen.add(other)
                is_alike = other.platform == peer.platform and other not in node.relays
                (near if is_alike else frontier).append(other)
    return near


def in_turn(peers: list[Peer], round: int, count: int) -> list[Peer]:
    return [peers[(round * count + k) % len(peers)] for k in range(min(count, len(peers)))]


def listeners(node: Satellite, near: list[Peer], count: int) -> list[Peer]:
    """Whom to send to, so that every satellite receives `count` models, from partners in turn."""
    if 0 < len(near) <= FEW:
        return [p for p in near if node.peer in in_turn(partners(node, p), node.round, count)]
    # In a crowd, all send the same number of places onwards: 1, 2, 4 and so on, then the rest.
    # One that is cut off does so too, for a route that comes later.
    among, place = set(near or node.clients), node.clients.index(node.peer)
    others = [*node.clients[place + 1 :], *node.clients[:place]]
    others = [p for p in others if p in among and p.platform == node.peer.platform]
    others = [p for p in others if not node.has_failed(p)]
    doubling = [others[2**k - 1] for k in range(len(others).bit_length())]
    return in_turn(doubling if count <= len(doubling) else others, node.round, count)


def listen(node: Satellite, count: int, longest_s: float) -> Process[list[Letter]]:
    until_s = node.now_s + longest_s
    yield node.sleep(LEAST_S)
    letters = node.collected("model")
    while len(letters) < count:
        if not (letter := (yield node.collect("model", max(until_s - node.now_s, 0)))):
            break
        letters.append(letter)
    return letters


def satellite(node: Satellite, options: Options) -> Process[None]:
    model = node.deployed

    def hop_s(peer: Peer) -> float:
        return node.plan.arrival_s(node.peer, peer, node.now_s, 4 * model.size) - node.now_s

    for _ in node.rounds():
        model = (yield Train(supervised, model=model, batch=node.rows)).weights
        near = partners(node, node.peer)
        hops_s = {peer: hop_s(peer) for peer in listeners(node, near, options.neighbours)}
        for peer, seconds in hops_s.items():
            if seconds < math.inf:
                node.post(peer, "model", model)
        if options.period_s is None:
            known_s = [s for s in hops_s.values() or map(hop_s, near) if s < math.inf]
            longest_s = HOP_MARGIN * max(LEAST_S, *known_s) if known_s else ALONE_S
            letters = yield from listen(node, min(options.neighbours, len(near)) or 1, longest_s)
        else:
            yield node.sleep(options.period_s)
            letters = node.collected("model")
        models = [model, *(letter.value for letter in letters)]
        model = aggregated(models, None, node.mission.training)
        node.deploy(model)
