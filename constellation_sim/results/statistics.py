"""Paired differences, the rank test and the Pareto front."""

import math
from dataclasses import dataclass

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
    """Student's interval and two-sided test for the mean. Only finite differences count."""
    from scipy.stats import ttest_1samp

    values = np.asarray(differences, float)
    values = values[np.isfinite(values)].round(TIE_DECIMALS)
    pairs, mean = len(values), float(values.mean()) if len(values) else math.nan
    if pairs < 2:
        return Difference(pairs, mean, math.nan, math.nan, math.nan)
    if np.allclose(values, mean, rtol=1e-9, atol=0):
        # Without any spread, as for a method's bytes, there is nothing to test.
        return Difference(pairs, mean, mean, mean, math.nan)
    test = ttest_1samp(values, 0)
    low, high = test.confidence_interval(CONFIDENCE)
    return Difference(pairs, mean, float(low), float(high), float(test.pvalue))


def friedman(scores: ArrayLike) -> RankTest:
    """Friedman's test of whether the columns rank alike in every row, corrected for ties.

    The p-value comes from permuting each row: a study has too few rows for the chi-square law.
    """
    from scipy.stats import permutation_test, rankdata

    ranks = rankdata(-np.asarray(scores, float).round(TIE_DECIMALS), axis=1)
    centred = ranks - ranks.mean()
    if not centred.any():
        return RankTest(ranks.mean(axis=0), 0.0, 1.0)
    scale = (ranks.shape[1] - 1) / (centred**2).sum()
    # Reordering every row alike changes nothing, so the first stays as it is.
    with np.errstate(over="ignore"):  # in counting the arrangements
        test = permutation_test(
            tuple(centred[1:]),
            lambda *rows, axis: scale * ((centred[0] + sum(rows)) ** 2).sum(axis),
            permutation_type="pairings",
            n_resamples=PERMUTATIONS,
            batch=PERMUTATIONS // 10,
            alternative="greater",
            rng=stream(0, "rank test"),
        )
    return RankTest(ranks.mean(axis=0), float(test.statistic), float(test.pvalue))


def pareto_front(costs: ArrayLike, scores: ArrayLike) -> NDArray[np.bool_]:
    """Which points no other beats: none is as cheap and as good, and better in one of the two."""
    cost, score = (np.asarray(each, float).round(TIE_DECIMALS)[:, None] for each in (costs, scores))
    beaten = (cost >= cost.T) & (score <= score.T) & ((cost > cost.T) | (score < score.T))
    return np.asarray(~beaten.any(axis=1))
