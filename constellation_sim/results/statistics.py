"""Paired differences, the rank test and the Pareto front."""

import math
from dataclasses import dataclass
from itertools import permutations

import numpy as np
from numpy.typing import ArrayLike, NDArray

from learning.seeds import stream

CONFIDENCE = 0.95
TIE_DECIMALS = 12
"""Scores that agree this far are equal: the order of adding up a mean moves its last digits."""

PERMUTATIONS = 10_000
"""The rank test is exact where the ranks have no more arrangements, and else draws this many."""


@dataclass(frozen=True)
class Difference:
    pairs: int
    mean: float
    low: float
    high: float
    p_value: float


@dataclass(frozen=True)
class RankTest:
    mean_ranks: NDArray[np.float64]
    """For each column. The highest score of a row has rank 1."""
    statistic: float
    p_value: float


def paired_difference(differences: ArrayLike) -> Difference:
    """Student's interval and two-sided test for the mean. Missing differences are left out."""
    from scipy.special import stdtr, stdtrit

    values = np.asarray(differences, float)
    values = values[~np.isnan(values)].round(TIE_DECIMALS)
    pairs, mean = len(values), float(values.mean()) if len(values) else math.nan
    if pairs < 2:
        return Difference(pairs, mean, math.nan, math.nan, math.nan)
    if np.allclose(values, mean, rtol=1e-9, atol=0):
        # Without any spread, as for a method's bytes, there is nothing to test.
        return Difference(pairs, mean, mean, mean, math.nan)
    error = float(values.std(ddof=1)) / math.sqrt(pairs)
    reach = float(stdtrit(pairs - 1, (1 + CONFIDENCE) / 2)) * error
    p_value = 2 * float(stdtr(pairs - 1, -abs(mean) / error))
    return Difference(pairs, mean, mean - reach, mean + reach, p_value)


def friedman(scores: ArrayLike) -> RankTest:
    """Friedman's test of whether the columns rank alike in every row, corrected for ties.

    The p-value comes from permuting each row: a study has too few rows for the chi-square law.
    """
    table = np.asarray(scores, float).round(TIE_DECIMALS)
    rows, columns = table.shape
    beside = table[:, None, :] - table[:, :, None]
    ranks = (beside > 0).sum(axis=2) + ((beside == 0).sum(axis=2) + 1) / 2
    centred = ranks - (columns + 1) / 2
    if not centred.any():
        return RankTest(ranks.mean(axis=0), 0.0, 1.0)
    spread = float((centred.sum(axis=0) ** 2).sum())
    # Reordering every row alike changes nothing, so the first stays as it is.
    exact = math.factorial(columns) ** (rows - 1) <= PERMUTATIONS
    sums = _every_sum(centred) if exact else _drawn_sums(centred)
    p_value = float(((sums**2).sum(axis=1) >= spread).mean())
    return RankTest(ranks.mean(axis=0), (columns - 1) * spread / (centred**2).sum(), p_value)


def _every_sum(ranks: NDArray[np.float64]) -> NDArray[np.float64]:
    sums = ranks[:1]
    for row in ranks[1:]:
        sums = (sums[:, None] + np.array(list(permutations(row)))).reshape(-1, len(row))
    return sums


def _drawn_sums(ranks: NDArray[np.float64]) -> NDArray[np.float64]:
    random = stream(0, "rank test")
    sums = np.zeros((PERMUTATIONS, ranks.shape[1]))
    for row in ranks:
        sums += random.permuted(np.tile(row, (PERMUTATIONS, 1)), axis=1)
    sums[0] = ranks.sum(axis=0)  # what was observed counts, so that p is never 0
    return sums


def pareto_front(costs: ArrayLike, scores: ArrayLike) -> NDArray[np.bool_]:
    """Which points no other beats: none is as cheap and as good, and better in one of the two."""
    cost, score = (np.asarray(each, float).round(TIE_DECIMALS)[:, None] for each in (costs, scores))
    beaten = (cost >= cost.T) & (score <= score.T) & ((cost > cost.T) | (score < score.T))
    return np.asarray(~beaten.any(axis=1))
