"""A network whose features and logits are its inputs, so that losses can be worked out on paper."""

from collections.abc import Mapping

import torch
from torch import Tensor

from learning.models.networks import Mlp
from learning.training.batches import Batch
from learning.training.model import Model


def model_of(network: Mlp, jobs: int = 1, **weights: list) -> Model:
    """A stack of equal models, with the given weight matrices and no biases."""
    tensors = {name: torch.zeros(entry.shape) for name, entry in network.layout.items()}
    tensors |= {f"{layer}.weight": torch.tensor(matrix) for layer, matrix in weights.items()}
    stacked = {name: t.repeat(jobs, 1, 1).requires_grad_() for name, t in tensors.items()}
    return Model(network, stacked, None, False)


def transparent(jobs: int = 1) -> Model:
    identity = [[1.0, 0.0], [0.0, 1.0]]
    return model_of(Mlp(2, (), 2, adapter=True), jobs, adapter=identity, classifier=identity)


def padded(jobs: int = 1, **columns: list) -> Batch:
    """The same rows for each job, and then a row of padding, whose ones no term may notice."""
    tensors = {name: torch.tensor(column) for name, column in columns.items()}
    rows = len(tensors["y"])
    stacked = {
        name: torch.stack([torch.cat([t, torch.ones_like(t[:1])])] * jobs)
        for name, t in tensors.items()
    }
    return Batch(stacked, torch.tensor([[1 / rows] * rows + [0.0]] * jobs))


def of_job(terms: Mapping[str, Tensor], job: int = 0) -> dict[str, float]:
    return {name: term[job].item() for name, term in terms.items()}


def idle_terms(terms: Mapping[str, Tensor], model: Model) -> list[str]:
    """The terms that would not move the model."""

    def moves(term: Tensor) -> bool:
        gradients = torch.autograd.grad(
            term.sum(), model.parameters, retain_graph=True, materialize_grads=True
        )
        return bool(sum(gradient.abs().sum() for gradient in gradients) > 1e-4)

    return [name for name, term in terms.items() if not moves(term)]
