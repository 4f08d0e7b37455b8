"""The median and the trimmed mean, alone and in each method that averages weights."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import trim_mean

from learning import Change, SettingError, Training, aggregated
from learning.pending import Backlog
from tests.fleet.bench import clusters, simulate

MEDIAN, TRIMMED = Training(aggregation="median"), Training(aggregation="trimmed_mean")


def changes(*values):
    return [Change(torch.tensor([float(value)])) for value in values]


@given(st.integers(1, 12), st.integers(0, 99))
def test_they_equal_those_of_numpy_and_scipy(count, seed):
    values = np.random.default_rng(seed).normal(size=(5 * count, 3)).astype(np.float32)
    uploads = [Change(torch.from_numpy(row)) for row in values]
    median = aggregated(uploads[:count], range(1, count + 1), MEDIAN).values
    np.testing.assert_allclose(median, np.median(values[:count], 0), atol=1e-6)
    trimmed = aggregated(uploads, None, TRIMMED).values
    np.testing.assert_allclose(trimmed, trim_mean(values, 0.2), atol=1e-6)


def test_few_uploads_are_trimmed_too_and_those_without_rows_do_not_count():
    assert aggregated(changes(1, 3, "nan", -99), None, TRIMMED).values == 2
    assert aggregated(changes(1, 3), None, TRIMMED).values == 2
    assert aggregated(changes(0, 0, 7), [0, 0, 5], MEDIAN).values == 7


def test_pending_uploads_stay_pending():
    backlog = Backlog(lambda jobs: [torch.tensor([job]) for job in jobs])
    uploads = [Change(backlog.add_job(value, []), 1) for value in (1.0, 9.0, 2.0)]
    median = aggregated(uploads, None, MEDIAN)
    assert backlog.jobs == 3
    assert median.values == 2


@pytest.mark.parametrize(
    "method",
    [
        "fedavg",
        "fedadam",
        "scaffold",
        "fedbn",
        "wafedl",
        "feddf",
        "fedkd",
        "fedgpd",
        "fedbuff",
        "fedsat",
        "fedadv_id",
        "hierfavg",
    ],
)
def test_a_method_that_averages_weights_uses_the_scenarios_rule(method):
    options = {"distillation_steps": 1} if method == "feddf" else {}
    scene = {"dataset": clusters(count=6), "groups": {"sat": {"count": 6}}, "rounds": 1}
    mean, median = (
        simulate(method, options, aggregation=rule, **scene).outcome for rule in ("mean", "median")
    )
    one, other = (own.server.get("small") or own.satellites[0].deployed for own in (mean, median))
    assert (one.values - other.values).abs().max() > 1e-3


@pytest.mark.parametrize("method", ["fedasync", "fedisl"])
def test_a_method_that_never_has_the_uploads_side_by_side_refuses(method):
    with pytest.raises(SettingError, match="cannot take their median"):
        simulate(method, aggregation="median")
