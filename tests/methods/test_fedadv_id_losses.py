"""FedAdv_ID's equations, against examples worked on paper."""

from itertools import combinations, product
from math import dist, exp, log, sqrt
from statistics import fmean, median_low

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from learning.methods import fedadv_id
from learning.methods.fedadv_id import Options, averaged, next_shares, paired, squared_mmd
from learning.models.networks import Mlp
from learning.rows import Rows
from tests.methods.transparent import idle_terms, model_of, of_job, padded, transparent


def kernel(in_medians):
    return fmean(exp(-in_medians / width) for width in (1 / 4, 1 / 2, 1, 2, 4))


def linear_discriminator():
    """Its logit is h0 + 2 h1, less 1 for the second class."""
    return model_of(Mlp(4, (), 1), classifier=[[1.0], [2.0], [0.0], [-1.0]])


def test_the_clients_terms_skip_a_class_that_the_average_lacks():
    model = transparent()
    batch = padded(
        x=[[log(3), 0.0], [log(3), 0.0]],
        y=[0, 1],
        features=[[0.0, 2.0], [9.0, 9.0]],
        probabilities=[[0.5, 0.5], [1.0, 0.0]],
        known=[1.0, 0.0],
    )
    terms = fedadv_id.client_loss(model, linear_discriminator(), batch, weight=0.5)
    assert of_job(terms) == pytest.approx(
        {
            "cross_entropy": -(log(0.75) + log(0.25)) / 2,
            "adversarial": 0.5 * -log(0.75),
            "features": 0.5 * (2 - 2 * kernel(1)),  # The only distance is the median.
            "probabilities": 0.5 * (0.5 * log(0.5 / 0.75) + 0.5 * log(0.5 / 0.25)),
        },
        rel=1e-5,
    )
    assert not idle_terms(terms, model)


def test_the_discriminators_terms():
    discriminator = linear_discriminator()
    batch = padded(x=[[1 + log(3), 0.0]], y=[1], features=[[1.0, log(2)]])
    terms = fedadv_id.discriminator_loss(discriminator, batch, penalty=10)
    assert of_job(terms) == pytest.approx(
        {
            "average": -log(4 / 5),
            "clients": -log(1 / 4),
            "gradient_penalty": 10 * (sqrt(5) - 1) ** 2,
        },
        rel=1e-5,
    )
    assert not idle_terms(terms, discriminator)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 5), min_size=1, max_size=3), st.integers(0, 100))
def test_each_jobs_mmd_is_the_plain_formula_over_its_real_rows(sizes, seed):
    generator = torch.Generator().manual_seed(seed)
    features, targets = torch.randn(2, len(sizes), 5, 3, generator=generator)
    share = torch.tensor([[1 / n] * n + [0.0] * (5 - n) for n in sizes])

    def plain(own, other):
        median = median_low(dist(a, b) ** 2 for a, b in combinations(own + other, 2))
        within_own, within_other, between = (
            fmean(kernel(dist(a, b) ** 2 / median) for a, b in product(*sets))
            for sets in [(own, own), (other, other), (own, other)]
        )
        return within_own + within_other - 2 * between

    expected = [
        plain(features[j, :n].tolist(), targets[j, :n].tolist()) for j, n in enumerate(sizes)
    ]
    assert squared_mmd(features, targets, share).tolist() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("share", [0.0, 0.5])
def test_mmd_of_no_rows_or_of_collapsed_features_is_zero_with_a_finite_gradient(share):
    features = torch.ones(1, 2, 3, requires_grad=True)
    mmd = squared_mmd(features, torch.ones(1, 2, 3), torch.full((1, 2), share))
    assert mmd.item() == 0
    assert torch.autograd.grad(mmd.sum(), features)[0].isfinite().all()


def information(labels, values):
    x = torch.tensor(values).unsqueeze(1)
    return Rows(x, torch.tensor(labels), {"probabilities": x / 100})


def test_the_average_aligns_rows_by_class_and_ignores_padding():
    average = averaged([information([2, 0, 0], [20.0, 1.0, 5.0]), information([0, 1], [3.0, 10.0])])
    assert average.y.tolist() == [0, 0, 1, 2]
    assert average.x.flatten().tolist() == [2, 5, 10, 20]
    assert average.columns["probabilities"].flatten().tolist() == pytest.approx(
        [0.02, 0.05, 0.1, 0.2]
    )


def test_a_row_is_paired_only_within_its_class():
    average = information([0, 0, 2], [1.0, 2.0, 20.0])
    pairs = paired(information([2, 0, 3, 0, 1, 0], [0.0] * 6), average).columns
    assert pairs["known"].tolist() == [1, 1, 0, 1, 0, 1]
    assert pairs["features"][pairs["known"] > 0].flatten().tolist() == [20, 1, 2, 1]


def test_a_larger_discrepancy_lowers_a_share_but_not_for_good():
    shares = next_shares([1.0, 1.0], [0.0, 10 * log(3)], Options())
    assert shares == pytest.approx([0.9 * 0.75 + 0.05, 0.9 * 0.25 + 0.05])
    shares = next_shares(shares, [0.0, 1e6], Options())
    assert shares == pytest.approx([0.95, 0.05])
    for _ in range(100):
        shares = next_shares(shares, [1.0, 1.0], Options())
    assert shares == pytest.approx([0.5, 0.5], abs=1e-4)


def test_a_client_without_an_adversarial_loss_gains_no_advantage():
    assert next_shares([1.0, 1.0], [None, 5.0], Options()) == pytest.approx([0.5, 0.5])
