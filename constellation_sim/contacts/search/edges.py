"""Find where margins cross zero within a step, for many pairs at once."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from constellation_sim.contacts.search.tracks import Paths
from constellation_sim.orbits.arrays import Flags, Floats, Ints

# These four are shares of a step.
EDGE_TOLERANCE = 2e-5
ALLOWED_SHIFT = 1.5e-4
"""An edge that interpolation might move by more than this, 0.018 s, is in doubt."""
TURN_TOLERANCE = 1e-3
NUDGE = 1e-3

MAX_ITERATIONS = 60


class Curves(Protocol):
    """Many functions of a share of a step."""

    def at(self, share: Floats | float) -> Floats: ...

    def take(self, which: Ints) -> "Curves": ...


@dataclass(frozen=True)
class Margins:
    margin_km: Callable[[Floats, Floats], Floats]
    a: Paths
    b: Paths

    def at(self, share: Floats | float) -> Floats:
        return self.margin_km(self.a.at(share), self.b.at(share))

    def take(self, which: Ints) -> "Margins":
        return Margins(self.margin_km, self.a.take(which), self.b.take(which))


@dataclass(frozen=True)
class _Slopes:
    curves: Curves

    def at(self, share: Floats | float) -> Floats:
        return self.curves.at(share + NUDGE) - self.curves.at(share)

    def take(self, which: Ints) -> "_Slopes":
        return _Slopes(self.curves.take(which))


@dataclass(frozen=True)
class Edges:
    """Each step starts open or not, and changes at `first` and at `second`; 1 is no change."""

    starts_open: Flags
    first: Floats
    second: Floats
    doubtful: Flags
    """Where a small error in the positions would matter, or positions were missing."""


def find_edges(margins: Margins) -> Edges:
    """A step is so much shorter than an orbit that a margin turns at most once in it."""
    start_km, end_km = margins.at(0.0), margins.at(1.0)
    known = np.isfinite(start_km + end_km)
    starts_open = known & (start_km > 0)
    edges = Edges(starts_open, np.ones(len(known)), np.ones(len(known)), ~known)

    error_km = np.zeros(len(known)) + margins.a.error_km() + margins.b.error_km()

    changes = starts_open != (end_km > 0)
    once = np.flatnonzero(known & changes)
    edges.first[once] = _roots(margins.take(once), 0.0, 1.0, start_km[once], end_km[once])
    edges.doubtful[once] = np.abs(end_km - start_km)[once] * ALLOWED_SHIFT < error_km[once]

    same = np.flatnonzero(known & ~changes)
    turning, turn = _turns_towards_zero(margins.take(same), start_km[same], end_km[same])
    turning = same[turning]
    if not turning.size:
        return edges
    turn_km = margins.take(turning).at(turn)
    edges.doubtful[turning] = np.abs(turn_km) < 2 * error_km[turning]

    crosses = np.isfinite(turn_km) & (starts_open[turning] != (turn_km > 0))
    twice, turn, turn_km = turning[crosses], turn[crosses], turn_km[crosses]
    curves = margins.take(twice)
    edges.first[twice] = _roots(curves, 0.0, turn, start_km[twice], turn_km)
    edges.second[twice] = _roots(curves, turn, 1.0, turn_km, end_km[twice])
    # A parabola meets zero at four times its height over its width.
    width = edges.second[twice] - edges.first[twice]
    edges.doubtful[twice] |= 4 * np.abs(turn_km) * ALLOWED_SHIFT < error_km[twice] * width
    return edges


def _turns_towards_zero(curves: Curves, start: Floats, end: Floats) -> tuple[Ints, Floats]:
    """The curves that peak while negative at both ends, or dip while positive, and where."""
    first_slope, last_slope = curves.at(NUDGE) - start, end - curves.at(1 - NUDGE)
    towards = np.where(start > 0, -1, 1)
    which = np.flatnonzero((towards * first_slope > 0) & (towards * last_slope < 0))
    slopes = _Slopes(curves.take(which))
    turn = _roots(slopes, 0.0, 1 - NUDGE, first_slope[which], last_slope[which], TURN_TOLERANCE)
    return which, turn + NUDGE / 2


def _roots(
    curves: Curves,
    low: Floats | float,
    high: Floats | float,
    at_low: Floats,
    at_high: Floats,
    tolerance: float = EDGE_TOLERANCE,
) -> Floats:
    """The zero of each curve in its bracket, by Anderson and Bjorck's false position.

    Each curve stops by its own progress alone, so its root is the same in any company.
    """
    roots = np.empty(len(at_low))
    rows, unsolved = np.arange(len(roots)), np.ones(len(roots), dtype=bool)
    kept, latest = np.full(len(roots), low), np.full(len(roots), high)
    at_kept, at_latest = at_low, at_high
    guess = latest - at_latest * (latest - kept) / (at_latest - at_kept)
    for _ in range(MAX_ITERATIONS):
        if not rows.size:
            break
        at_guess = curves.at(guess)
        with np.errstate(divide="ignore", invalid="ignore"):
            left = at_guess / at_latest
            crossed = (at_guess > 0) != (at_latest > 0)
            kept = np.where(crossed, latest, kept)
            at_kept = np.where(crossed, at_latest, at_kept * np.where(left < 1, 1 - left, 0.5))
            move = at_guess * (kept - guess) / (at_guess - at_kept)
        unsolved &= np.isfinite(move)
        latest, at_latest, guess = guess, at_guess, np.where(unsolved, guess + move, guess)
        # A short move proves nothing while the curve has not come closer to zero.
        unsolved &= (np.abs(move) > tolerance) | (np.abs(left) > 0.5)
        unsolved &= np.abs(kept - latest) > tolerance
        if 2 * np.count_nonzero(unsolved) < len(rows):
            roots[rows] = guess
            on = np.flatnonzero(unsolved)
            curves, rows, unsolved, guess = curves.take(on), rows[on], unsolved[on], guess[on]
            kept, latest, at_kept, at_latest = kept[on], latest[on], at_kept[on], at_latest[on]
    roots[rows] = guess
    return roots
