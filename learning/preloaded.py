"""A network that is launched with trained weights, or with frozen layers, or both."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load
from torch import Tensor

from learning.inputs.errors import SettingError
from learning.inputs.names import quoted, suggestion
from learning.models.networks import Entry, Network, Output, Pass
from learning.weights import Weights


@dataclass(frozen=True)
class Preloaded(Network):
    """`whole`, less its frozen tensors: every node holds those from launch, as part of the network.

    They are in no `Weights`, so no method can train, average, send or change them.
    """

    whole: Network
    frozen: frozenset[str]
    seed: int
    loaded: Mapping[str, Tensor] = field(compare=False, repr=False)
    """Tensors that replace the initial ones of the same name and shape."""
    file: Path | None
    """Where they came from."""

    def __post_init__(self) -> None:
        for name in ("inputs", "classes", "channels", "stackable", "replayable"):
            object.__setattr__(self, name, getattr(self.whole, name))

    @cached_property
    def layout(self) -> Mapping[str, Entry]:
        return {name: entry for name, entry in self.whole.layout.items() if name not in self.frozen}

    @property
    def feature_width(self) -> int:
        return self.whole.feature_width

    @property
    def flops_per_row(self) -> int:
        return self.whole.flops_per_row

    @property
    def values_per_row(self) -> int:
        return self.whole.values_per_row

    @cached_property
    def training_flops_per_row(self) -> int:
        return self.whole.training_flops(self.frozen)

    def variant(self, **changes: Any) -> "Preloaded":
        return replace(self, whole=self.whole.variant(**changes))

    def _start(self, seed: int) -> dict[str, Tensor]:
        drawn = dict(self.whole.initial(seed))
        return drawn | {
            n: t for n, t in self.loaded.items() if n in drawn and t.shape == drawn[n].shape
        }

    def initial(self, seed: int) -> Mapping[str, Tensor]:
        return {name: tensor for name, tensor in self._start(seed).items() if name in self.layout}

    @cached_property
    def _held(self) -> dict[torch.device, dict[str, Tensor]]:
        own = {name: t for name, t in self._start(self.seed).items() if name in self.frozen}
        return {torch.device("cpu"): own}

    def frozen_tensors(self, device: torch.device) -> Mapping[str, Tensor]:
        if device not in self._held:
            self._held[device] = {
                n: t.to(device) for n, t in self._held[torch.device("cpu")].items()
            }
        return self._held[device]

    def forward(self, tensors: Mapping[str, Tensor], x: Tensor, training: Pass | None) -> Output:
        held = {n: t.expand(len(x), *t.shape) for n, t in self.frozen_tensors(x.device).items()}
        return self.whole.forward({**held, **tensors}, x, training)


def with_frozen_layers(weights: Weights) -> Weights:
    """The same model as weights of the whole network, which need nothing else in order to run."""
    network = weights.network
    if not isinstance(network, Preloaded):
        return weights
    tensors = {**network.frozen_tensors(weights.values.device), **weights.tensors()}
    return Weights(network.whole, network.whole.flatten(tensors))


def preloaded(
    network: Network, layers: Sequence[str], file: Path | None, seed: int, key: str
) -> Network:
    """The network with a platform's `frozen` and `initial_weights`. `key` is that platform's."""
    frozen = _tensors_of(network, layers, f"{key}.frozen")
    loaded = _loaded(network, file, frozen, f"{key}.initial_weights") if file else {}
    frozen |= network.constants
    return Preloaded(network, frozen, seed, loaded, file) if frozen or file else network


def _tensors_of(network: Network, layers: Sequence[str], key: str) -> frozenset[str]:
    """A layer's name covers all the parameters below it. Running statistics are never frozen."""
    trainable = [name for name, entry in network.layout.items() if entry.trainable]
    known, frozen = [*trainable, *sorted(network.constants)], set[str]()
    for layer in layers:
        if not (own := {name for name in known if f"{name}.".startswith(f"{layer}.")}):
            names = dict.fromkeys(name.rpartition(".")[0] or name for name in known)
            raise SettingError(
                key, f"there is no layer {quoted(layer)}; {suggestion(layer, names)}"
            )
        frozen |= own
    if frozen.issuperset(trainable):
        raise SettingError(key, "every layer is frozen, so nothing could learn; leave one free")
    return frozenset(frozen)


def _loaded(network: Network, file: Path, frozen: frozenset[str], key: str) -> dict[str, Tensor]:
    """Layers that the file lacks start afresh, but nothing in it may go unused."""
    try:
        tensors = load(file.read_bytes())
    except OSError as error:
        raise SettingError(key, f"{file}: {error.strerror}; check the path") from error
    except SafetensorError as error:
        problem = f"{file} is no whole safetensors file; name one, as a run saves in `models`"
        raise SettingError(key, problem) from error
    loaded = {name: t.float() for name, t in sorted(tensors.items()) if t.is_floating_point()}
    if not loaded:
        raise SettingError(key, f"{file} holds no weights; name a model's file")
    for name, tensor in loaded.items():
        wanted = network.layout[name].shape if name in network.layout else "no such tensor"
        if tuple(tensor.shape) != wanted:
            raise SettingError(
                key,
                f"{file} has {quoted(name)} of shape {tuple(tensor.shape)}, and the network has "
                f"{wanted}; use the same layers, channels and classes, or take it out of the file",
            )
        if not tensor.isfinite().all():
            raise SettingError(key, f"{file} is damaged: {quoted(name)} is not finite; restore it")
    if missing := sorted(frozen - loaded.keys()):
        problem = f"{file} lacks {quoted(missing[0])}, which would stay random; do not freeze it"
        raise SettingError(key, problem)
    return loaded
