"""Every built-in loss can run on another device, and be captured there as a graph."""

from copy import deepcopy
from dataclasses import replace

import pytest
import torch

from learning.methods.registry import BUILT_IN, options_model
from learning.training.graphs import WORTH_CAPTURING_STEPS
from learning.training.stack import Stack
from learning.training.trainer import Trainer
from tests.fleet.bench import simulate
from tests.training.stand_ins import Graph, capture_on_the_cpu

FUSED_ADAM = torch._fused_adam_
BRIEF = {"relay_steps": 2, "steps": 4, "least_steps": 0, "distillation_steps": 2}


class WithoutValues(Stack):
    """On PyTorch's `meta` device, mixing in a CPU tensor fails, and so does reading a value."""

    def _results(self):
        return []


def checked_adam(parameters, gradients, means, squares, maxima, counters, *, lr, **constants):
    """The kernel has no `meta` version. On a GPU it needs equal layouts, all on the device."""
    if not parameters[0].is_meta:
        lists = (parameters, gradients, means, squares, maxima, counters)
        FUSED_ADAM(*lists, lr=lr, **constants)
    for counter, *tensors in zip(counters, parameters, gradients, means, squares, strict=True):
        assert len({tensor.shape for tensor in tensors}) == 1
        assert all(tensor.is_contiguous() for tensor in tensors)
        assert {tensor.device for tensor in (lr, counter, *tensors)} == {parameters[0].device}


def check_replays(plan, trainer, train):
    """Whatever a loss drew or decided in Python would stay as it was at the capture."""

    def trained():
        longer = replace(plan, steps=WORTH_CAPTURING_STEPS, random=deepcopy(plan.random))
        return train(trainer, [longer])[0].value.terms

    plain = trained()
    with pytest.MonkeyPatch.context() as patch:
        capture_on_the_cpu(patch)
        assert trained() == pytest.approx(plain, rel=1e-3, abs=1e-6)
        assert Graph.replays


@pytest.mark.parametrize("method", BUILT_IN)
def test_no_step_uses_the_cpu_waits_for_a_value_or_changes_in_a_replay(method, monkeypatch):
    train, tried = Trainer._train, set()

    def first_without_values(trainer, plans):
        if plans[0].job.loss not in tried:
            tried.add(plans[0].job.loss)
            check_replays(plans[0], trainer, train)
            WithoutValues(plans, torch.device("meta"), bfloat16=False).train(trainer.stop)
        return train(trainer, plans)

    monkeypatch.setattr(Trainer, "_train", first_without_values)
    monkeypatch.setattr(torch, "_fused_adam_", checked_adam)
    options = {key: BRIEF[key] for key in BRIEF.keys() & options_model(method).model_fields}
    assert simulate(method, options, platform={"dropout": 0.1}).summary["stop_reason"] == "finished"
    assert tried or method == "sketch"  # which fits densities, and takes no steps
