"""Weights as a loss sees them: a stack of models, one for each job, that can be called."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import torch
from torch import Tensor

from learning.models.channels import lined_up
from learning.models.dropout import Noise
from learning.models.networks import Network, Output, Pass
from learning.rows import widened
from learning.training.batches import Batch


@dataclass(frozen=True)
class Model:
    """Weights as a loss receives them: one model for each job of a stack.

    Attributes
    ----------
    network
        Their architecture.
    tensors
        Each with a leading job axis.
    random
        Each job's stream, for a model in training. A frozen model has none.
    bfloat16
        Whether matrix products are in bfloat16.
    calls
        The batch and the FLOPs a row of each call, from which the jobs' time is charged.
    """

    network: Network
    tensors: Mapping[str, Tensor]
    random: Noise | None
    bfloat16: bool
    calls: list[tuple[Batch | None, int]] = field(default_factory=list)

    @property
    def parameters(self) -> list[Tensor]:
        """The trainable tensors, each with a leading job axis."""
        layout = self.network.layout
        return [tensor for name, tensor in self.tensors.items() if layout[name].trainable]

    def __call__(self, rows: Batch | Tensor) -> Output:
        """Run the models.

        Parameters
        ----------
        rows
            A batch, or any tensor [jobs, rows, inputs].

        Returns
        -------
        Output
            Features and logits, each [jobs, rows, ...].
        """
        batch, x = (rows, rows.x) if isinstance(rows, Batch) else (None, rows)
        training = None
        if self.random is not None:
            share = batch.share if batch else x.new_full(x.shape[:2], 1 / x.shape[1])
            training = Pass(self.random, share)
        # The gradient of the inputs costs as much as the forward pass.
        flops = (1 + x.requires_grad) * self.network.flops_per_row
        self.calls.append((batch, self.network.training_flops_per_row if training else flops))
        x = lined_up(x, batch.channels if batch else (), self.network.channels)
        x = widened(x, self.network.inputs)
        if not self.bfloat16:
            return self.network.forward(self.tensors, x, training)
        with torch.autocast(x.device.type, torch.bfloat16, cache_enabled=False):
            features, logits = self.network.forward(self.tensors, x, training)
        return Output(features.float(), logits.float())
