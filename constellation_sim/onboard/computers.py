"""Computing, as work that an outage or a low battery pauses and a failure ends."""

from collections import defaultdict
from dataclasses import dataclass

import simpy

from constellation_sim.events.availability import Availability, Downtime
from constellation_sim.events.timers import Timer, Timers, cancel
from constellation_sim.onboard.power import Batteries


@dataclass(slots=True, eq=False)
class Computation:
    node: int
    round: int
    kind: str
    left_s: float
    event: simpy.Event
    start_s: float = 0.0
    timer: Timer | None = None
    """Set for the job's end while it runs."""


class Computers:
    def __init__(self, timers: Timers, availability: Availability, batteries: Batteries) -> None:
        self._timers, self._availability, self._batteries = timers, availability, batteries
        self._jobs: defaultdict[int, list[Computation]] = defaultdict(list)
        self.log: list[tuple[int, int, str, float, float]] = []
        """Node, round, kind, start and end of each unbroken stretch."""
        availability.listeners.append(self._availability_changed)

    @property
    def jobs(self) -> list[Computation]:
        return [job for jobs in self._jobs.values() for job in jobs]

    def start(
        self, node: int, round: int, kind: str, duration_s: float, event: simpy.Event
    ) -> None:
        job = Computation(node, round, kind, duration_s, event)
        self._jobs[node].append(job)
        self._follow_availability(job)

    def stop(self) -> None:
        """End the books of every running job, at the end of a run."""
        for job in self.jobs:
            self._pause(job)
        self._jobs.clear()

    def _availability_changed(self, downtime: Downtime) -> None:
        link, node = downtime.target
        if link is None and node is not None:
            for job in list(self._jobs[node]):
                self._follow_availability(job)

    def _follow_availability(self, job: Computation) -> None:
        now = self._timers.now
        if job.timer is not None and job.timer[0] <= now:
            return  # it ends in this very instant, which an outage does not undo
        if self._availability.has_failed(job.node):
            self._finish(job, False)
        elif self._availability.is_down(job.node):
            self._pause(job)
        elif job.timer is None:
            job.start_s, job.timer = now, self._timers.at(now + job.left_s, self._finish, job, True)
            self._batteries.compute(job.node, 1)

    def _pause(self, job: Computation) -> None:
        if job.timer is None:
            return
        now = self._timers.now
        cancel(job.timer)
        job.left_s, job.timer = job.timer[0] - now, None
        if now > job.start_s or not job.left_s:
            self.log.append((job.node, job.round, job.kind, job.start_s, now))
        self._batteries.compute(job.node, -1)

    def _finish(self, job: Computation, done: bool) -> None:
        self._pause(job)
        self._jobs[job.node].remove(job)
        self._timers.fulfil(job.event, done)
