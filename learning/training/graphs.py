"""Replay a training step as a CUDA graph, since on a GPU the cost is launching kernels."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import torch
from torch import Tensor

from learning.jobs import Train

WARM_UP_STEPS = 2
WORTH_CAPTURING_STEPS = 12
Step = Callable[[Sequence[Tensor]], None]


def is_replayable(job: Train) -> bool:
    """A replay skips Python, so it would freeze whatever a loss draws, counts or decides there.

    Only this package's own losses and hooks are known to do none of that.
    """
    hook = job.optimizer and job.optimizer.hook
    functions = [job.loss, *filter(callable, (hook, *job.arguments.values()))]
    homes = (getattr(function, "__globals__", {}).get("__name__", "") for function in functions)
    return all(home.startswith("learning.") for home in homes)


class Replayed:
    """Runs `step` as it is a few times, then captures it and replays it on new inputs.

    All of that is on the current stream, which `devices.computing_on` sets: an autograd node that
    was made on another would break the capture.
    """

    def __init__(self, step: Step) -> None:
        self._step = step
        self._calls = 0
        self._inputs: list[Tensor] = []
        self._graph: torch.cuda.CUDAGraph | None = None

    def __call__(self, inputs: Sequence[Tensor]) -> None:
        if self._calls == WARM_UP_STEPS:
            self._capture(inputs)
        self._calls += 1
        if self._graph is None:
            self._step(inputs)
            return
        for fixed, tensor in zip(self._inputs, inputs, strict=True):
            fixed.copy_(tensor)
        self._graph.replay()

    def _capture(self, inputs: Sequence[Tensor]) -> None:
        """Capturing runs no kernel, so after a failure the step is still to do, whole."""
        self._inputs = [tensor.clone() for tensor in inputs]
        graph = torch.cuda.CUDAGraph()
        with suppress(RuntimeError):
            with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
                self._step(self._inputs)
            self._graph = graph
