"""Sketch's summaries, on synthetic rows whose true distribution is known."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import toeplitz
from scipy.signal import lfilter
from scipy.stats import multivariate_normal

from learning.messages import HEADER_BYTES, Codec, pack
from learning.methods.sketch.forms import Joint, Stationary
from learning.methods.sketch.levels import common_levels, levels_of
from learning.methods.sketch.summaries import Recipe, choose_recipe, draw, fit, least_bytes, merge
from learning.rows import Rows

AMPLE_BYTES = 50_000


def normal(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape)


def autoregressive(seed, rows, window, pole):
    """Windows of x[t] = pole x[t-1] + noise, whose lag k is pole^k / (1 - pole^2)."""
    return lfilter([1], [1, -pole], normal(seed, rows, window + 200))[:, 200:]


def summary_of(x, most_bytes=AMPLE_BYTES, min_rows=10):
    recipe = choose_recipe(x[::2], x[1::2], most_bytes, min_rows).function()
    return fit(0, x, recipe, levels_of(x, min_rows)).function()


def drawn(summary, count=20_000):
    nothing = Rows(torch.zeros(0, summary.form.width), torch.zeros(0, dtype=torch.long))
    return draw([summary], nothing, {0: count}, np.random.default_rng(0)).function().x.numpy()


def test_samples_have_the_mean_and_covariance_of_the_source():
    mixing = np.array([[1, 0, 0], [2, 0.1, 0], [0, -1, 0.5]])
    x = drawn(summary_of(normal(0, 4000, 3) @ mixing.T + [5, -2, 0]))
    assert x.mean(0) == pytest.approx([5, -2, 0], abs=0.1)
    assert np.cov(x.T) == pytest.approx(mixing @ mixing.T, abs=0.2)


def test_two_modes_stay_apart_and_keep_their_shares():
    x = normal(0, 400, 2) * 0.1
    x[:100] += 4
    first = drawn(summary_of(x))[:, 0]
    assert (first > 3).mean() == pytest.approx(0.25, abs=0.02)
    assert not ((first > 1) & (first < 3)).any()


def test_constant_and_discrete_channels_come_back_as_they_were():
    x = normal(0, 600, 3) * 0.1
    x[:, 0], x[:, 1] = 0.75, np.arange(600) // 2 % 3 - 1
    back = drawn(summary_of(x))
    assert back[:, 0] == pytest.approx(0.75, abs=0.01)
    for level in (-1, 0, 1):
        assert (abs(back[:, 1] - level) < 0.01).mean() == pytest.approx(1 / 3, abs=0.02)


def test_one_component_draws_counts_as_whole_numbers_from_zero_up():
    x = normal(0, 400, 2)
    x[:, 0] = np.random.default_rng(0).poisson(1, 400)
    summary = fit(0, x, Recipe(Joint(2, warped=False), 0.1, 70, 100), levels_of(x, 100)).function()
    counts, continuous = drawn(summary).T
    assert set(counts) <= set(range(8))
    # A Gaussian of mean 1 and variance 1 is below 0.5 with probability 0.31.
    assert (counts == 0).mean() == pytest.approx(0.31, abs=0.04)
    assert len(set(continuous)) > 19_000


def test_one_component_draws_a_flag_as_zero_or_one():
    x = np.arange(400.0)[:, None] % 2
    summary = fit(0, x, Recipe(Joint(1, warped=False), 0.1, 70, 400), levels_of(x, 100)).function()
    assert set(drawn(summary).ravel()) == {0, 1}


@given(st.floats(-20, 20), st.integers(1, 9), st.sampled_from([(0,), (0, 1), (0, 1, 2)]))
@settings(max_examples=200, derandomize=True)
def test_levels_show_nothing_of_a_value_that_only_a_few_rows_have(rare, rows, common):
    x = np.array([*common * 20, *[rare] * rows], float)[:, None]
    shown = np.abs(np.ravel(levels_of(x, min_rows=10) or ()))
    assert all(np.isclose(value, [*common, np.inf], atol=0.05).any() for value in shown)


def flagged_levels(values):
    """A second channel is discrete in every source."""
    return levels_of(np.array([[value, flag] for value in values for flag in (0.0, 1)] * 5), 5)


@pytest.mark.parametrize(
    ("other", "rounded"),
    [
        ([0, 1], [0, 1, 2]),
        ([4, 4], [0, 2, 2]),
        ([-2, 2], [-2, 2, 2]),
        ([1, 3], None),
        ([0, 5], None),
        ([0, 1, 2.5], None),
    ],
)
def test_merged_levels_are_kept_only_where_they_hold_those_of_every_source(other, rounded):
    parts = [flagged_levels([0, 2]), flagged_levels(other)]
    x = np.array([[-1.9, 0], [1.2, 0], [2.8, 0]])
    assert common_levels(parts).rounded(x)[:, 0].tolist() == (rounded or x[:, 0].tolist())


def test_a_flag_stays_a_flag_when_merged_with_a_client_on_which_it_never_fired():
    fired, quiet = normal(0, 200, 2), normal(1, 200, 2)
    fired[:, 0], quiet[:, 0] = np.arange(200) // 2 % 2, 0
    parts = [summary_of(fired), summary_of(quiet)]
    merged = merge(parts, parts[0].form, 70).function()
    assert len(merged.counts) == 1
    assert set(drawn(merged)[:, 0]) == {0, 1}


@pytest.mark.parametrize(
    ("means", "deviations"), [(0, np.geomspace(0.01, 1, 32)), (normal(1, 32), 0.2)]
)
def test_a_table_whose_held_out_rows_have_moved_is_not_taken_for_a_signal(means, deviations):
    x = means + normal(0, 160, 32) * deviations
    recipe = choose_recipe(x[:130], x[130:] + 0.5, AMPLE_BYTES, 10).function()
    assert isinstance(recipe.form, Joint)


def test_heavy_tails_are_warped_so_that_one_component_keeps_their_quartiles():
    x = np.random.default_rng(0).standard_cauchy((2000, 4)).clip(-1000, 1000)
    summary = summary_of(x, min_rows=1000)
    assert summary.form == Joint(4, warped=True)
    # A Cauchy's quartiles are at 1. A Gaussian of these rows' variance would put them above 15.
    assert np.median(abs(drawn(summary))) == pytest.approx(1, abs=0.4)


@pytest.mark.parametrize("poles", [(0.8,), (0.8, -0.6)])
def test_windows_of_signals_are_recognised_and_keep_their_lags(poles):
    x = np.hstack([autoregressive(seed, 200, 64, pole) for seed, pole in enumerate(poles)])
    summary = summary_of(x, min_rows=100)
    assert summary.form == Stationary(x.shape[1], len(poles))
    for back, pole in zip(np.hsplit(drawn(summary), len(poles)), poles, strict=True):
        for start in (0, 30, 60):
            lags = np.cov(back[:, start : start + 4].T)[0]
            assert lags == pytest.approx(pole ** np.arange(4) / (1 - pole**2), abs=0.2)


def test_a_wide_table_is_not_taken_for_a_signal():
    assert isinstance(summary_of(normal(0, 30, 64) + 2 * normal(1, 64)).form, Joint)


def test_the_density_of_a_process_is_that_of_its_full_covariance():
    form, x = Stationary(80, 1), normal(0, 5, 80)
    gaussian = form.decode(np.array([0.5, 2, 0.6, *[0] * 31]))
    exact = multivariate_normal(np.full(80, 0.5), 4 * toeplitz(0.6 ** np.arange(80))).logpdf(x)
    assert form.log_density(gaussian, x) - 40 * np.log(2 * np.pi) == pytest.approx(exact, abs=1e-3)


def test_a_tight_budget_keeps_the_strongest_direction_and_every_variance():
    x = normal(0, 2000, 1) + 0.5 * normal(1, 2000, 20)
    summary = summary_of(x, least_bytes(20) + 2 * 20)
    assert summary.form == Joint(20, warped=False, rank=1)
    assert np.cov(drawn(summary).T) == pytest.approx(1 + 0.25 * np.eye(20), abs=0.15)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    width=st.sampled_from([1, 2, 7, 32]),
    min_rows=st.integers(5, 20),
    further_rows=st.integers(0, 80),
    spare_bytes=st.integers(0, 3000),
    kind=st.sampled_from(["normal", "constant", "binary", "extreme", "tone"]),
)
def test_any_rows_give_a_finite_summary_within_its_bytes_and_above_its_rows(
    width, min_rows, further_rows, spare_bytes, kind
):
    x = normal(further_rows, min_rows + further_rows, width)
    x = {
        "normal": x,
        "constant": np.full_like(x, 1000),
        "binary": 1000 * np.sign(x),
        "extreme": (x**9).clip(-1000, 1000),
        "tone": 1000 * np.sin(np.arange(width) + 9 * x[:, :1]),
    }[kind]
    most_bytes = least_bytes(width) + spare_bytes
    summary = summary_of(x, most_bytes, min_rows)
    merged = merge([summary, summary], summary.form, most_bytes).function()
    for copies, each in enumerate([summary, merged], 1):
        assert pack(each, Codec(), {}).size_bytes - HEADER_BYTES <= most_bytes
        assert each.counts.min() >= min_rows
        assert each.counts.sum() == copies * len(x)
        assert np.isfinite(drawn(each, 50)).all()


def test_a_lone_outlier_gets_no_component_of_its_own():
    x = normal(0, 100, 3)
    x[0] = 500
    summary = summary_of(x)
    assert np.linalg.norm(drawn(summary, 2000) - 500, axis=1).min() > 1


def test_merging_pools_like_with_like_and_keeps_the_moments():
    form, centres, rows = Joint(2, warped=False), [-9, 9, -7, 11], [100, 200, 300, 200]
    clouds = [normal(n, count, 2) + centres[n] for n, count in enumerate(rows)]
    parts = [fit(0, x, Recipe(form, 0, AMPLE_BYTES, len(x))).function() for x in clouds]
    merged = merge(parts, form, 32 + 2 * (4 + 2 * 5)).function()
    assert merged.counts.tolist() == [400, 400]
    for number, first in zip(merged.values[:, 0].argsort(), (0, 1), strict=True):
        x, gaussian = np.vstack(clouds[first::2]), merged.gaussian(number)
        assert gaussian.mean[0] == pytest.approx(x.mean(0), abs=0.01)
        assert gaussian.covariance[0] == pytest.approx(np.cov(x.T, bias=True), abs=0.02)


def test_real_rows_are_drawn_in_proportion_and_a_class_without_a_summary_is_all_real():
    real = Rows(torch.full((101, 2), 50.0), torch.tensor([0] * 100 + [3]), raw=True)
    summary = summary_of(normal(0, 300, 2))
    rows = draw([summary], real, {0: 8000, 3: 10}, np.random.default_rng(0)).function()
    assert rows.y.bincount().tolist() == [8000, 0, 0, 10]
    assert (rows.of_classes([0]).x == 50).float().mean() == pytest.approx(100 / 400, abs=0.02)
    assert (rows.of_classes([3]).x == 50).all()
