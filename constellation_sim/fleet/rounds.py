"""The log of rounds. Round n lasts from when the first node begins it until the last ends it."""

from collections import Counter

import simpy

from constellation_sim.fleet.journal import Journal, Round
from constellation_sim.fleet.observer import Observer


class Rounds:
    def __init__(self, env: simpy.Environment, journal: Journal, observer: Observer) -> None:
        self._env, self._log, self._observer = env, journal.rounds, observer
        self._inside: Counter[int] = Counter()
        self._nodes: set[int] = set()
        self._scored = 0

    def enter(self, node: int, number: int, phase: str, start_s: float) -> None:
        """`start_s` is now, or when the round is due."""
        if number > len(self._log):
            self._log.append(Round(number, phase, start_s, start_s))
        self._nodes.add(node)
        self._inside[number] += 1
        self._observer.in_round = True

    def leave(self, number: int) -> None:
        if number not in self._inside:
            return  # the run ended before it was due
        self._log[number - 1].end_s = max(self._env.now, self._log[number - 1].start_s)
        self._inside -= {number: 1}
        if number not in self._inside and number > self._scored:
            self._scored = number
            self._observer.end_round(number)
        self._observer.in_round = bool(self._inside)

    def is_open(self, number: int) -> bool:
        return number in self._inside

    def cut(self) -> None:
        """The run is over. Rounds that some node has yet to end last until now."""
        for record in self._log[min(self._inside, default=len(self._log) + 1) - 1 :]:
            record.end_s = self._env.now
        while self._log and self._log[-1].start_s > self._env.now:
            self._inside.pop(self._log.pop().round, None)

    def strike_if_void(self) -> bool:
        """Take back a lone node's last round, if it only found its clients out of reach."""
        if void := len(self._nodes) == 1 and self._log[-1].is_void:
            self._scored = self._log.pop().round - 1
        return void
