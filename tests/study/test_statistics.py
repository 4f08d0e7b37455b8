"""The statistics, against published worked examples, arithmetic and SciPy."""

import math

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

from constellation_sim.results.statistics import friedman, paired_difference, pareto_front

# Hours of sleep gained under one drug more than under another: Student, "The probable error of a
# mean" (1908). R's t.test on its `sleep` data gives the figures below.
SLEEP = [1.2, 2.4, 1.3, 1.3, 0.0, 1.0, 1.8, 0.8, 4.6, 1.4]


def test_students_sleep_data():
    found = paired_difference(SLEEP)
    assert (found.pairs, found.mean) == (10, pytest.approx(1.58))
    assert (found.low, found.high, found.p_value) == pytest.approx(
        (0.7001142, 2.4598858, 0.002833), abs=1e-6
    )


def test_two_pairs_have_the_wide_interval_of_one_degree_of_freedom():
    # The standard error is 1, and t with one degree of freedom is Cauchy's law.
    found = paired_difference([1, math.nan, 3])
    assert (found.pairs, found.high) == (2, pytest.approx(2 + math.tan(0.475 * math.pi)))


@pytest.mark.parametrize("differences", [[], [0.5], [0.1, 0.1, 0.1], [0, 0]])
def test_nothing_is_tested_without_spread(differences):
    assert math.isnan(paired_difference(differences).p_value)


@pytest.mark.parametrize(
    ("scores", "statistic", "p_value"),
    [
        # Of the 6^n arrangements of three columns, 6 agree in every row.
        ([[3, 2, 1]] * 3, 6.0, 6 / 6**3),
        # Rank sums 4, 9, 11. In 6 x 8 more, one of 4 rows swaps one of 2 neighbouring pairs.
        ([[3, 2, 1]] * 3 + [[3, 1, 2]], 6.5, 54 / 6**4),
        ([[1, 2], [2, 1]], 0.0, 1.0),
        ([[1, 1], [2, 2]], 0.0, 1.0),
    ],
)
def test_friedmans_exact_cases(scores, statistic, p_value):
    found = friedman(scores)
    assert (found.statistic, found.p_value) == pytest.approx((statistic, p_value))


def test_the_highest_score_ranks_first_and_ties_share():
    assert friedman([[0.9, 0.5, 0.5], [0.9, 0.7, 0.1]]).mean_ranks.tolist() == [1, 2.25, 2.75]


def test_drawn_permutations_of_two_columns_give_the_sign_test():
    exact = 2 * sum(math.comb(20, wins) for wins in range(6)) / 2**20
    three_errors = 3 * math.sqrt(exact / 10_000)
    found = friedman([[1, 0]] * 15 + [[0, 1]] * 5)
    assert found.p_value == pytest.approx(exact, abs=three_errors)


def test_a_table_with_more_arrangements_than_a_float_can_count():
    assert friedman([range(20)] * 20).p_value == pytest.approx(1e-4, rel=1e-3)


@given(st.lists(st.lists(st.integers(0, 3), min_size=4, max_size=4), min_size=2, max_size=6))
def test_the_statistic_with_ties_is_scipys(scores):
    assume(any(len(set(row)) > 1 for row in scores))
    expected = stats.friedmanchisquare(*np.transpose(scores)).statistic
    assert friedman(scores).statistic == pytest.approx(expected, abs=1e-9)


def test_the_front_keeps_equals_and_drops_the_beaten():
    front = pareto_front([0, 1, 1, 2, 3, 3], [0.4, 0.8, 0.8, 0.8, 0.9, 0.85])
    assert front.tolist() == [True, True, True, False, True, False]
