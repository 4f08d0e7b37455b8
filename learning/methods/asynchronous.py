"""The relay's loop for methods that take each upload as it arrives, and wait for nobody."""

from collections import defaultdict, deque
from collections.abc import Callable
from typing import Any, NamedTuple

from pydantic import Field

from learning import Fleet, Peer, Process, Reply, Settings, Step, Weights
from learning.methods.fedavg import deliver
from learning.methods.parts import turns_per_round


class Schedule(Settings):
    concurrency: int | None = Field(None, ge=1)
    """Clients at work at one time. Without it, `clients_per_round`."""


class Arrival(NamedTuple):
    client: Peer
    value: Any
    staleness: int
    """How often the platform's model has changed since this client's download was sent."""


Merge = Callable[[Weights, Arrival], Weights | None]
"""Gives the platform's next model, or None to leave it as it is."""


def serve(fleet: Fleet, schedule: Schedule, step: Step, merge: Merge) -> Process[None]:
    """Give as many turns as a synchronous run has, and a client at most one in each pass.

    A turn that fails counts as an arrival. With a quorum or a deadline, one of the last turns that
    keeps the relay waiting is given to another client.
    """
    training, models = fleet.mission.training, fleet.mission.initial_models()
    versions = dict.fromkeys(models, 0)
    # A client can be chosen again before its last reply has been read.
    downloaded: dict[Peer, deque[int]] = defaultdict(deque)
    arrivals = turns_per_round(fleet)
    concurrency = min(schedule.concurrency or arrivals, len(fleet.clients))

    def next_reply(still_to_come: int) -> Process[Reply]:
        """Replies that are in already come first, so that clients leave with the newest model."""
        wanted = min(concurrency, still_to_come)
        while True:
            reply: Reply | None = yield fleet.receive(timeout_s=0)
            if not reply and fleet.pending < wanted:
                for client in (yield fleet.select(wanted - fleet.pending, per_pass=True)):
                    fleet.send(client, step, models[client.platform])
                    downloaded[client].append(versions[client.platform])
                continue
            patience_s = training.patience_s if wanted < concurrency else None
            if reply := reply or (yield fleet.receive(patience_s)):
                return reply
            wanted += 1

    fleet.deploy(models)
    for round in fleet.rounds():
        for arrived in range(arrivals):
            reply = yield from next_reply((training.most_rounds - round + 1) * arrivals - arrived)
            client = reply.client
            staleness = versions[client.platform] - downloaded[client].popleft()
            if reply.failure:
                continue
            fleet.note("staleness", staleness, client)
            if merged := merge(models[client.platform], Arrival(client, reply.value, staleness)):
                models[client.platform] = merged
                versions[client.platform] += 1
                fleet.deploy(models)
    yield from deliver(fleet, models)
