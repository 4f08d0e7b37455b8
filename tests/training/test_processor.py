"""Whichever library multiplies, float32 keeps all its bits."""

import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from learning.training.processor import tuned_processor

SIDES = st.sampled_from([1, 10, 33, 64, 512])


@settings(max_examples=15)
@given(st.integers(1, 3), SIDES, SIDES, st.booleans())
def test_a_product_with_the_identity_changes_no_bit(jobs, rows, width, transposed):
    x = torch.randn(jobs, width, rows, generator=torch.Generator().manual_seed(0)).mT
    x, identity = x if transposed else x.contiguous(), torch.eye(width).repeat(jobs, 1, 1)
    with tuned_processor():
        assert torch.equal(torch.baddbmm(torch.zeros(jobs, 1, width), x, identity), x)
        assert torch.equal(x[0] @ identity[0], x[0])


def test_the_callers_settings_come_back():
    def chosen():
        return torch.get_num_threads(), torch.backends.mkldnn.matmul.fp32_precision

    before = chosen()
    with tuned_processor():
        assert torch.get_num_threads() == 1
    assert chosen() == before
