"""Batteries: charged in sunlight, drained by loads, and stopping their node at the reserve.

Power is constant between events, so the charge is a broken line and every crossing is exact.
"""

import itertools
import math
from collections.abc import Iterator, Mapping

import numpy as np

from constellation_sim.events.availability import Availability, Downtime, Target
from constellation_sim.events.timers import Timer, Timers, cancel
from constellation_sim.onboard.settings import Power
from constellation_sim.orbits.constellation import Constellation
from learning.units import HOUR_S

SAMPLE_S = 100.0
"""Sunlight is sampled this often. A shorter eclipse can be missed."""
SUBDIVISIONS = 10
REFINEMENTS = 2
"""Each narrows the time of a shadow's edge by `SUBDIVISIONS`, so edges are good to 0.5 s."""
SAMPLES_AT_ONCE = 432


def sunlight(constellation: Constellation, node: int) -> Iterator[tuple[bool, float]]:
    """Whether the node is lit, and until when, for one stretch after another without end."""

    def lit(times_s: np.ndarray) -> np.ndarray:
        return np.reshape(constellation.sunlit(np.array([node]), times_s.ravel()), times_s.shape)

    for first in itertools.count(0, SAMPLES_AT_ONCE):
        times_s = (first + np.arange(SAMPLES_AT_ONCE + 1)) * SAMPLE_S
        states = lit(times_s)
        changes = np.flatnonzero(states[1:] != states[:-1])
        before, edges_s, step_s = states[changes], times_s[changes], SAMPLE_S
        for _ in range(REFINEMENTS if len(changes) else 0):
            step_s /= SUBDIVISIONS
            inner = lit(edges_s[:, None] + step_s * np.arange(1, SUBDIVISIONS))
            edges_s = edges_s + step_s * (inner == before[:, None]).sum(axis=1)
        yield from zip(before.tolist(), (edges_s + step_s / 2).tolist(), strict=True)
        yield bool(states[-1]), float(times_s[-1])


class Battery:
    def __init__(
        self,
        node: int,
        power: Power,
        sun: Iterator[tuple[bool, float]],
        timers: Timers,
        availability: Availability,
    ) -> None:
        self.node, self._power, self._sun = node, power, sun
        self._timers, self._availability = timers, availability
        self._charge_wh = self.lowest_wh = power.battery_wh * power.initial_charge
        self._reserve_wh = power.battery_wh * power.reserve
        self._resume_wh = power.battery_wh * min(1, power.reserve + power.resume_margin)
        self.compute_wh = self.sending_wh = self.idle_wh = self.solar_wh = self.waiting_s = 0.0
        self.jobs, self.senders = 0, 0.0
        self._lit, self._lit_until_s = next(sun)
        self._read_s = timers.now
        self._low: Downtime | None = None
        self._timer: Timer | None = None
        if self._charge_wh < self._reserve_wh:
            self._timer = timers.at(timers.now, self._cross)
        else:
            self.foresee()

    def read(self) -> None:
        """Bring the charge and the books up to now."""
        power, elapsed_s = self._power, self._timers.now - self._read_s
        self._read_s, hours = self._timers.now, elapsed_s / HOUR_S
        charge_wh = self._charge_wh + self._net_w() * hours
        self.solar_wh += self._lit * power.panel_w * hours - max(0, charge_wh - power.battery_wh)
        self.idle_wh += power.idle_w * hours - max(0, -charge_wh)
        self.compute_wh += bool(self.jobs) * power.compute_w * hours
        self.sending_wh += self.senders * power.sending_w * hours
        self.waiting_s += elapsed_s if self._low else 0
        self._charge_wh = min(max(charge_wh, 0), power.battery_wh)
        self.lowest_wh = min(self.lowest_wh, self._charge_wh)

    def foresee(self) -> None:
        """Set the timer for the next shadow's edge, or the threshold that is crossed before it."""
        cancel(self._timer)
        net_w, crossing_s = self._net_w(), math.inf
        if net_w > 0 if self._low else net_w < 0:
            level_wh = self._resume_wh if self._low else self._reserve_wh
            crossing_s = self._timers.now + max(0, (level_wh - self._charge_wh) / net_w * HOUR_S)
        due_s = min(crossing_s, self._lit_until_s)
        if due_s <= self._timers.horizon_s:
            self._timer = self._timers.at(due_s, self._cross if due_s == crossing_s else self._turn)

    @property
    def charge(self) -> float:
        """As a share of the capacity. Looking changes nothing, not even by rounding."""
        hours = (self._timers.now - self._read_s) / HOUR_S
        return min(max((self._charge_wh + self._net_w() * hours) / self._power.battery_wh, 0), 1)

    def retire(self) -> None:
        self.read()
        cancel(self._timer)

    def _net_w(self) -> float:
        power = self._power
        load_w = power.idle_w + bool(self.jobs) * power.compute_w + self.senders * power.sending_w
        return self._lit * power.panel_w - load_w

    def _turn(self) -> None:
        self.read()
        self._lit, self._lit_until_s = next(self._sun)
        self.foresee()

    def _cross(self) -> None:
        self.read()
        low, self._low = self._low, None
        if low:
            self._availability.reopen(low)
        else:
            self._low = self._availability.close(Target(None, self.node), "battery")
        self.foresee()


class Batteries:
    """The batteries of all satellites whose platform has a power system."""

    def __init__(
        self,
        constellation: Constellation,
        power: Mapping[str, Power],
        timers: Timers,
        availability: Availability,
    ) -> None:
        self.all = [
            Battery(
                node.index,
                power[node.platform],
                sunlight(constellation, node.index),
                timers,
                availability,
            )
            for node in constellation.nodes
            if node.platform is not None and node.platform in power and not node.on_ground
        ]
        self._working = {battery.node: battery for battery in self.all}
        availability.listeners.append(self._availability_changed)

    def powers(self, node: int) -> bool:
        return node in self._working

    def charge(self, node: int) -> float:
        return self._working[node].charge if node in self._working else 1.0

    def compute(self, node: int, jobs: int) -> None:
        """Start or stop computing."""
        if battery := self._working.get(node):
            battery.read()
            battery.jobs += jobs
            battery.foresee()

    def send(self, node: int, terminals: float) -> None:
        """Start or stop sending, on the share of a terminal that learning has."""
        if battery := self._working.get(node):
            battery.read()
            battery.senders = round(battery.senders + terminals, 12)
            battery.foresee()

    def stop(self) -> None:
        for battery in self._working.values():
            battery.retire()
        self._working.clear()

    def _availability_changed(self, downtime: Downtime) -> None:
        link, node = downtime.target
        if downtime.for_good and link is None and node in self._working:
            self._working.pop(node).retire()
