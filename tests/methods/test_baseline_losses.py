"""The baselines' losses against examples worked on paper, for two jobs and a padded batch."""

from math import log

import pytest
import torch

from learning.methods import feddf, fedgpd, fedkd, fedprox, fedrl_f1
from learning.models.networks import Mlp
from tests.methods.transparent import idle_terms, model_of, of_job, padded, transparent

JOBS = 2
# Logits of (2 ln 3, 0) are probabilities of (0.9, 0.1), and of (0.75, 0.25) at temperature 2.
ROW = [2 * log(3), 0.0]
IDENTITY = [[1.0, 0.0], [0.0, 1.0]]


def linear(matrix):
    return model_of(Mlp(2, (), 2), JOBS, classifier=matrix)


def assert_terms(terms, **expected):
    for job in range(JOBS):
        assert of_job(terms, job) == pytest.approx(expected, rel=1e-5)


def test_fedprox_sums_squared_distances():
    model, download = linear(IDENTITY), linear([[1.0, 3.0], [-4.0, 1.0]])
    terms = fedprox.proximal(model, download, padded(JOBS, x=[ROW], y=[0]), mu=0.1)
    assert_terms(terms, cross_entropy=-log(0.9), proximal=0.1 / 2 * (9 + 16))
    assert not idle_terms(terms, model)


def test_fedrl_f1_sums_absolute_distances():
    model, download = linear(IDENTITY), linear([[1.0, 3.0], [-4.0, 1.0]])
    options = fedrl_f1.Options(penalty_weight=0.1)
    terms = fedrl_f1.penalised(model, download, padded(JOBS, x=[ROW], y=[0]), options)
    assert_terms(terms, cross_entropy=-log(0.9), penalty=0.1 * (3 + 4))
    assert not idle_terms(terms, model)


def test_fedgpd_trains_the_features_towards_known_prototypes_only():
    model = transparent(JOBS)
    # At temperature 2, class 0's prototype is (0.25, 0.75). Class 1 has none.
    prototypes = torch.tensor([[ROW[::-1], [0.0, 0.0]]] * JOBS)
    known = torch.tensor([[[1.0], [0.0]]] * JOBS)
    batch = padded(JOBS, x=[ROW, ROW], y=[0, 1])
    terms = fedgpd.prototype_distillation(model, batch, prototypes, known, fedgpd.Options())
    assert_terms(
        terms,
        cross_entropy=-(log(0.9) + log(0.1)) / 2,
        prototype=0.5 * -(0.25 * log(0.75) + 0.75 * log(0.25)) / 2,
    )
    assert not idle_terms(terms, model)


@pytest.mark.parametrize("label", [0, 1])
def test_feddf_distils_the_mean_logits_whatever_the_label(label):
    model = transparent(JOBS)
    batch = padded(JOBS, x=[ROW], y=[label], mean_logits=[[5.0, 5.0]])
    terms = feddf.ensemble_distillation(model, batch, temperature=2)
    assert_terms(terms, distillation=2**2 * (0.5 * log(0.5 / 0.75) + 0.5 * log(0.5 / 0.25)))
    assert not idle_terms(terms, model)


def fedkd_terms(floor):
    """The mentor says (0.9, 0.1). The mentee halves the row, and so says (0.75, 0.25)."""
    half = [[0.5, 0.0], [0.0, 0.5]]
    models = {
        "mentor": transparent(JOBS),
        "mentee": model_of(Mlp(2, (), 2, adapter=True), JOBS, adapter=half, classifier=IDENTITY),
        "projection": linear([[1.0, 2.0], [0.0, 0.0]]),
    }
    batch = padded(JOBS, x=[ROW], y=[0])
    return fedkd.mutual_distillation(**models, batch=batch, floor=floor), models


@pytest.mark.parametrize(("floor", "divisor"), [(0.1, -log(0.9) - log(0.75)), (2.0, 2.0)])
def test_fedkd_divides_the_mutual_losses_by_both_cross_entropies_or_the_floor(floor, divisor):
    assert_terms(
        fedkd_terms(floor)[0],
        mentor_task=-log(0.9),
        mentee_task=-log(0.75),
        mentor_distillation=(0.75 * log(0.75 / 0.9) + 0.25 * log(0.25 / 0.1)) / 2 / divisor,
        mentee_distillation=(0.9 * log(0.9 / 0.75) + 0.1 * log(0.1 / 0.25)) / 2 / divisor,
        hidden=2 * (1 + 4) / 2 * log(3) ** 2 / divisor,
    )


def test_fedkd_detaches_neither_the_teacher_nor_the_divisor():
    terms, models = fedkd_terms(floor=0.1)
    moving = {name: terms.keys() - idle_terms(terms, model) for name, model in models.items()}
    mutual = {"mentor_distillation", "mentee_distillation", "hidden"}
    assert moving == {
        "mentor": {"mentor_task", *mutual},
        "mentee": {"mentee_task", *mutual},
        "projection": {"hidden"},
    }
    # The hidden term reaches a classifier only through the divisor.
    classifier = models["mentee"].tensors["classifier.weight"]
    assert torch.autograd.grad(terms["hidden"].sum(), classifier)[0].any()


def test_fedkd_has_finite_gradients_when_a_probability_rounds_to_zero():
    models = [transparent(), transparent(), model_of(Mlp(2, (), 2), classifier=IDENTITY)]
    terms = fedkd.mutual_distillation(*models, padded(x=[[200.0, 0.0]], y=[0]), floor=0.1)
    gradients = torch.autograd.grad(sum(terms.values()).sum(), models[0].parameters)
    assert all(gradient.isfinite().all() for gradient in gradients)
