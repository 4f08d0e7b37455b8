"""Find the GPUs that train as the CPU does, and set one up for work."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Event

import torch
from torch import Tensor

from learning.inputs.errors import InputError
from learning.jobs import Terms, Train
from learning.models.networks import Mlp
from learning.rows import Rows
from learning.seeds import stream
from learning.training.batches import Batch
from learning.training.graphs import WORTH_CAPTURING_STEPS
from learning.training.inference import CPU, logits_of
from learning.training.model import Model
from learning.training.stack import Planned, Stack
from learning.weights import Weights

TOLERANCE = 1e-3
"""Of the trial's logits. Rounding moves them by far less, and one lost step by far more."""


def _trial_loss(model: Model, batch: Batch) -> Terms:
    chosen = model(batch).logits.log_softmax(-1).gather(-1, batch.y.unsqueeze(-1))
    return {"cross_entropy": -batch.mean(chosen.squeeze(-1))}


def check_device(name: str) -> None:
    if name not in ("auto", "cpu", "cuda"):
        raise InputError(f"unknown device {name!r}; use auto, cpu or cuda")


def usable_gpus(name: str, most: int | None = None) -> list[int]:
    """The GPUs for `--device name`, by number. With none, the work is the CPU's."""
    check_device(name)
    present = torch.cuda.device_count() if name != "cpu" and torch.cuda.is_available() else 0
    usable: list[int] = []
    faults = []
    for number in range(present):
        if fault := _fault(number):
            faults.append(f"GPU {number} is not used: {fault}")
        else:
            usable.append(number)
        if len(usable) == most:
            break
    if name == "cuda" and not usable:
        problem = "\n".join(faults) or "PyTorch finds no CUDA device"
        raise InputError(f"{problem}; use --device cpu")
    for fault in faults:
        logging.getLogger(__name__).warning("%s.", fault)
    return usable


@contextmanager
def computing_on(device: torch.device) -> Iterator[None]:
    """On a GPU: a stream that can be captured, and convolutions in full float32 that repeat."""
    if device.type != "cuda":
        yield
        return
    exact = torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False)
    try:
        with torch.cuda.stream(_stream(device)), exact:
            yield
    except torch.OutOfMemoryError as error:
        raise MemoryError("the GPU's memory ran out; use fewer workers, or --device cpu") from error


@cache
def _stream(device: torch.device) -> torch.cuda.Stream:
    return torch.cuda.Stream(device)


@cache
def _fault(number: int) -> str | None:
    """PyTorch calls a GPU available even if it has no kernels for it, so train on it and see."""
    expected = _trial(CPU)
    try:
        gap = float((_trial(torch.device("cuda", number)) - expected).abs().max())
    except Exception as error:
        first_line = str(error).partition("\n")[0]
        return f"a trial of a few training steps failed ({type(error).__name__}: {first_line})"
    if gap <= TOLERANCE:
        return None
    return f"after a few training steps, its logits differ from the CPU's by {gap:.2g}"


def _trial(device: torch.device) -> Tensor:
    """The logits of two jobs of unequal length, each long enough to be captured and replayed."""
    start = Weights.initial(Mlp(4, (16,), 2, dropout=0.25, activation="tanh"), 0)
    x = torch.from_numpy(stream(0, "trial").normal(size=(40, 4))).float()
    job = Train(_trial_loss, model=start, batch=Rows(x, (x[:, 0] > 0).long()))
    plans = [
        Planned(job, length * WORTH_CAPTURING_STEPS, 16, 0.02, stream(0, "trial", length))
        for length in (2, 1)
    ]
    with computing_on(device), torch.enable_grad():
        trained = [done.value for done in Stack(plans, device, bfloat16=False).train(Event())]
        if diverged := [result for result in trained if isinstance(result, Exception)]:
            raise diverged[0]
        return torch.cat([logits_of(result.weights, x, device) for result in trained])
