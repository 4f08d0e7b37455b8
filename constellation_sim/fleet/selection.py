"""Whose turn it is: who is idle and within reach, and the rules that choose among them."""

import math
from collections.abc import Sequence

import numpy as np
import simpy
from numpy.typing import ArrayLike

from constellation_sim.fleet.exchange import Inbox
from constellation_sim.fleet.progress import EndedError, Ending, NodeFailedError
from constellation_sim.fleet.steps import ClientState
from constellation_sim.fleet.transport import Endpoint
from constellation_sim.fleet.world import World
from constellation_sim.network.routing.reachability import RECHECK_S
from constellation_sim.orbits.arrays import Floats, Ints
from learning.records import Process

OUTAGE_RECHECK_S = 60.0
"""How often a relay that waits for a pass looks whether an outage is over."""
CLOCK_ROUNDING_S = 1e-6
ALL_FAILED = "Every client has failed for good."


def choose(
    rule: str, count: int, soonest_s: ArrayLike, turns: ArrayLike, lottery: ArrayLike
) -> list[int]:
    """Positions of the chosen candidates. Their numbers in the lottery settle ties."""
    keys = {
        "random": [lottery],
        "soonest": [soonest_s, lottery],
        "fair": [turns, soonest_s, lottery],
    }[rule]
    # A relay that takes replies one by one asks for one client at a time, of thousands.
    first = np.asarray(keys[0])
    contenders = np.flatnonzero(
        first <= np.partition(first, last := min(count, len(first)) - 1)[last]
    )
    order = np.lexsort([np.asarray(key)[contenders] for key in reversed(keys)])
    chosen: list[int] = contenders[order[:count]].tolist()
    return chosen


class Turns:
    """Counts a turn when a client is selected, or is sent a step by a method that picks its own."""

    def __init__(self) -> None:
        self._unserved: set[ClientState] = set()
        self._lasts_through: dict[ClientState, int] = {}
        """The round whose further steps belong to each client's present turn."""

    def selected(self, satellite: ClientState) -> None:
        satellite.turns += 1
        self._unserved.add(satellite)

    def served(self, satellite: ClientState, round: int, whole_round: bool) -> None:
        if satellite in self._unserved:
            self._unserved.remove(satellite)
            whole_round = True
        elif self._lasts_through.get(satellite) != round:
            satellite.turns += 1
        if whole_round:
            self._lasts_through[satellite] = round


def within_reach_s(world: World, sender: Endpoint, numbers: Ints) -> Floats:
    """When a small message could reach each client. Those out of reach are named in the results."""
    if world.network.has_failed(sender.node):
        raise NodeFailedError
    nodes = world.exchange.nodes[numbers]
    times_s = world.network.soonest(nodes, sender.node, local=sender.is_regional)
    times_s[world.exchange.given_up_until_s[numbers] > world.env.now] = math.inf
    for number in numbers[times_s == math.inf].tolist():
        world.journal.unreachable.add(world.clients[number].name)
    return times_s


class Selection:
    """One relay's choice of clients. They go by their number, which is their place in the fleet."""

    def __init__(self, world: World, inbox: Inbox, lottery: np.random.Generator) -> None:
        self.stranded_s: float | None = None
        """Since when the relay has had no step under way, and no client within reach."""
        self._world, self._inbox, self._relay, self._lottery = world, inbox, inbox.owner, lottery
        self._env, self._network, self._exchange = world.env, world.network, world.exchange
        self._satellites = list(world.satellites.values())
        self._served_s, self._pass_end_s = np.full((2, len(self._satellites)), -math.inf)

    def select(
        self, count: int | None, among: Sequence[int] | None, reachable: bool, per_pass: bool
    ) -> Process[list[ClientState]]:
        training, everyone = self._world.mission.training, np.arange(len(self._satellites))
        numbers = everyone if among is None else np.array(among, np.int64)
        # Every client draws a number, so that one seed gives all methods the same luck.
        lottery = self._lottery.random(len(everyone))
        while True:
            idle = numbers[self._exchange.under_way[numbers] == 0]
            if reachable:
                soonest_s = within_reach_s(self._world, self._relay, idle)
            else:
                soonest_s = self._alive_s(idle)
            ready_s = self._next_pass_s(idle) if per_pass else np.zeros(len(idle))
            ready_s[soonest_s == math.inf] = self._env.now + RECHECK_S
            if (ready := ready_s <= self._env.now + CLOCK_ROUNDING_S).any():
                break
            none_busy, reached = len(idle) == len(numbers), bool((soonest_s < math.inf).any())
            if reached or (self._alive_s(idle) < math.inf).any():
                yield self._arrival_or(float(ready_s.min()), stranded=none_busy and not reached)
            elif not none_busy:
                yield self._exchange.arrival
            elif among is None:
                raise EndedError(Ending("stalled", ALL_FAILED))
            else:
                return []
            if per_pass and self._inbox.tickets:
                return []
        self.stranded_s = None
        candidates = idle[ready]
        fair = training.selection == "fair"
        positions = choose(
            training.selection,
            count or training.clients_per_round or len(everyone),
            soonest_s[ready],
            [self._satellites[number].turns for number in candidates.tolist()] if fair else (),
            lottery[candidates],
        )
        return [self._satellites[number] for number in candidates[positions].tolist()]

    def _alive_s(self, numbers: Ints) -> Floats:
        failed = np.isin(self._exchange.nodes[numbers], list(self._network.failed_nodes()))
        return np.where(failed, math.inf, 0.0)

    def _next_pass_s(self, numbers: Ints) -> Floats:
        """From when each is in service, and in a pass in which it has had no step yet."""
        relay, network, served_s = self._relay, self._network, self._exchange.served_s
        for number in numbers[(self._served_s != served_s)[numbers]].tolist():
            time_s = self._served_s[number] = float(served_s[number])
            node = self._satellites[number].node
            self._pass_end_s[number] = network.passes.end_s(relay.node, node, time_s)
        nodes = self._exchange.nodes[numbers]
        departures_s = network.departures(nodes, relay.node, local=relay.is_regional)
        ready_s: Floats = np.maximum(departures_s, self._pass_end_s[numbers])
        if out_of_service := network.out_of_service():
            silent = np.isin(nodes, list(out_of_service))
            ready_s[silent] = ready_s[silent].clip(self._env.now + OUTAGE_RECHECK_S)
        return ready_s

    def _arrival_or(self, time_s: float, *, stranded: bool) -> simpy.Event:
        if not stranded:
            self.stranded_s = None
        elif self.stranded_s is None:
            self.stranded_s = self._env.now
        return self._exchange.arrival | self._env.timeout(time_s - self._env.now)
