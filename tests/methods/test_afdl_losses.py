"""AFDL's equations, and those of its ablation and control, against examples worked on paper."""

from math import log

import pytest
import torch
from pydantic import ValidationError

from learning.messages import Codec, pack
from learning.methods.afdl import m1 as afdl_m1
from learning.methods.afdl import method as afdl
from learning.methods.afdl import reference_only
from learning.methods.afdl.ledger import Knowledge
from learning.methods.afdl.options import Options
from tests.methods.transparent import idle_terms, of_job, padded, transparent

# Logits of (2 ln 3, 0) are probabilities of (0.9, 0.1), and of (0.75, 0.25) at temperature 2.
ROW = [2 * log(3), 0.0]
TEACHER_FEATURES = [2 * log(3) - 1, 3.0]
SQUARED_ERROR = (1 + 9) / 2
KL = 2**2 * (0.5 * log(0.5 / 0.75) + 0.5 * log(0.5 / 0.25))


def guided_terms(model, options):
    """A row of each class, and a teacher that knows only the first class."""
    teacher = Knowledge(
        torch.tensor([0]), torch.tensor([TEACHER_FEATURES]), torch.tensor([[0.5, 0.5]])
    )
    features, soft_labels = (table.unsqueeze(0) for table in teacher.tables(2))
    if not options.aligns_features:
        features = features[..., :0]
    return afdl.guided(model, padded(x=[ROW, ROW], y=[0, 1]), features, soft_labels, options)


def test_the_three_terms_skip_a_class_that_the_teacher_lacks():
    model = transparent()
    terms = guided_terms(model, Options())
    assert of_job(terms) == pytest.approx(
        {
            "classification": -(log(0.9) + log(0.1)) / 2,
            "alignment": 0.3 * SQUARED_ERROR / 2,
            "distillation": 0.5 * KL / 2,
        },
        rel=1e-5,
    )
    assert not idle_terms(terms, model)


def test_m1_has_no_alignment_term_and_refuses_a_weight_for_one():
    terms = of_job(guided_terms(transparent(), afdl_m1.Options()))
    assert terms.keys() == {"classification", "distillation"}
    assert terms["distillation"] == pytest.approx(0.5 * KL / 2, rel=1e-5)
    with pytest.raises(ValidationError, match="feature_weight"):
        afdl_m1.Options(feature_weight=0.3)


def test_phase_2_weighs_unseen_against_seen_with_each_jobs_own_alpha():
    model = transparent(jobs=2)
    seen = padded(2, x=[ROW], y=[0])
    unseen = padded(2, x=[ROW], y=[1], features=[TEACHER_FEATURES], soft_labels=[[0.5, 0.5]])
    options = Options(phase2_feature_weight=0.2)
    terms = afdl.task_specific(model, seen, unseen, torch.tensor([0.25, 0.6]), options)
    for job, alpha in enumerate([0.25, 0.6]):
        assert of_job(terms, job) == pytest.approx(
            {
                "classification": alpha * -log(0.1),
                "alignment": alpha * 0.2 * SQUARED_ERROR,
                "distillation": alpha * 0.5 * KL,
                "seen": (1 - alpha) * -log(0.9),
            },
            rel=1e-5,
        )
    assert not idle_terms(terms, model)


def test_the_control_has_cross_entropy_alone():
    model = transparent()
    terms = reference_only.both_streams(model, padded(x=[ROW], y=[0]), padded(x=[ROW], y=[1]))
    assert of_job(terms) == pytest.approx({"seen": -log(0.9), "unseen": -log(0.1)}, rel=1e-5)
    assert not idle_terms(terms, model)


@pytest.mark.parametrize(
    ("alpha", "gain", "may_fall", "expected"),
    [
        (0.5, 0.4, False, 0.54),
        (0.5, -0.4, False, 0.5),
        (0.5, -0.4, True, 0.46),
        (0.88, 0.5, False, 0.9),
        (0.12, -0.5, True, 0.1),
    ],
)
def test_equation_15(alpha, gain, may_fall, expected):
    assert afdl.next_alpha(alpha, gain, Options(alpha_may_fall=may_fall)) == pytest.approx(expected)


def test_centres_are_means_by_class_over_all_clients_rows():
    def upload(labels, features):
        values = torch.tensor(features).unsqueeze(1)
        return Knowledge(torch.tensor(labels).short(), values, values / 10).by_class()

    centres = Knowledge.merged([upload([0, 0, 0, 2], [1.0, 2.0, 3.0, 7.0]), upload([0], [6.0])])
    features, soft_labels = centres.tables(3)
    assert features.flatten().tolist() == pytest.approx([3, 0, 7])
    assert soft_labels.flatten().tolist() == pytest.approx([0.3, 0, 0.7])


def test_int8_keeps_soft_labels_usable_beside_large_features():
    soft_labels = torch.tensor([[0.0, 0.01, 0.99]])
    sent = Knowledge(torch.tensor([2]), torch.tensor([[-301.0, 500.0]]), soft_labels)
    received = pack(sent, Codec("int8"), {}).value.soft_labels
    assert received.min() >= 0
    assert (received - soft_labels).abs().max() < 1 / 255
