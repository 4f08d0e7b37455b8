"""Whose turn it is: who is idle and within reach, and the rules that choose among them."""

import math
from collections.abc import Sequence

import numpy as np
import simpy
from numpy.typing import ArrayLike

from constellation_sim.fleet.exchange import Exchange
from constellation_sim.fleet.journal import Journal
from constellation_sim.fleet.progress import EndedError, Ending
from constellation_sim.fleet.steps import Satellite
from constellation_sim.network.network import Network
from constellation_sim.network.outlook import RECHECK_S
from constellation_sim.orbits.arrays import Floats, Ints
from learning.interface import Mission, Process
from learning.seeds import stream

OUTAGE_RECHECK_S = 60.0
"""How often a relay that waits for a pass looks whether an outage is over."""
CLOCK_ROUNDING_S = 1e-6


def choose(
    rule: str, count: int, soonest_s: ArrayLike, turns: ArrayLike, lottery: ArrayLike
) -> list[int]:
    """Positions of the chosen candidates. Their numbers in the lottery settle ties."""
    keys = {
        "random": [lottery],
        "soonest": [soonest_s, lottery],
        "fair": [turns, soonest_s, lottery],
    }[rule]
    chosen: list[int] = np.lexsort(np.array(keys[::-1]))[:count].tolist()
    return chosen


class Turns:
    """Counts a turn when a client is selected, or is sent a step by a method that picks its own."""

    def __init__(self) -> None:
        self._unserved: set[Satellite] = set()
        self._lasts_through: dict[Satellite, int] = {}
        """The round whose further steps belong to each client's present turn."""

    def selected(self, satellite: Satellite) -> None:
        satellite.turns += 1
        self._unserved.add(satellite)

    def served(self, satellite: Satellite, round: int, *, whole_round: bool) -> None:
        if satellite in self._unserved:
            self._unserved.remove(satellite)
            whole_round = True
        elif self._lasts_through.get(satellite) != round:
            satellite.turns += 1
        if whole_round:
            self._lasts_through[satellite] = round


class Selection:
    """Clients go by their number, which is their place among `satellites`."""

    def __init__(
        self,
        env: simpy.Environment,
        network: Network,
        exchange: Exchange,
        journal: Journal,
        mission: Mission,
        satellites: Sequence[Satellite],
    ) -> None:
        self.stranded_s: float | None = None
        """Since when the relay has had no step under way, and no client within reach."""
        self._env, self._network, self._exchange, self._journal = env, network, exchange, journal
        self._training, self._satellites = mission.training, satellites
        self._nodes = np.array([satellite.node for satellite in satellites])
        self._lottery = stream(mission.seed, "selection")
        self._served_s, self._pass_end_s = np.full((2, len(satellites)), -math.inf)

    def select(
        self, count: int | None, *, reachable: bool, per_pass: bool
    ) -> Process[list[Satellite]]:
        # Every client draws a number, so that one seed gives all methods the same luck.
        lottery = self._lottery.random(len(self._satellites))
        while True:
            idle = np.flatnonzero(self._exchange.under_way == 0)
            soonest_s = self.soonest_s(idle) if reachable else self._alive_s(idle)
            ready_s = self._next_pass_s(idle) if per_pass else np.zeros(len(idle))
            ready_s[soonest_s == math.inf] = self._env.now + RECHECK_S
            if (ready := ready_s <= self._env.now + CLOCK_ROUNDING_S).any():
                break
            yield self._change(idle, soonest_s, ready_s)
            if per_pass and self._exchange.inbox:
                return []
        self.stranded_s = None
        candidates = [self._satellites[number] for number in idle[ready].tolist()]
        positions = choose(
            self._training.selection,
            count or self._training.clients_per_round or len(self._satellites),
            soonest_s[ready],
            [satellite.turns for satellite in candidates],
            lottery[idle[ready]],
        )
        return [candidates[position] for position in positions]

    def soonest_s(self, numbers: Ints) -> Floats:
        """When a small message could reach each. Those out of reach are named in the results."""
        self._exchange.require_relay()
        times_s = self._network.soonest(self._nodes[numbers])
        times_s[self._exchange.given_up_until_s[numbers] > self._env.now] = math.inf
        for number in numbers[times_s == math.inf].tolist():
            self._journal.unreachable.add(self._satellites[number].peer.name)
        return times_s

    def _alive_s(self, numbers: Ints) -> Floats:
        failed = [self._network.has_failed(node) for node in self._nodes[numbers].tolist()]
        return np.where(failed, math.inf, 0.0)

    def _next_pass_s(self, numbers: Ints) -> Floats:
        """From when each is in service, and in a pass in which it has had no step yet."""
        now, served_s = self._env.now, self._exchange.served_s
        for number in numbers[self._served_s[numbers] != served_s[numbers]].tolist():
            time_s = self._served_s[number] = float(served_s[number])
            self._pass_end_s[number] = self._network.passes.end_s(self._nodes[number], time_s)
        nodes = self._nodes[numbers]
        ready_s: Floats = np.maximum(self._network.departures(nodes), self._pass_end_s[numbers])
        silent = np.isin(nodes, list(self._network.out_of_service()))
        ready_s[silent] = ready_s[silent].clip(now + OUTAGE_RECHECK_S)
        return ready_s

    def _change(self, idle: Ints, soonest_s: Floats, ready_s: Floats) -> simpy.Event:
        """Fires when a reply arrives, or when an idle client may have become ready."""
        none_busy, reached = len(idle) == len(self._satellites), (soonest_s < math.inf).any()
        if not reached and (self._alive_s(idle) == math.inf).all():
            if none_busy:
                raise EndedError(Ending("stalled", "Every client has failed for good."))
            return self._exchange.arrival
        if reached or not none_busy:
            self.stranded_s = None
        elif self.stranded_s is None:
            self.stranded_s = self._env.now
        return self._exchange.arrival | self._env.timeout(float(ready_s.min()) - self._env.now)
