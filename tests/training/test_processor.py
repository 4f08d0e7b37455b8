"""Whichever library multiplies, float32 keeps all its bits."""

import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from learning.jobs import Train
from learning.losses import supervised
from learning.models.networks import Mlp
from learning.training import processor
from learning.training.processor import choose_products, compiles_each_shape, tuned_processor
from learning.weights import Weights
from tests.training.test_trainer import run, some_rows

SIDES = st.sampled_from([1, 10, 33, 64, 512])


@settings(max_examples=15)
@given(st.integers(1, 3), SIDES, SIDES, st.booleans())
def test_a_product_with_the_identity_changes_no_bit(jobs, rows, width, transposed):
    x = torch.randn(jobs, width, rows, generator=torch.Generator().manual_seed(0)).mT
    x, identity = x if transposed else x.contiguous(), torch.eye(width).repeat(jobs, 1, 1)
    with tuned_processor():
        choose_products(1e12, 1, 1)
        assert torch.equal(torch.baddbmm(torch.zeros(jobs, 1, width), x, identity), x)
        assert torch.equal(x[0] @ identity[0], x[0])


def test_the_callers_settings_come_back():
    def chosen():
        return torch.get_num_threads(), torch.backends.mkldnn.matmul.fp32_precision

    before = chosen()
    with tuned_processor():
        choose_products(1e12, 1, 1)
        assert torch.get_num_threads() == 1
    assert chosen() == before


def test_light_steps_and_ever_new_shapes_are_left_to_mkl():
    with tuned_processor():
        for work in ((1e12, 10**6, 1), (1e12, 10**4, 10**4)):
            choose_products(1e12, 1, 1)
            choose_products(*work)
            assert not compiles_each_shape()


def test_heavy_stacks_of_unequal_jobs_learn_alike_with_either_library(monkeypatch):
    start = Weights.initial(Mlp(3, (512, 256), 4, dropout=0.3, activation="tanh"), 0)
    jobs = [Train(supervised, model=start, batch=some_rows(n)) for n in (150, 70)]
    monkeypatch.setattr(processor, "SHAPE_FLOPS", 0)
    chosen = run(jobs, optimizer="sgd")
    monkeypatch.setattr(processor, "SHAPE_FLOPS", 1e30)
    for one, two in zip(chosen, run(jobs, optimizer="sgd"), strict=True):
        torch.testing.assert_close(one.value.weights.values, two.value.weights.values)
