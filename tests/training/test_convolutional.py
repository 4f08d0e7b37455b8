"""A stack of convolutional networks gives what plain PyTorch gives, one network at a time."""

import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from learning import Cnn, Rows, Train, Weights, supervised
from learning.saved import load_weights, read_index, save_models
from learning.training.inference import logits_of
from tests.fleet.bench import simulate
from tests.learning.test_shaped_rows import as_images
from tests.training.test_trainer import RATE, run


def network(shape, **stages):
    return Cnn(math.prod(shape), (5,), 3, activation="tanh", shape=shape, **stages)


def some_rows(count, shape):
    random = torch.Generator().manual_seed(count)
    return Rows(torch.randn(count, *shape, generator=random), torch.arange(count) % 3)


def plain_twin(weights):
    cnn, tensors, layers = weights.network, weights.tensors(), []

    def loaded(layer, name):
        weight = tensors[f"{name}.weight"].T.reshape(layer.weight.shape)
        layer.load_state_dict({"weight": weight, "bias": tensors[f"{name}.bias"][0]})
        return layer

    convolution, pool, mean = (
        getattr(nn, f"{kind}{len(cnn.shape) - 1}d")
        for kind in ("Conv", "MaxPool", "AdaptiveAvgPool")
    )
    planes = (cnn.shape[0], *cnn.convolutions)
    for n in range(len(cnn.convolutions)):
        layer = convolution(*planes[n : n + 2], cnn.kernel, padding=cnn.kernel // 2)
        layers += [loaded(layer, f"conv{n}"), nn.Tanh(), pool(cnn.pooling, ceil_mode=True)]
    hidden, classifier = (
        loaded(nn.Linear(*tensors[f"{name}.weight"].shape), name)
        for name in ("hidden0", "classifier")
    )
    layers += [mean(1)] * cnn.global_pooling
    return nn.Sequential(*layers, nn.Flatten(), hidden, nn.Tanh(), classifier)


@settings(max_examples=25)
@given(
    st.lists(st.integers(1, 7), min_size=2, max_size=3).map(tuple),
    st.lists(st.integers(1, 4), min_size=1, max_size=3).map(tuple),
    st.integers(1, 5),
    st.integers(1, 3),
    st.booleans(),
)
def test_any_shape_has_the_logits_and_flops_of_plain_layers(shape, planes, kernel, pooling, mean):
    cnn = network(shape, convolutions=planes, kernel=kernel, pooling=pooling, global_pooling=mean)
    weights, rows = Weights.initial(cnn, 0), some_rows(2, shape)
    with FlopCounterMode(display=False) as counter:
        expected = plain_twin(weights)(rows.x)
    torch.testing.assert_close(logits_of(weights, rows.x), expected)
    assert cnn.flops_per_row == counter.get_total_flops() / 2


@pytest.mark.parametrize("shape", [(2, 11), (1, 6, 6), (3, 5, 7)])
def test_a_stack_of_unequal_jobs_equals_plain_pytorch(shape):
    cnn = network(shape, convolutions=(4, 2), kernel=3)
    jobs = [
        Train(supervised, model=Weights.initial(cnn, n), batch=some_rows(4 + n, shape), steps=n)
        for n in (2, 5, 3)
    ]
    for done, job in zip(run(jobs, optimizer="sgd", momentum=0.9), jobs, strict=True):
        twin, rows = plain_twin(job.models["model"]), job.streams["batch"]
        plain = torch.optim.SGD(twin.parameters(), RATE, momentum=0.9)
        for _ in range(job.steps):
            plain.zero_grad()
            nn.functional.cross_entropy(twin(rows.x), rows.y).backward()
            plain.step()
        torch.testing.assert_close(logits_of(done.value.weights, rows.x), twin(rows.x))


def test_no_rows_give_no_logits():
    weights = Weights.initial(network((1, 4, 4), convolutions=(2,)), 0)
    assert logits_of(weights, torch.zeros(0, 16)).shape == (0, 3)


def test_a_platform_gets_the_shape_of_its_rows_and_its_model_is_saved_whole(tmp_path):
    images, folder = as_images(keep_bytes=True), tmp_path / "models"
    platform = {"convolutions": (3,), "kernel": 3, "frozen": ("conv0",)}
    outcome = simulate(platform=platform, dataset=images).outcome
    save_models(folder, images, outcome.server, [own.deployed for own in outcome.satellites])
    index = read_index(folder)
    saved = load_weights(folder, index, index.relay["large"], None)
    assert saved.network.shape == (1, 2, 3)
    x = some_rows(5, (6,)).x
    torch.testing.assert_close(logits_of(saved, x), logits_of(outcome.server["large"], x))
