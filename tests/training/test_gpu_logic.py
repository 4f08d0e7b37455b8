"""What the trainer does on a GPU, tried with stand-ins on the CPU. No CUDA kernel runs here."""

import functools

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from learning.inputs.errors import InputError
from learning.jobs import Compute, Train
from learning.losses import supervised
from learning.models.draws import OwnDraws, drawing_from, generator
from learning.models.dropout import Noise
from learning.seeds import stream
from learning.training import devices, stack
from learning.training.inference import CPU
from learning.training.trainer import choose_device
from learning.weights import Weights
from tests.training.stand_ins import Graph, capture_on_the_cpu
from tests.training.test_trainer import NETWORK, run, some_rows, waits_for_the_device

START = Weights.initial(NETWORK.variant(activation="tanh", dropout=0.3), 0)
TRIAL = devices._trial


def weights_of(jobs):
    return [done.value.weights.values for done in run(jobs, batch_size=16)]


def test_replays_draw_the_masks_and_give_the_weights_of_plain_steps(monkeypatch):
    jobs = [Train(supervised, model=START, batch=some_rows(n), steps=n) for n in (40, 21, 5)]
    plain = weights_of(jobs)
    capture_on_the_cpu(monkeypatch)
    torch.testing.assert_close(weights_of(jobs), plain, atol=1e-5, rtol=0)
    assert Graph.replays == (21 - 5 - 2) + (40 - 21 - 2)


def test_a_users_loss_runs_in_python_at_every_step(monkeypatch):
    draws = []

    @functools.wraps(supervised)
    def mixup(model, batch):
        draws.append(None)
        return supervised(model, batch)

    capture_on_the_cpu(monkeypatch)
    run([Train(mixup, model=START, batch=some_rows(20), steps=30)])
    assert (len(draws), Graph.replays) == (30, 0)


def test_after_a_failed_capture_each_step_still_counts_once(monkeypatch):
    start = Weights.initial(START.network.variant(batch_norm=True), 0)
    jobs = [Train(waits_for_the_device, model=start, batch=some_rows(32), steps=15)]
    plain = weights_of(jobs)
    capture_on_the_cpu(monkeypatch)
    monkeypatch.setattr(stack.Stack, "_captures", lambda _: True)
    assert torch.equal(weights_of(jobs)[0], plain[0])
    assert Graph.replays == 0


@given(st.integers(1, 9), st.integers(0, 9), st.integers(1, 20))
def test_a_jobs_masks_do_not_depend_on_its_stack(rows, padding, width):
    alone = Noise([stream(0, "job")], [rows])
    stacked = Noise([stream(0, "other"), stream(0, "job")], [rows + padding, rows])
    for _ in range(2):
        own = alone.dropped(torch.ones(1, rows, width), 0.5)[0]
        assert torch.equal(
            stacked.dropped(torch.ones(2, rows + padding, width), 0.5)[1, :rows], own
        )


@pytest.mark.parametrize("layer", [nn.Dropout(0.4), nn.Dropout(0.4, True), nn.Dropout1d(0.4)])
def test_a_users_dropout_draws_on_the_cpu_whatever_the_device(layer):
    def dropped(device, drawing):
        own, h = generator(1), torch.ones(4, 6, 5, device=device)
        with drawing(own):
            return layer(h), own

    def on_the_cpu(own):
        return OwnDraws(own, frozenset())

    plain, after = dropped("cpu", drawing_from)
    assert torch.equal(dropped("cpu", on_the_cpu)[0], plain)
    assert torch.equal(dropped("meta", on_the_cpu)[1].get_state(), after.get_state())


def without_kernels(patch):
    raise RuntimeError("CUDA error: no kernel image is available\nand advice")


def with_empty_replays(patch):
    capture_on_the_cpu(patch)
    patch.setattr(Graph, "replay", lambda graph: None)


@pytest.fixture
def gpus(monkeypatch):
    """Fill it with a function for each GPU, which prepares the CPU to act as that one."""
    kinds = []

    def trial(device):
        with monkeypatch.context() as patch:
            if device.type == "cuda":
                kinds[device.index](patch)
            return TRIAL(CPU)

    monkeypatch.setattr(devices, "_trial", trial)
    monkeypatch.setattr(devices, "_fault", devices._fault.__wrapped__)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: len(kinds))
    return kinds


def test_only_gpus_that_agree_with_the_cpu_are_taken(gpus, caplog):
    gpus += [without_kernels, capture_on_the_cpu, with_empty_replays, capture_on_the_cpu]
    assert devices.usable_gpus("auto") == [1, 3]
    assert "no kernel image" in caplog.messages[0]
    assert "GPU 2 is not used: after a few training steps, its logits differ" in caplog.messages[1]
    assert choose_device("cuda") == torch.device("cuda", 1)
    assert choose_device("cpu") == CPU


def test_without_a_working_gpu_auto_takes_the_cpu_and_cuda_is_refused(gpus):
    gpus.append(without_kernels)
    assert choose_device("auto") == CPU
    with pytest.raises(InputError, match=r"no kernel image is available\); use --device cpu"):
        choose_device("cuda")


def test_work_on_a_gpu_has_exact_convolutions_and_plain_memory_errors(monkeypatch):
    def flags():
        return torch.backends.cudnn.allow_tf32, torch.backends.cudnn.deterministic

    def exhaust():
        raise torch.OutOfMemoryError

    monkeypatch.setattr(devices, "_stream", lambda device: None)
    before, gpu = flags(), torch.device("cuda", 0)
    assert run([Compute(flags, 0)], gpu)[0].value == (False, True)
    with pytest.raises(MemoryError, match="GPU"):
        run([Compute(exhaust, 0)], gpu)
    assert flags() == before
