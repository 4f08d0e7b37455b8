"""Run weights over many rows, in eval mode."""

from collections.abc import Iterator

import torch
from torch import Tensor

from learning.models.networks import Output
from learning.rows import widened
from learning.weights import Weights

CPU = torch.device("cpu")
# On the CPU, a chunk's activations should stay in the cache.
CHUNK_ROWS = {"cpu": 512, "cuda": 65_536}


def _chunks(weights: Weights, x: Tensor, device: torch.device) -> Iterator[Output]:
    network = weights.network
    tensors = {name: t.unsqueeze(0) for name, t in network.split(weights.values.to(device)).items()}
    for chunk in x.split(CHUNK_ROWS[device.type]):
        inputs = widened(chunk.to(device), network.inputs).unsqueeze(0)
        features, logits = network.forward(tensors, inputs, None)
        yield Output(features[0], logits[0])


@torch.no_grad()
def infer(weights: Weights, x: Tensor, device: torch.device = CPU) -> Output:
    features, logits = zip(*_chunks(weights, x, device), strict=True)
    return Output(torch.cat(features).cpu(), torch.cat(logits).cpu())


@torch.no_grad()
def logits_of(weights: Weights, x: Tensor, device: torch.device = CPU) -> Tensor:
    """The same without the features, which for many rows take far more memory."""
    return torch.cat([output.logits for output in _chunks(weights, x, device)]).cpu()
