"""The network's timers, which can be cancelled and which set SimPy alarms only while work is open.

Outages and batteries change for ever, so as SimPy processes they would hide a stalled method.
Here they wait in a heap while nothing depends on them, and catch up at the next call.
Timers of one instant run in the order they were set, and `settle` runs after them all.
"""

import heapq
import itertools
import math
from collections.abc import Callable
from typing import Any

import simpy

Timer = list[Any]
"""Time, serial number, action (None once cancelled) and its arguments."""


def cancel(timer: Timer | None) -> None:
    if timer is not None:
        timer[2] = None


class Timers:
    def __init__(self, env: simpy.Environment, horizon_s: float) -> None:
        self.env = env
        self.horizon_s = horizon_s
        self.now = float(env.now)
        self.settle: Callable[[], None] = lambda: None
        self._heap: list[Timer] = []
        self._serials = itertools.count()
        self._open = 0
        self._alarms: list[tuple[float, simpy.Event]] = []  # the earliest is last

    def at(self, time_s: float, action: Callable[..., None], *arguments: object) -> Timer:
        timer = [time_s, next(self._serials), action, arguments]
        heapq.heappush(self._heap, timer)
        return timer

    def promise(self, action: Callable[[simpy.Event], None]) -> simpy.Event:
        """An event for a caller. `action` starts the work that will `fulfil` it."""
        self.catch_up()
        event = self.env.event()
        self._open += 1
        action(event)
        self.at(self.now, self.settle)  # after whatever else the caller starts in this instant
        self._arm()
        return event

    def fulfil(self, event: simpy.Event, value: bool) -> None:
        self._open -= 1
        event.succeed(value)

    def catch_up(self) -> None:
        """Run what has come due since the network last had open work."""
        if self.now < self.env.now or not self._open:
            self._run_through(float(self.env.now))
            self._arm()

    def _run_through(self, time_s: float) -> None:
        heap = self._heap
        while heap and heap[0][0] <= time_s:
            self.now = now = heap[0][0]
            while heap and heap[0][0] <= now:
                _, _, action, arguments = heapq.heappop(heap)
                if action is not None:
                    action(*arguments)
            self.settle()
        self.now = time_s

    def _ring(self, _: simpy.Event) -> None:
        self._alarms.pop()
        self._run_through(float(self.env.now))
        self._arm()

    def _arm(self) -> None:
        if not self._open:
            self._withdraw_alarms()
            return
        heap, now = self._heap, self.env.now
        while heap and heap[0][2] is None:
            heapq.heappop(heap)
        # Work that waits for nothing foreseen is not a stall: it lasts until the horizon.
        due_s = heap[0][0] if heap else self.horizon_s
        if due_s == math.inf or (not heap and due_s <= now):
            return
        delay_s = due_s - now
        while now + delay_s < due_s:
            delay_s = math.nextafter(delay_s, math.inf)
        if not self._alarms or now + delay_s < self._alarms[-1][0]:
            alarm = self.env.timeout(delay_s)
            alarm.callbacks.append(self._ring)
            self._alarms.append((now + delay_s, alarm))

    def _withdraw_alarms(self) -> None:
        """SimPy cannot cancel a timeout, so these still come due, but then do nothing."""
        for _, alarm in self._alarms:
            alarm.callbacks.clear()
        self._alarms.clear()
