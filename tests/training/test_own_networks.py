"""A user's module trains as it does in plain PyTorch, whether or not its jobs share a stack."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from learning.inputs.code import load_module
from learning.jobs import Train
from learning.losses import supervised
from learning.models.dropout import Noise
from learning.models.networks import Pass
from learning.models.user_network import UserNetwork
from learning.rows import Rows
from learning.seeds import stream
from learning.weights import Weights
from tests.training.test_trainer import run

MODULE = """
import torch
from torch import nn
from torch.nn import functional as F

class Net(nn.Module):
    def __init__(self, inputs, classes):
        super().__init__()
        self.first, self.second = nn.Conv2d(2, 4, 3, padding=1), nn.Conv2d(4, 4, 3, padding="same")
        self.extra = {extra}
        self.head = nn.LazyLinear(classes)

    def forward(self, x):
        h = self.first(x.view(-1, 2, 4, 4))
        {body}
        h = h.view(h.size(0), -1)
        return h, self.head(h)

network = Net
"""
STACKED = {
    "pooled": ("h = F.max_pool2d(self.second(F.max_pool2d(h.relu(), 2)).relu_(), 2)", None),
    "rectified late": ("h = F.max_pool2d(F.relu(h), 2) + F.avg_pool2d(h, 2)", None),
    "in place": ("F.relu(h, inplace=True); h = F.max_pool2d(h, 2) + F.avg_pool2d(h, 2)", None),
    "residual": ("k = self.second(torch.relu(h)); k += h; h = torch.cat([k.tanh(), h], 1)", None),
    "dropout": ("h = F.dropout(self.extra(h), 0.2, self.training)", "nn.Dropout2d(0.4)"),
    "depthwise": ("h = self.extra(h)", "nn.Conv2d(4, 8, 2, 2, groups=4, bias=False)"),
    "signal": ("h = F.max_pool1d(self.extra(h.flatten(2)), 2)", "nn.Conv1d(4, 3, 5)"),
    "strided signal": (
        "h = F.max_pool1d(F.relu(self.extra(h.flatten(2))), 2).mean(2)",
        "nn.Sequential(nn.Conv1d(4, 6, 3, 2, 3, 2), nn.Tanh(), nn.Conv1d(6, 2, 3, 1, 'same'))",
    ),
    "group norm": ("h = self.extra(h)", "nn.GroupNorm(2, 4)"),
    "layer norm": ("h = self.extra(h)", "nn.Sequential(nn.LayerNorm(4), nn.Linear(4, 3))"),
}
ALONE = {
    "batch norm": ("h = self.extra(h).relu()", "nn.BatchNorm2d(4)"),
    "faintly mixed rows": ("h = h + 1e-9 * h.mean(0)", None),
    "mixed in training": ("h = h - h[:1] if self.training else h", None),
    "counts its rows": ("h = h / len(h)", None),
    "NaN on padding": ("h = h * (x / x.abs().sum(1, True)).sum(1).view(-1, 1, 1, 1)", None),
    "writes through a view": ("h.view(len(h), -1).relu_()", None),
    "branches": ("h = -h if h.sum() > 0 else h", None),
    "noise": ("h = F.dropout(h + torch.randn_like(h), 0.3, self.training)", None),
    "bare weights": ("h = h * self.extra", "nn.Parameter(torch.full((4,), 2.0))"),
    "recurrent": ("h = self.extra(h.flatten(2))[0].sum(1)", "nn.GRU(16, 3, 2, True, True, 0.3)"),
}
CASES = STACKED | ALONE


def network_of(folder, body, extra=None):
    (folder / "net.py").write_text(MODULE.format(body=body, extra=extra))
    return UserNetwork(folder / "net.py", 32, 3)


def plain_twin(weights):
    module = load_module(weights.network.file).network(32, 3)
    module.eval()(torch.zeros(2, 32))
    module.load_state_dict(weights.tensors(), strict=False)
    return module.train()


def images(count, seed=0):
    x = torch.randn(count, 32, generator=torch.Generator().manual_seed(seed))
    return Rows(x, x[:, :3].argmax(1))


@pytest.mark.parametrize("case", CASES)
def test_outputs_and_gradients_are_those_of_the_module_itself(case, tmp_path):
    network = network_of(tmp_path, *CASES[case])
    assert network.stackable == (case in STACKED)
    jobs = [Weights.initial(network, seed) for seed in range(2 if network.stackable else 1)]
    x = torch.stack([images(6, job).x for job in range(len(jobs))])
    tensors = {
        name: torch.stack([own.tensors()[name] for own in jobs]).requires_grad_(entry.trainable)
        for name, entry in network.layout.items()
    }
    noise = Noise([stream(0, job) for job in range(len(jobs))], [6, 6])
    logits = network.forward(tensors, x, Pass(noise, torch.ones(x.shape[:2]))).logits
    logits.square().sum().backward()
    for job, weights in enumerate(jobs):
        with torch.random.fork_rng([]):
            twin = plain_twin(weights)
            torch.default_generator.manual_seed(int(stream(0, job).integers(2**32)))
            expected = twin(x[job])[1]
        expected.square().sum().backward()
        torch.testing.assert_close(logits[job], expected)
        for name, own in twin.state_dict(keep_vars=True).items():
            if own.grad is not None:
                torch.testing.assert_close(tensors[name].grad[job], own.grad, atol=1e-4, rtol=1e-4)
            elif name in tensors:
                torch.testing.assert_close(tensors[name][job], own)


@pytest.fixture(scope="module")
def with_dropout(tmp_path_factory):
    return Weights.initial(network_of(tmp_path_factory.mktemp("own"), *STACKED["dropout"]), 0)


@settings(max_examples=8)
@given(st.integers(2, 12), st.integers(2, 12))
def test_a_job_learns_the_same_whatever_shares_its_stack(with_dropout, own, other):
    jobs = [Train(supervised, model=with_dropout, batch=images(n, n)) for n in (own, other)]
    alone, stacked = (run(jobs[:n], batch_size=5, optimizer="sgd")[0].value for n in (1, 2))
    torch.testing.assert_close(stacked.weights.values, alone.weights.values)


def test_a_pass_that_turns_unusual_later_is_run_plainly(tmp_path):
    network = network_of(tmp_path, "h = h.cumsum(0) if len(h) > 20 else h")
    assert network.stackable
    start, x = Weights.initial(network, 0), images(24).x.view(2, 12, 32)
    tensors = {name: torch.stack([t, t]) for name, t in start.tensors().items()}
    expected = torch.stack([plain_twin(start)(rows)[1] for rows in x])
    torch.testing.assert_close(network.forward(tensors, x, None).logits, expected)


def test_two_threads_can_be_inside_one_network_at_once(tmp_path):
    meeting = "h = h + torch.randn_like(h); len(h) == 3 and Net.meet(); h = h.cumsum(1)"
    start = Weights.initial(network_of(tmp_path, meeting), 0)
    assert not start.network.stackable
    load_module(start.network.file).Net.meet = threading.Barrier(2, timeout=20).wait
    tensors = {name: tensor[None] for name, tensor in start.tensors().items()}
    with ThreadPoolExecutor(2) as pool:
        one, two = pool.map(
            lambda x: start.network.forward(tensors, x, None), [images(3).x[None]] * 2
        )
    assert torch.equal(one.logits, two.logits)


@pytest.mark.parametrize("case", ["dropout", "noise", "recurrent"])
def test_random_layers_give_equal_bits_with_any_number_of_workers(case, tmp_path):
    start = Weights.initial(network_of(tmp_path, *CASES[case]), 0)
    jobs = [
        Train(supervised, model=start, batch=images(9), steps=8, learning_rate=rate)
        for rate in (0.01, 0.01, 0.02, 0.03)
    ]
    for one, two in zip(run(jobs), run(jobs, workers=3), strict=True):
        assert torch.equal(one.value.weights.values, two.value.weights.values)


@pytest.mark.parametrize("case", ["depthwise", "recurrent"])
def test_flops_are_those_of_pytorchs_counter(case, tmp_path):
    network = network_of(tmp_path, *CASES[case])
    twin = plain_twin(Weights.initial(network, 0)).eval()
    with FlopCounterMode(display=False) as counter:
        twin(torch.zeros(1, 32))
    assert network.flops_per_row == counter.get_total_flops() > 0


@pytest.mark.parametrize("case", ["pooled", "dropout", "group norm", "batch norm"])
def test_bfloat16_gives_about_the_same_loss(case, tmp_path):
    start = Weights.initial(network_of(tmp_path, *CASES[case]), 0)
    jobs = [Train(supervised, model=start, batch=images(9), steps=2)] * 2
    exact, rough = (run(jobs, precision=kind)[1].value.terms for kind in ("float32", "bfloat16"))
    assert rough != exact
    assert rough == pytest.approx(exact, rel=0.05)


@pytest.mark.parametrize("case", ["dropout", "batch norm", "noise"])
def test_a_pass_needs_nothing_on_the_cpu(case, tmp_path):
    start = Weights.initial(network_of(tmp_path, *CASES[case]), 0)
    tensors = {name: tensor[None].to("meta") for name, tensor in start.tensors().items()}
    x = torch.zeros(1, 4, 32, device="meta")
    training = Pass(Noise([stream(0)], [4]), x[..., 0])
    assert start.network.forward(tensors, x, training).logits.is_meta


def test_an_exported_network_takes_any_number_of_rows(with_dropout):
    class Exported(nn.Module):
        def forward(self, x):
            tensors = {name: t[None] for name, t in with_dropout.tensors().items()}
            return with_dropout.network.forward(tensors, x[None], None).logits[0]

    few, more = images(3).x, images(7).x
    expected = Exported()(more)
    program = torch.export.export(
        Exported(), (few,), dynamic_shapes=({0: torch.export.Dim.DYNAMIC},)
    )
    torch.testing.assert_close(program.module()(more), expected)
