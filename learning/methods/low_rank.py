"""Compress a change of weights with a truncated SVD of each matrix, as FedKD does."""

from collections.abc import Mapping
from typing import TypeAlias

import torch
from torch import Tensor

from learning import Change, Compute, Network

Compressed: TypeAlias = Mapping[str, tuple[Tensor, ...]]
"""For each tensor of a network, the tensor itself or two factors whose product stands for it."""


def factors(matrix: Tensor, energy: float) -> tuple[Tensor, ...]:
    """Keep the fewest singular values whose squares hold `energy` of the sum of all squares.

    The matrix goes whole when its factors would be no smaller, as those of a vector never are.
    """
    left, values, right = torch.linalg.svd(matrix, full_matrices=False)
    held = values.double().square().cumsum(0)
    rank = 1 + int((held < energy * held[-1]).sum())
    if rank * sum(matrix.shape) >= matrix.numel():
        return (matrix,)
    return left[:, :rank] * values[:rank], right[:rank]


def compress(change: Change, network: Network, energy: float) -> Compute:
    """The job that gives a `Compressed` change. All of the network's tensors are matrices."""
    matrices = network.split(change.values)
    return Compute(
        lambda: {name: factors(matrix, energy) for name, matrix in matrices.items()},
        sum(_svd_flops(*sorted(matrix.shape)) for matrix in matrices.values()),
        "svd",
    )


def _svd_flops(short: int, long: int) -> int:
    """The usual estimate for a thin SVD with both sets of vectors."""
    return 6 * long * short**2 + 20 * short**3


def restored(change: Compressed, network: Network) -> Change:
    matrices = {
        name: parts[0] if len(parts) == 1 else parts[0] @ parts[1] for name, parts in change.items()
    }
    return Change(network.flatten(matrices))


def number_count(change: Compressed) -> int:
    return sum(part.numel() for parts in change.values() for part in parts)
