"""Summaries keep what their rows show, and the model scores rows by their true density."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter
from scipy.stats import multivariate_t

from learning import Form, Rows, Summary, density_model
from learning.densities.forms import decode
from learning.training.inference import infer


def normal(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape)


def names(signals, window):
    return tuple(f"s{signal}[{n}]" for signal in range(signals) for n in range(window))


def summary_of(x, components=1, min_rows=10, label=0, channels=()):
    rows = Rows(torch.tensor(x, dtype=torch.float32), torch.full((len(x),), label))
    return Summary.fit(rows, Form.of(x.shape[1], channels), components, min_rows).function()


def output(summaries, x, classes=2, shrinkage=0.6):
    weights = density_model(summaries, classes, (), shrinkage).function()
    return infer(weights, torch.tensor(x, dtype=torch.float32))


@pytest.mark.parametrize(
    ("arguments", "form"),
    [
        ((52,), (52, 1, 52, False)),
        ((1000,), (1000, 7, 143, False)),
        ((52, (), 1000), (52, 2, 26, False)),
        ((52, (), 0), (52, 52, 1, False)),
        ((128, names(2, 64)), (128, 2, 33, True)),
        ((8, names(1, 8)), (8, 1, 8, False)),
        ((64, names(1, 64)[::-1]), (64, 1, 64, False)),
    ],
)
def test_the_form_follows_from_the_names_and_the_room(arguments, form):
    assert Form.of(*arguments) == form


def test_merging_keeps_the_mean_and_covariance_of_all_the_rows():
    warped = np.concatenate([normal(0, 300, 3) @ normal(1, 3, 3), 2 + normal(2, 100, 3)])
    parts = [summary_of(np.sinh(own), 8) for own in np.split(warped, [300])]
    merged = Summary.merge(parts, 2).function()
    assert (len(merged.counts), merged.rows) == (2, 400)
    assert merged.moments.mean[0, 0] == pytest.approx(warped.mean(0), abs=0.005)
    assert merged.moments.covariance[0, 0] == pytest.approx(np.cov(warped.T, bias=True), abs=0.01)


def test_two_modes_are_found_among_channels_of_wider_noise():
    x = 2 * normal(0, 400, 8)
    x[:, 5] = np.where(np.arange(400) < 100, 0.3, -0.1) + 0.02 * normal(1, 400)
    assert sorted(summary_of(x, 2).counts) == [100, 300]


def test_a_tables_logits_are_students_density_of_the_warped_rows():
    summary, x = summary_of(normal(0, 50_000, 3) @ normal(1, 3, 3)), normal(2, 5, 3)
    mean, covariance = (part[0, 0] for part in decode(summary.form, summary.values))
    expected = multivariate_t(mean, covariance, df=30).logpdf(np.arcsinh(x))
    logits = output([summary], x, shrinkage=0).logits.numpy()
    assert np.diff(logits[:, 0]) == pytest.approx(np.diff(expected), rel=0.01)
    assert (logits.argmax(1) == 0).all()


def test_a_windows_distance_is_that_under_its_processes_full_covariances():
    poles, lags = (0.8, -0.5), np.abs(np.subtract.outer(np.arange(40), np.arange(40)))
    signals = [lfilter([1], [1, -p], normal(n, 3000, 80))[:, 40:] for n, p in enumerate(poles)]
    x = np.hstack(signals)
    expected = sum(
        (own[:5] @ np.linalg.inv(pole**lags / (1 - pole**2)) * own[:5]).sum(1)
        for pole, own in zip(poles, signals, strict=True)
    )
    distances = output([summary_of(x, channels=names(2, 40))], x[:5]).features[:, 0]
    assert distances.numpy() == pytest.approx(expected, rel=0.02)


def test_a_fault_seen_in_a_few_rows_borrows_the_other_classes_spread():
    common = summary_of(0.2 * normal(0, 1000, 20))
    rare = summary_of(0.5 + 0.2 * normal(1, 10, 20), label=1)
    distances, logits = output([common, rare], 0.5 + 0.2 * normal(2, 200, 20))
    assert (logits.argmax(1) == 1).all()
    assert distances[:, 1].median() < 3 * 20


def test_flipping_every_sign_makes_a_summary_invalid_and_flipping_its_means_does_not():
    summary = summary_of(1 + normal(0, 50, 3))
    assert not Summary(0, summary.form, summary.counts, -summary.values).valid
    careful = summary.sign_flipped(1)
    assert careful.valid
    assert careful.moments.mean == pytest.approx(-summary.moments.mean)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.integers(1, 80),
    st.sampled_from([(), names(1, 32)]),
    st.sampled_from([0, 1e-4, 1, 1000]),
    st.sampled_from([np.sign, np.positive, lambda x: np.sin(x[:, :1] + np.arange(32))]),
)
def test_any_rows_give_finite_logits_and_no_component_under_min_rows(rows, channels, scale, shape):
    x = (scale * shape(normal(rows, rows, 32))).clip(-1000, 1000)
    summary = summary_of(x, 4, channels=channels)
    assert summary.valid
    assert summary.rows == rows
    assert summary.counts.min() >= min(rows, 10)
    assert output([Summary.merge([summary] * 2, 2).function()], x).logits.isfinite().all()
