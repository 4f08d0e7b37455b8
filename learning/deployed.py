"""Load one node's saved model with its guard, as `diagnose` and `export` use it."""

from dataclasses import dataclass
from pathlib import Path

import torch

from learning.densities.mixtures import Mixtures
from learning.guard import Guard
from learning.inputs.errors import RESTORE, InputError
from learning.inputs.names import listed, quoted, suggestion
from learning.saved import INDEX, Index, SavedPlatform, load_weights, model_file
from learning.weights import Weights

UNMOVED = 1e-6
"""Averaging copies of the initial weights changes them by rounding, and by less than this."""


@dataclass(frozen=True)
class Deployed:
    index: Index
    platform_name: str
    weights: Weights
    guard: Guard | None
    file: Path
    """That of the weights."""

    @property
    def platform(self) -> SavedPlatform:
        return self.index.platforms[self.platform_name]


def load_deployed(
    folder: Path,
    index: Index,
    node: str | None,
    platform: str,
    network_file: Path | None = None,
    seed: int | None = None,
    *,
    guarded: bool = True,
) -> Deployed:
    """A client's model, or the relay's. With the run's `seed`, an untrained one is refused."""
    number = index.clients[node].model if node else index.relay[platform]
    saved = index.clients[node].guard if node else index.relay_guards.get(platform)
    weights, path = load_weights(folder, index, number, network_file), model_file(folder, number)
    if (
        seed is not None
        and not isinstance(weights.network, Mixtures)
        and _is_initial(weights, seed)
    ):
        raise InputError(
            f"{path}: the model of {quoted(node) if node else 'the relay'} never trained, and still"
            " has its random initial weights; use another node's, or a run in which it trained"
        )
    if not (guarded and saved):
        if not index.labelled:
            raise InputError("this run had no labels, so it can diagnose only with its guard")
        return Deployed(index, platform, weights, None, path)
    densities = weights if saved.model == number else load_weights(folder, index, saved.model, None)
    if not isinstance(densities.network, Mixtures):
        raise InputError(f"{folder / INDEX}: a guard's model is no mixture; {RESTORE}")
    return Deployed(index, platform, weights, Guard(densities, saved.limit), path)


def _is_initial(weights: Weights, seed: int) -> bool:
    """BatchNorm's running statistics do not count, since they move even at a learning rate of 0."""
    initial, layout = weights.network.initial(seed), weights.network.layout
    return all(
        torch.allclose(tensor, initial[name], rtol=10 * UNMOVED, atol=UNMOVED)
        for name, tensor in weights.tensors().items()
        if layout[name].trainable
    )


def platforms_of(index: Index, node: str | None, platform: str | None) -> list[str]:
    """The platforms whose telemetry the chosen model reads."""
    if node is None and not index.relay:
        example = next(iter(index.clients))
        raise InputError(f"this run left no model on the relay; name a client, as --node {example}")
    if node is not None and node not in index.clients:
        raise InputError(f"no client is called {quoted(node)}; {suggestion(node, index.clients)}")
    platforms = [index.clients[node].platform] if node else list(index.relay)
    if platform is not None and platform not in platforms:
        raise InputError(f"the model reads {listed(platforms)}, not {quoted(platform)}")
    return [platform] if platform else platforms
