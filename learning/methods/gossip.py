"""Gossip learning: each satellite trains, sends its model to a neighbour, and averages."""

import math

from pydantic import Field

from learning import Peer, Process, Satellite, Settings, Train, supervised, weighted_mean

HOP_MARGIN = 1.25
"""A round waits this many times as long as a model needs for one hop, for queues."""
LEAST_S = 1.0
ALONE_S = 600.0
"""A round's wait for a satellite that has nobody to send to."""


class Options(Settings):
    period_s: float | None = Field(None, ge=0)
    """How long a satellite listens in each round. Without it, as long as its own model travels."""


def partners(node: Satellite) -> list[Peer]:
    """The nearest clients of its platform: in view, or behind nodes that are not such clients.

    Where it is cut off for now, all the others of its platform, which a route may reach later.
    """

    def is_alike(peer: Peer) -> bool:
        return peer.platform == node.peer.platform and peer not in node.relays

    seen, frontier, near = {node.peer}, [node.peer], list[Peer]()
    while frontier:
        for peer in node.plan.neighbours(frontier.pop(), node.now_s):
            if peer not in seen and not node.has_failed(peer):
                seen.add(peer)
                (near if is_alike(peer) else frontier).append(peer)
    others = (peer for peer in node.clients if is_alike(peer) and peer != node.peer)
    return near or [peer for peer in others if not node.has_failed(peer)]


def satellite(node: Satellite, options: Options) -> Process[None]:
    model = node.deployed
    for _ in node.rounds():
        model = (yield Train(supervised, model=model, batch=node.rows)).weights
        wait_s = ALONE_S
        if candidates := partners(node):
            partner = candidates[node.random.integers(len(candidates))]
            arrival_s = node.plan.arrival_s(node.peer, partner, node.now_s, 4 * model.size)
            if arrival_s < math.inf:
                node.post(partner, "model", model)
                wait_s = HOP_MARGIN * (arrival_s - node.now_s)
        yield node.sleep(max(wait_s, LEAST_S) if options.period_s is None else options.period_s)
        model = weighted_mean([model, *(letter.value for letter in node.collected("model"))])
        node.deploy(model)
