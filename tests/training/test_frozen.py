"""Frozen layers stay as they were launched, and cost neither bytes nor a backward pass."""

from threading import Event

import pytest
import torch
from safetensors.torch import save
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from learning import SettingError, Train, Weights, supervised
from learning.models.user_network import UserNetwork
from learning.preloaded import preloaded, with_frozen_layers
from learning.seeds import stream
from learning.settings import Training
from learning.training.inference import CPU
from learning.training.stack import Planned, Stack
from learning.training.trainer import JobRequest, Trainer
from tests.fleet.bench import simulate
from tests.methods import test_baseline_bytes as sizes
from tests.training.test_trainer import (
    NETWORK,
    OWN_NETWORK,
    RATE,
    logits,
    plain_twin,
    run,
    some_rows,
)

WHOLE = NETWORK.variant(activation="tanh")
FIRST, SECOND, ADAPTER, CLASSIFIER = 2 * 3 * 7, 2 * 7 * 5, 2 * 5 * 5, 2 * 5 * 4


def launched(*layers, network=WHOLE, file=None):
    return Weights.initial(preloaded(network, layers, file, 0, "platforms.p"), 0)


def test_training_equals_plain_pytorch_without_those_gradients():
    rows = [some_rows(9), some_rows(14)]
    jobs = [Train(supervised, model=launched("hidden1"), batch=own, steps=4) for own in rows]
    for done, own in zip(run(jobs, weight_decay=0.1), rows, strict=True):
        twin = plain_twin(Weights.initial(WHOLE, 0))
        twin[2].requires_grad_(False)
        plain = torch.optim.Adam(twin.parameters(), RATE, weight_decay=0.1)
        for _ in range(4):
            plain.zero_grad()
            nn.functional.cross_entropy(twin(own.x), own.y).backward()
            plain.step()
        torch.testing.assert_close(logits(done.value.weights, own), twin(own.x))


@pytest.mark.parametrize(
    ("layers", "passes", "first_trained"),
    [
        ((), (3, 3, 3, 3), FIRST),
        (("hidden0", "hidden1"), (1, 1, 3, 3), ADAPTER),
        (("hidden0", "adapter"), (1, 3, 2, 3), SECOND),
        (("classifier",), (3, 3, 3, 2), FIRST),
    ],
)
def test_the_flops_charged_are_those_spent(layers, passes, first_trained):
    job = Train(supervised, model=launched(*layers), batch=some_rows(10), steps=1)
    per_row = sum(map(int.__mul__, passes, (FIRST, SECOND, ADAPTER, CLASSIFIER)))
    with Trainer(Training(), CPU, 1) as trainer:
        assert trainer.cost(JobRequest(job, RATE, stream(0))) == (10 * per_row, "train")
    with FlopCounterMode(display=False) as counter:
        Stack([Planned(job, 1, 10, RATE, stream(0))], CPU, False).train(Event())
    # The rule of three passes also charges for the gradient of the first trained layer's input.
    assert counter.get_total_flops() == 10 * (per_row - first_trained)


def test_a_users_layers_are_frozen_by_name_or_by_requires_grad(tmp_path):
    by_itself = OWN_NETWORK.replace(
        "  self.head =", "  self.body.requires_grad_(False); self.head ="
    )
    for number, (code, layers) in enumerate([(OWN_NETWORK, ["body"]), (by_itself, [])]):
        (file := tmp_path / f"net{number}.py").write_text(code)
        start = launched(*layers, network=UserNetwork(file, 3, 4))
        assert start.size == 17 * 4 + 2 * 16  # the head, and BatchNorm's running statistics
        [done] = run([Train(supervised, model=start, batch=some_rows(10), steps=1)])
        assert done.flops == 10 * (2 * 3 * 16 + 3 * 2 * 16 * 4)


@pytest.mark.parametrize("method", ["fedavg", "fedbn", "fedbuff"])
def test_only_the_other_layers_travel(method):
    each = sizes.CLIENTS * (sizes.HEADER + sizes.FLOAT * sizes.ADAPTER_AND_CLASSIFIER)
    row_counts = sizes.TURNS * sizes.NUMBER * (method == "fedavg")
    expected = (sizes.ROUNDS + 1) * each, sizes.ROUNDS * each + row_counts
    assert sizes.traffic(method, platform={"frozen": ("hidden0", "hidden1")}) == expected


def test_frozen_layers_survive_a_lossy_codec_exactly():
    final = simulate(platform={"frozen": ("hidden0",)}, codec="int8").outcome.server["small"]
    whole = with_frozen_layers(final)
    before, after = Weights.initial(whole.network, 0).tensors(), whole.tensors()
    assert torch.equal(before["hidden0.weight"], after["hidden0.weight"])
    assert not torch.equal(before["hidden1.weight"], after["hidden1.weight"])


def file_of(tmp_path, network):
    tensors = network.initial(7)
    (tmp_path / "start.safetensors").write_bytes(save(dict(tensors)))
    return tmp_path / "start.safetensors", tensors


def test_a_file_gives_the_start_and_an_adapter_that_it_lacks_starts_afresh(tmp_path):
    file, tensors = file_of(tmp_path, WHOLE.variant(adapter=False))
    expected = WHOLE.flatten({**WHOLE.initial(0), **tensors})
    assert torch.equal(with_frozen_layers(launched("hidden0", file=file)).values, expected)
    with pytest.raises(SettingError, match="would stay random"):
        launched("adapter", file=file)


def test_mistakes_are_named(tmp_path):
    with pytest.raises(SettingError, match=r"no layer 'hiden0'.*hidden0"):
        launched("hiden0")
    with pytest.raises(SettingError, match="every layer is frozen"):
        launched("hidden0", "hidden1", "adapter", "classifier")
    file, _ = file_of(tmp_path, WHOLE.variant(classes=9))
    with pytest.raises(SettingError, match=r"'classifier.bias' of shape \(1, 9\)"):
        launched(file=file)
    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(SettingError, match="no whole safetensors file"):
        launched(file=file)
