"""Guessing is called chance, however few or uneven the test rows, and skill is not."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from learning.scoring.chance import best_by_guessing, chance_caveats


def caveats(counts, who="server", copies=1):
    counts = np.array(counts)
    labels = np.arange(len(counts)).repeat(counts.sum(1))
    dataset = SimpleNamespace(platforms={"bus": SimpleNamespace(test=SimpleNamespace(y=labels))})
    return chance_caveats(dataset, {who: copies * counts.astype(float)})


@pytest.mark.parametrize(("classes", "rows"), [(2, 10), (2, 500), (10, 30)])
def test_equal_classes_give_the_binomial_quantile(classes, rows):
    total = classes * rows
    found = best_by_guessing(np.full(classes, rows), np.ones(classes))
    assert found * total == pytest.approx(binom.ppf(0.99, total, 1 / classes), abs=1.001)


@pytest.mark.parametrize(
    ("rows", "shares"), [([300, 3], [0.9, 0.1]), ([40, 9, 9], [0.2, 0.4, 0.4])]
)
def test_about_one_guesser_in_a_hundred_passes(rows, shares):
    random = np.random.default_rng(0)
    passed = sum(not caveats(random.multinomial(rows, shares)) for _ in range(200))
    assert passed <= binom.ppf(0.999, 200, 0.01)


@given(st.lists(st.integers(10, 5000), min_size=2, max_size=6), st.data())
def test_one_answer_for_all_is_chance_and_a_perfect_model_is_not(rows, data):
    constant = np.zeros((len(rows), len(rows)), int)
    constant[:, data.draw(st.integers(0, len(rows) - 1))] = rows
    assert [caveat.kind for caveat in caveats(constant)] == ["chance"]
    assert caveats(np.diag(rows)) == []


def test_the_same_score_counts_on_many_rows_but_not_on_few_that_many_clients_share():
    counts = np.array([[6, 4], [4, 6]])
    assert "60.0%" in caveats(counts)[0].text
    assert caveats(50 * counts) == []
    assert "these 20 test rows" in caveats(counts, "clients", copies=50)[0].text


def test_one_class_alone_shows_nothing():
    assert "only one class" in caveats([[50, 0], [0, 0]])[0].text
