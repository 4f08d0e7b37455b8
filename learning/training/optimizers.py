"""Fused Adam and SGD over a stack, in which each job keeps its own memory and step count."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

import torch
from torch import Tensor

from learning.models.networks import Network
from learning.optimizer import AdamState, Optimizer
from learning.weights import Change, Weights

Update = Callable[[Sequence[Tensor], Tensor], None]
"""Takes one step, given the gradients and the learning rate."""


class StackedOptimizer:
    """Calls the kernels itself, since a `torch.optim` optimiser costs a second of imports.

    The jobs' optimisers share one rule, and `network` is that of their first model.
    """

    def __init__(
        self, parameters: Sequence[Tensor], optimizers: Sequence[Optimizer], network: Network
    ) -> None:
        self._parameters = parameters
        self._optimizers = optimizers
        self._rule = rule = optimizers[0]
        is_adam = rule.name == "adam"
        self._means = [torch.zeros_like(t) for t in parameters if is_adam or rule.momentum]
        self._squares = [torch.zeros_like(t) for t in parameters if is_adam]
        self._sums = [torch.zeros_like(t) for t in parameters if rule.averages_gradients]
        self._earlier_steps = [own.state.steps if own.state else 0 for own in optimizers]
        for job, own in enumerate(optimizers):
            if own.state:
                memory = (*self._means, *self._squares)
                saved = (*own.state.means, *own.state.squares)
                if [t.shape[1:] for t in memory] != [t.shape for t in saved]:
                    raise ValueError("the optimiser's state is that of another rule or network")
                for stacked, tensor in zip(memory, saved, strict=True):
                    stacked[job] = tensor
        self._hook_inputs = [
            [
                torch.stack(layer).to(parameters[0].device)
                for layer in zip(*(_trained(network, c.values) for c in changes), strict=True)
            ]
            for changes in zip(*(own.hook_inputs for own in optimizers), strict=True)
        ]

    def stepper(self, jobs: int, steps_done: int) -> Update:
        """The step of the first `jobs` jobs."""
        update = self._adam(jobs, steps_done) if self._rule.name == "adam" else self._sgd(jobs)
        hook, sums = self._rule.hook, [tensor[:jobs] for tensor in self._sums]
        inputs = [[tensor[:jobs] for tensor in layers] for layers in self._hook_inputs]

        def step(gradients: Sequence[Tensor], learning_rate: Tensor) -> None:
            if sums:
                torch._foreach_add_(sums, list(gradients))
            if hook:
                shapes = [gradient.shape for gradient in gradients]
                gradients = hook(list(gradients), *inputs)
                # The kernels check no sizes.
                if [gradient.shape for gradient in gradients] != shapes:
                    raise TypeError("a hook returns a list of gradients, in the shapes that it got")
            update([gradient.contiguous() for gradient in gradients], learning_rate)

        return step

    def _sgd(self, jobs: int) -> Update:
        parameters, means = ([t[:jobs] for t in own] for own in (self._parameters, self._means))

        def update(gradients: Sequence[Tensor], learning_rate: Tensor) -> None:
            # Momentum that starts at 0 makes the first step like every other.
            torch._fused_sgd_(
                parameters,
                list(gradients),
                means,
                weight_decay=self._rule.weight_decay,
                momentum=self._rule.momentum,
                lr=learning_rate,
                dampening=0.0,
                nesterov=False,
                maximize=False,
                is_first_step=False,
            )

        return update

    def _adam(self, jobs: int, steps_done: int) -> Update:
        # Neighbouring jobs with equal counts, as all fresh ones have, share one set of views.
        sizes, earlier = [], []
        for steps, equal in groupby(self._earlier_steps[:jobs]):
            sizes.append(len(list(equal)))
            earlier.append(steps + steps_done)

        def views(tensors: Sequence[Tensor]) -> list[Tensor]:
            return [view for tensor in tensors for view in tensor[:jobs].split_with_sizes(sizes)]

        counts = torch.tensor(earlier, dtype=torch.float32, device=self._parameters[0].device)
        counters = list(counts.unbind()) * len(self._parameters)
        parameters, means, squares = map(views, (self._parameters, self._means, self._squares))

        def update(gradients: Sequence[Tensor], learning_rate: Tensor) -> None:
            counts.add_(1)
            torch._fused_adam_(
                parameters,
                list(gradients) if len(sizes) == 1 else views(gradients),
                means,
                squares,
                [],
                counters,
                lr=learning_rate,
                beta1=self._rule.betas[0],
                beta2=self._rule.betas[1],
                weight_decay=self._rule.weight_decay,
                eps=self._rule.epsilon,
                amsgrad=False,
                maximize=False,
            )

        return update

    def after(self, job: int, steps_done: int) -> Callable[[], Optimizer]:
        """Gives the job's optimiser with its memory, which is copied out only for those who ask."""
        steps = self._earlier_steps[job] + steps_done
        return partial(_remembering, self._optimizers[job], steps, self._means, self._squares, job)

    def mean_gradient(self, job: int, steps_done: int) -> Tensor | None:
        sums = [tensor[job].flatten() for tensor in self._sums]
        return torch.cat(sums).cpu() / max(steps_done, 1) if sums else None


def _remembering(
    optimizer: Optimizer, steps: int, means: Sequence[Tensor], squares: Sequence[Tensor], job: int
) -> Optimizer:
    own = (tuple(tensor[job].clone() for tensor in moments) for moments in (means, squares))
    return replace(optimizer, state=AdamState(steps, *own))


def _trained(network: Network, values: Tensor) -> list[Tensor]:
    """Views of the trainable tensors, with which `values` begins."""
    shapes = [entry.shape for entry in network.layout.values() if entry.trainable]
    pieces = values[: network.trainable_size].split([math.prod(shape) for shape in shapes])
    return [piece.view(shape) for piece, shape in zip(pieces, shapes, strict=True)]


def apply_change(
    weights: Weights, change: Change, optimizer: Optimizer, learning_rate: float
) -> tuple[Weights, Optimizer]:
    """Take one step of an optimiser, with minus the change as the gradient.

    Parameters
    ----------
    weights
        Such as the relay's model. Running statistics take their change as it is.
    change
        Such as the mean of the uploads, minus `weights`.
    optimizer, learning_rate
        Plain SGD at a rate of 1 gives `weights + change`.

    Returns
    -------
    tuple of Weights and Optimizer
        The new weights, and the optimiser for the next step.
    """
    network, values = weights.network, weights.values.clone()
    values[network.trainable_size :] += change.values[network.trainable_size :]
    parameters, gradients = (
        [tensor.unsqueeze(0) for tensor in _trained(network, vector)]
        for vector in (values, -change.values)
    )
    stacked = StackedOptimizer(parameters, [optimizer], network)
    stacked.stepper(1, 0)(gradients, torch.tensor(float(learning_rate)))
    return weights.with_values(values), stacked.after(0, 1)()
