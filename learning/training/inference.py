"""Run weights over many rows, in eval mode."""

from collections.abc import Iterator

import torch
from torch import Tensor

from learning.data.dataset import Scaler
from learning.models.channels import Channels, lined_up
from learning.models.networks import Output
from learning.rows import reader, widened
from learning.weights import Weights

CPU = torch.device("cpu")
# On the CPU, a chunk's activations should stay in the cache.
CHUNK_ROWS = {"cpu": 512, "cuda": 65_536}
USUAL_ROW_VALUES = 4096
"""A chunk of wider rows, such as images, has fewer of them."""


def _chunks(
    weights: Weights, x: Tensor, device: torch.device, channels: Channels, scaler: Scaler | None
) -> Iterator[Output]:
    network, read = weights.network, reader(x, scaler, device)
    tensors = {name: t.unsqueeze(0) for name, t in network.split(weights.values.to(device)).items()}
    widening = -(-network.values_per_row // USUAL_ROW_VALUES)
    for chunk in x.split(max(1, CHUNK_ROWS[device.type] // widening)):
        inputs = lined_up(read(chunk.to(device)), channels, network.channels)
        features, logits = network.forward(tensors, widened(inputs, network.inputs)[None], None)
        yield Output(features[0], logits[0])


@torch.no_grad()
def infer(
    weights: Weights,
    x: Tensor,
    device: torch.device = CPU,
    channels: Channels = (),
    scaler: Scaler | None = None,
) -> Output:
    """`channels` and `scaler` are those of the rows, as in `Rows`."""
    chunks = _chunks(weights, x, device, channels, scaler)
    features, logits = zip(*chunks, strict=True)
    return Output(torch.cat(features).cpu(), torch.cat(logits).cpu())


@torch.no_grad()
def logits_of(
    weights: Weights,
    x: Tensor,
    device: torch.device = CPU,
    channels: Channels = (),
    scaler: Scaler | None = None,
) -> Tensor:
    """The same without the features, which for many rows take far more memory."""
    chunks = _chunks(weights, x, device, channels, scaler)
    return torch.cat([output.logits for output in chunks]).cpu()
