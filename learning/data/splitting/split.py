"""Split rows into test, reference, training and validation, and between clients, without leaks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from learning.data.cuts import cut, hold_out, run_lengths, run_starts
from learning.data.dataset import Ints
from learning.data.settings import SourceSettings
from learning.inputs.names import listed

DOMINANT_EVENT_SHARE = 0.9
"""A fault with this share of its rows in one event counts as having a single event."""
FEWEST_STRETCHES = 20
STRETCHES_FOR_A_PART = 8
SHORTEST_BLOCK_ROWS = 30


class Part(IntEnum):
    TRAIN = 0
    VALIDATION = 1
    REFERENCE = 2
    TEST = 3
    UNUSED = 4


def needed_parts(settings: SourceSettings, *, test: bool = True) -> list[Part]:
    """The parts, besides training, that must have every class."""
    return [Part.TEST] * test + [Part.REFERENCE] * (settings.reference_fraction > 0)


@dataclass
class Split:
    """Assigns each row a part and a client, one stratum at a time.

    A stratum is the rows of one class or, with episodes, of the episodes that one class marks.
    Its units stay whole wherever there are enough of them, and else it is cut into blocks of time.
    """

    settings: SourceSettings
    y: Ints
    unit: Ints
    has_events: bool
    """The units are runs of a fault and single normal rows, so neighbours are alike."""
    normal: int | None
    client: Ints
    part: NDArray[np.int8]
    blocked_for_test: set[int] = field(default_factory=set)
    """Strata with a unit in both the test rows and the other rows."""
    blocked_elsewhere: set[int] = field(default_factory=set)
    """Strata with a unit in several of the reference set, the clients and their validation."""

    def assign(
        self,
        stratum: int,
        rows: Ints,
        shares: NDArray[np.float64] | None,
        draw_test: bool,
        rng: np.random.Generator,
    ) -> None:
        """Place a stratum's rows. `shares` divides them, unless they already have their clients."""
        fractions = self.settings
        if draw_test:
            rows = self._set_aside(stratum, rows, Part.TEST, fractions.test_fraction, rng)
        share = fractions.reference_fraction / (1 - fractions.test_fraction)
        rows = self._set_aside(stratum, rows, Part.REFERENCE, share, rng)
        if not len(rows):
            return
        if shares is not None:
            # A share of less than half a row must not claim a whole event.
            shares = np.where(shares * len(rows) >= min(0.5, shares.max()), shares, 0)
            assigned = self._cut(stratum, rows, shares, self.blocked_elsewhere, rng)
            self.client[rows] = assigned
            rows = rows[np.argsort(assigned, kind="stable")]
        if fractions.validation_fraction:
            self.part[rows[self._validation(stratum, rows, rng)]] = Part.VALIDATION

    def cut_for_test(self, strata: Sequence[str]) -> list[str]:
        """The names of the strata with a unit in both the test rows and the other rows."""
        return list(dict.fromkeys(strata[index] for index in sorted(self.blocked_for_test)))

    def notes(self, strata: Sequence[str], unit: str) -> Iterator[str]:
        """Where units had to be broken, given the strata's names and the word for a unit."""
        tested = self.cut_for_test(strata)
        if tested:
            yield (
                f"A single {unit} gives all or nearly all rows of {listed(tested)}, so it was "
                f"split into blocks of time. The scores say nothing about a new {unit}."
            )
        others = dict.fromkeys(strata[index] for index in sorted(self.blocked_elsewhere))
        if shared := [name for name in others if name not in tested]:
            yield (
                f"There are too few {unit}s of {listed(shared)} to give whole ones to the "
                "reference set, each client and its validation, so these got blocks of time."
            )

    def _set_aside(
        self, stratum: int, rows: Ints, part: Part, share: float, rng: np.random.Generator
    ) -> Ints:
        if share == 0 or len(rows) < 2:
            return rows
        blocked = self.blocked_for_test if part == Part.TEST else self.blocked_elsewhere
        aside = self._cut(stratum, rows, np.array([1 - share, share]), blocked, rng) == 1
        self.part[rows[aside]] = part
        return np.compress(~aside, rows)

    def _cut(
        self,
        stratum: int,
        rows: Ints,
        shares: NDArray[np.float64],
        blocked: set[int],
        rng: np.random.Generator,
    ) -> Ints:
        parts = int(np.count_nonzero(shares))
        sizes = run_lengths(self.unit[rows])
        dominated = self.has_events and sizes.max() > DOMINANT_EVENT_SHARE * len(rows)
        if parts == 1 or sizes.max() == 1 or (len(sizes) >= parts and not dominated):
            stretches = self._stretches(stratum, rows, parts)
            return cut(self.unit[rows], self.client[rows], shares, stretches, rng)
        blocked.add(stratum)
        part = np.empty(len(rows), np.int64)
        for label in np.unique(self.y[rows]):
            own = self.y[rows] == label
            part[own] = cut(rows[own], self.client[rows[own]], shares, 1, rng)
        return part

    def _validation(self, stratum: int, rows: Ints, rng: np.random.Generator) -> NDArray[np.bool_]:
        """Which of these rows, grouped by client, their clients keep for validation."""
        validation = self.settings.validation_fraction
        share = validation / (validation + self.settings.train_fraction)
        client, unit = self.client[rows], self.unit[rows]
        first, counts = run_starts(client), run_lengths(client)
        lone = np.repeat((unit[first] == unit[first + counts - 1]) & (counts > 1), counts)
        held = np.zeros(len(rows), bool)
        if not lone.all():
            # A unit that was cut between clients is a unit of its own on each of them.
            own_unit = (unit + client * len(self.unit))[~lone]
            stretches = self._stretches(stratum, rows[: counts.max()], 2)
            held[~lone] = hold_out(own_unit, client[~lone], share, stretches, rng)
        if lone.any():
            self.blocked_elsewhere.add(stratum)
            for label in np.unique(self.y[rows[lone]]):
                own = lone & (self.y[rows] == label)
                held[own] = hold_out(rows[own], client[own], share, 1, rng)
        return held

    def _stretches(self, stratum: int, rows: Ints, parts: int) -> int:
        """In how many stretches each client's units are shuffled."""
        if not self.has_events:
            return len(rows)
        stretches = max(FEWEST_STRETCHES, STRETCHES_FOR_A_PART * parts)
        if stratum != self.normal:
            return stretches
        rows_a_client = len(rows) // len(run_starts(self.client[rows]))
        return max(1, min(stretches, rows_a_client // SHORTEST_BLOCK_ROWS))


def episodes(episode: Ints, client: Ints) -> Ints:
    """Number the episodes by client and first row. Two clients never share an episode."""
    _, code = np.unique(episode, return_inverse=True)
    _, first, unit = np.unique(client * len(code) + code, return_index=True, return_inverse=True)
    return np.argsort(np.lexsort((first, client[first])))[unit]


def episode_strata(unit: Ints, y: Ints, classes: int, normal: int | None) -> Ints:
    """For each row, the fault of its episode that has the fewest episodes, or else normal."""
    pair_unit, pair_class = np.divmod(np.unique(unit * classes + y), classes)
    spread = np.bincount(pair_class, minlength=classes)
    if normal is not None:
        spread[normal] = len(y) + 1
    by_rarity = np.argsort(spread, kind="stable")
    rarest = np.full(unit.max() + 1, classes)
    np.minimum.at(rarest, pair_unit, np.argsort(by_rarity)[pair_class])
    return np.asarray(by_rarity.take(rarest[unit]))
