"""Train several jobs of one shape at once, as batched matrix products."""

import math
from collections.abc import Hashable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property
from threading import Event
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from learning.jobs import DivergedError, Frozen, Train, Trained
from learning.models.dropout import Noise
from learning.models.networks import Network
from learning.optimizer import Optimizer
from learning.rows import Rows
from learning.training.batches import Feed, rows_seen
from learning.training.graphs import WORTH_CAPTURING_STEPS, Replayed, Step, is_replayable
from learning.training.model import Model
from learning.training.optimizers import StackedOptimizer
from learning.weights import Weights


class StoppedError(Exception):
    """The run was interrupted while a stack was training."""


class Done(NamedTuple):
    """A job's result, or the `DivergedError` in its place, and what it cost."""

    value: Any
    flops: float
    kind: str


@dataclass(frozen=True)
class Planned:
    """A training job with every default filled in."""

    job: Train
    steps: int
    batch_size: int
    learning_rate: float
    random: np.random.Generator
    optimizer: Optimizer = field(default_factory=Optimizer)
    class_balance: float = 0

    @cached_property
    def weights(self) -> dict[str, Weights]:
        """The trained and the frozen ones."""
        arguments = self.job.arguments.items()
        frozen = {name: held.weights for name, held in arguments if isinstance(held, Frozen)}
        return self.job.models | frozen

    @property
    def networks(self) -> list[Network]:
        return [weights.network for weights in self.weights.values()]

    @property
    def batch_rows(self) -> int:
        return max(1, min(self.batch_size, max(map(len, self.job.streams.values()))))

    def flops(self, per_row: Mapping[str, int]) -> float:
        """Given what the loss spends on a row of each stream."""
        streams, size = self.job.streams, self.batch_size
        return float(
            sum(n * rows_seen(len(streams[s]), size, self.steps) for s, n in per_row.items())
        )

    @property
    def shape(self) -> tuple[Hashable, ...]:
        """Equal for jobs that can share a stack. Its first two items decide a row's FLOPs."""
        arguments = tuple((name, _shape(value)) for name, value in self.job.arguments.items())
        decay_steps = self.steps if self.job.cosine_decay else None
        stepping = self.learning_rate, decay_steps, self.optimizer.rule
        return self.job.loss, arguments, self.batch_size, stepping


def _shape(argument: Any) -> Hashable:
    match argument:
        case Weights():
            return argument.network
        case Frozen():
            return Frozen, argument.weights.network
        case Rows():
            columns = {"x": argument.x, **argument.columns}
            kinds = ((name, t.shape[1:], t.dtype) for name, t in columns.items())
            return argument.channels, id(argument.scaler), *kinds
        case Tensor():
            return argument.shape, argument.dtype
    return type(argument).__name__, argument


class Stack:
    """Jobs, longest first, so that those still training are always a leading slice."""

    def __init__(self, plans: Sequence[Planned], device: torch.device, bfloat16: bool) -> None:
        self._plans = plans
        self._first = first = plans[0]
        self._device = device
        self._bfloat16 = bfloat16
        self._random = [plan.random for plan in plans]
        self._steps = [plan.steps for plan in plans]
        self._tensors = {
            name: self._stacked([plan.weights[name] for plan in plans]) for name in first.weights
        }
        self._given = {
            name: torch.stack([plan.job.arguments[name] for plan in plans]).to(device)
            for name, value in first.job.arguments.items()
            if isinstance(value, Tensor)
        }
        self._feeds = {
            name: Feed(
                [plan.job.streams[name] for plan in plans],
                self._steps,
                first.batch_size,
                self._random,
                device,
                first.class_balance,
            )
            for name in first.job.streams
        }
        self._optimizer = StackedOptimizer(
            self._trained_parameters(self._models(len(plans), None)),
            [plan.optimizer for plan in plans],
            first.networks[0],
        )
        self._totals: dict[str, Tensor] = {}
        self.flops_per_row: dict[str, int] = {}

    def _stacked(self, models: Sequence[Weights]) -> dict[str, Tensor]:
        own = [weights.tensors() for weights in models]
        return {name: torch.stack([t[name] for t in own]).to(self._device) for name in own[0]}

    def _models(self, jobs: int, noise: Noise | None) -> dict[str, Model]:
        return {
            name: Model(
                weights.network,
                {part: tensor[:jobs] for part, tensor in self._tensors[name].items()},
                noise if name in self._first.job.models else None,
                self._bfloat16,
            )
            for name, weights in self._first.weights.items()
        }

    def _trained_parameters(self, models: dict[str, Model]) -> list[Tensor]:
        return [tensor for name in self._first.job.models for tensor in models[name].parameters]

    def train(self, stop: Event) -> list[Done]:
        rates = torch.full((self._first.steps,), self._first.learning_rate, device=self._device)
        if self._first.job.cosine_decay:
            turned = torch.arange(len(rates), device=self._device) * math.pi / max(len(rates), 1)
            rates *= (1 + turned.cos()) / 2
        capturable = self._captures()
        if self._device.type == "cuda":
            # For a loss that draws from PyTorch. The job's stream stays where it is on the CPU.
            torch.cuda.manual_seed(int(deepcopy(self._random[0]).integers(2**32)))
        batch_rows = [plan.batch_rows for plan in self._plans]

        begin = 0
        for end in sorted(set(self._steps) - {0}):
            jobs = sum(steps >= end for steps in self._steps)
            replayed = capturable and end - begin >= WORTH_CAPTURING_STEPS
            noise = Noise(self._random[:jobs], batch_rows, reused=replayed)
            step = self._step_function(jobs, begin, noise)
            if replayed:
                step = Replayed(step)
            for number in range(begin, end):
                if stop.is_set():
                    raise StoppedError
                noise.redraw()
                plans = (feed.plan(number, jobs, not replayed) for feed in self._feeds.values())
                step([rates[number], *(tensor for plan in plans for tensor in plan)])
            begin = end
        return [self._result(job) for job in range(len(self._plans))]

    def _captures(self) -> bool:
        built_in = all(network.stackable for network in self._first.networks)
        return self._device.type == "cuda" and built_in and is_replayable(self._first.job)

    def _step_function(self, jobs: int, steps_done: int, noise: Noise) -> Step:
        """One step of the first `jobs` jobs, from a learning rate and each feed's plan."""
        models = self._models(jobs, noise)
        parameters = [tensor.requires_grad_() for tensor in self._trained_parameters(models)]
        given = {name: tensor[:jobs] for name, tensor in self._given.items()}
        arguments = self._first.job.arguments | given | models
        update = self._optimizer.stepper(jobs, steps_done)
        ones = torch.ones(jobs, device=self._device)

        def step(inputs: Sequence[Tensor]) -> None:
            noise.rewind()
            batches = {
                name: feed.batch(inputs[2 * number + 1], inputs[2 * number + 2])
                for number, (name, feed) in enumerate(self._feeds.items())
            }
            terms = self._first.job.loss(**(arguments | batches))
            if not self._totals:
                self._learn_from_first_step(terms, models, batches)
            for model in models.values():
                model.calls.clear()
            losses = [term for term in terms.values() if term.requires_grad]
            gradients = torch.autograd.grad(
                losses, parameters, [ones] * len(losses), materialize_grads=True
            )
            with torch.no_grad():
                update(gradients, inputs[0])
                for name, term in terms.items():
                    self._totals[name][:jobs].add_(term)

        return step

    def _learn_from_first_step(
        self, terms: Any, models: dict[str, Model], batches: dict[str, Any]
    ) -> None:
        """Find the loss's terms, and the FLOPs that it spends on a row of each stream."""
        if not isinstance(terms, dict) or any(term.ndim != 1 for term in terms.values()):
            raise TypeError("a loss returns {name: one number for each job}; see `batch.mean`")
        self._totals = {name: torch.zeros(len(self._plans), device=self._device) for name in terms}
        streams = {id(batch): name for name, batch in batches.items()}
        self.flops_per_row = dict.fromkeys(batches, 0)
        for model in models.values():
            for batch, flops in model.calls:
                self.flops_per_row[streams.get(id(batch), next(iter(batches)))] += flops

    def _result(self, job: int) -> Done:
        steps = self._steps[job]
        flops = self._plans[job].flops(self.flops_per_row)
        terms = {name: float(total[job]) / max(steps, 1) for name, total in self._totals.items()}
        models = {}
        for name, start in self._first.job.models.items():
            own = {part: tensor[job] for part, tensor in self._tensors[name].items()}
            models[name] = start.with_values(start.network.flatten(own).cpu())
        sums = terms | {name: float(weights.values.sum()) for name, weights in models.items()}
        if broken := [name for name, total in sums.items() if not math.isfinite(total)]:
            problem = f"`{broken[0]}` turned NaN or infinite in training; lower the learning rate"
            return Done(DivergedError(problem), flops, "train")
        optimizer, gradient = (
            self._optimizer.after(job, steps),
            self._optimizer.mean_gradient(job, steps),
        )
        return Done(Trained(models, optimizer, terms, gradient), flops, "train")
