"""A run's deployed models on disk: safetensors, and JSON for everything else."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, TypeAdapter, ValidationError, model_validator
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from learning.data.dataset import Dataset, Scaler
from learning.data.live import Spares
from learning.data.splitting.partition import NORMAL_NAMES
from learning.densities.mixtures import Mixtures
from learning.guard import Guard
from learning.inputs.errors import RESTORE, InputError
from learning.inputs.names import plain, quoted
from learning.models.convolutional import Cnn
from learning.models.networks import Mlp, Network
from learning.models.user_network import UserNetwork
from learning.preloaded import with_frozen_layers
from learning.saved_guards import Guards
from learning.weights import Weights

INDEX = "models.json"


class SavedPlatform(BaseModel):
    channels: tuple[str, ...]
    mean: list[FiniteFloat]
    scale: list[Annotated[FiniteFloat, Field(gt=0)]]

    @model_validator(mode="after")
    def _scales_each_channel(self) -> Self:
        if not len(self.channels) == len(self.mean) == len(self.scale):
            raise ValueError("the lengths differ")
        return self

    @property
    def scaler(self) -> Scaler:
        return Scaler(np.array(self.mean), np.array(self.scale))


class SavedModel(BaseModel):
    inputs: int
    layers: dict[str, Any] | None
    """The built-in network's fields, or None for a user's own, whose code is not saved."""
    mixtures: dict[str, Any] | None = None
    """In place of `layers`, the fields of a model that is a mixture for each class."""
    channels: tuple[str, ...] = ()
    """The names of its inputs. A model saved without them reads its platform's in order."""


class SavedGuard(BaseModel):
    model: int = Field(ge=0)
    """Its densities, which are saved as any model is."""
    limit: FiniteFloat = Field(gt=0)


class SavedClient(BaseModel):
    platform: str
    model: int = Field(ge=0)
    guard: SavedGuard | None = None


class Index(BaseModel):
    """Model number n is in `model-n.safetensors`. Nodes with the same weights share a file."""

    classes: tuple[str, ...]
    reading: dict[str, Any]
    platforms: dict[str, SavedPlatform]
    models: list[SavedModel]
    relay: dict[str, int]
    """The relay's model for each platform, if the method has one."""
    relay_guards: dict[str, SavedGuard | None] = Field(default_factory=dict)
    clients: dict[str, SavedClient]
    normal: int | None = Field(default=None, ge=0)
    labelled: bool = True
    new_classes: tuple[int, ...] = ()
    """The outputs for a live mission's new faults, which the scalers never saw."""

    @property
    def spares(self) -> Spares:
        return Spares.of(self.classes, self.new_classes)

    @property
    def unknown(self) -> str:
        """The name of the guard's answer, which no class has."""
        name = "unknown"
        while plain(name) in map(plain, self.classes):
            name = f"new {name}"
        return name

    @model_validator(mode="after")
    def _finds_the_normal_class(self) -> Self:
        """Version 0.1 saved only the names, with the normal class first."""
        is_named = any(plain(name) in NORMAL_NAMES for name in self.classes[:1])
        if "normal" not in self.model_fields_set and is_named:
            self.normal = 0
        return self

    @model_validator(mode="after")
    def _knows_its_platforms_and_classes(self) -> Self:
        if {*self.relay, *(own.platform for own in self.clients.values())} - self.platforms.keys():
            raise ValueError("a platform is missing")
        if not {self.normal or 0, *self.new_classes} <= set(range(len(self.classes))):
            raise ValueError("a class is missing")
        return self


def model_file(folder: Path, number: int) -> Path:
    return folder / f"model-{number}.safetensors"


def save_models(
    folder: Path,
    dataset: Dataset,
    server: Mapping[str, Weights],
    clients: Sequence[Weights],
    guards: Guards | None = None,
) -> None:
    guards = guards or Guards({}, [None] * len(clients))
    folder.mkdir()
    densities = [guard.densities for guard in (*guards.relay.values(), *guards.clients) if guard]
    numbers = {w: n for n, w in enumerate(dict.fromkeys([*server.values(), *clients, *densities]))}

    def saved(guard: Guard | None) -> SavedGuard | None:
        return SavedGuard(model=numbers[guard.densities], limit=guard.limit) if guard else None

    models = [with_frozen_layers(weights) for weights in numbers]
    for number, weights in enumerate(models):
        tensors = {name: tensor.clone() for name, tensor in weights.tensors().items()}
        # safetensors' own `save_file` makes a file that only its owner can read.
        model_file(folder, number).write_bytes(save(tensors))
    described = {network: _described(network) for network in {each.network for each in models}}
    index = Index(
        classes=dataset.classes,
        reading=dict(dataset.reading),
        platforms={
            name: SavedPlatform(
                channels=data.channels,
                mean=data.scaler.mean.tolist(),
                scale=data.scaler.scale.tolist(),
            )
            for name, data in dataset.platforms.items()
        },
        models=[described[weights.network] for weights in models],
        relay={platform: numbers[weights] for platform, weights in server.items()},
        relay_guards={platform: saved(guard) for platform, guard in guards.relay.items()},
        clients={
            data.name: SavedClient(platform=data.platform, model=numbers[weights], guard=saved(own))
            for data, weights, own in zip(dataset.clients, clients, guards.clients, strict=True)
        },
        normal=dataset.normal,
        labelled=dataset.labelled,
        new_classes=dataset.live.new_classes if dataset.live else (),
    )
    (folder / INDEX).write_text(index.model_dump_json(indent=1), "utf-8")


def _described(network: Network) -> SavedModel:
    if isinstance(network, Mixtures):
        fields = {"form": network.form, "components": network.components}
        return SavedModel(
            inputs=network.inputs, layers=None, mixtures=fields, channels=network.channels
        )
    layers = (
        TypeAdapter(type(network)).dump_python(network, exclude={"channels"})
        if isinstance(network, Mlp)
        else None
    )
    return SavedModel(inputs=network.inputs, layers=layers, channels=network.channels)


def read_index(folder: Path) -> Index:
    path = folder / INDEX
    try:
        return Index.model_validate(json.loads(path.read_bytes()))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; name the folder of a single run") from error
    except ValidationError as error:
        raise _damaged(path, error) from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: is not JSON ({error}); {RESTORE}") from error


def _damaged(path: Path, error: ValidationError) -> InputError:
    key = ".".join(map(str, error.errors()[0]["loc"]))
    problem = f"{quoted(key)} is missing or damaged" if key else "is no list of a run's models"
    return InputError(f"{path}: {problem}; {RESTORE}")


def load_weights(folder: Path, index: Index, number: int, network_file: Path | None) -> Weights:
    """No code runs but that of `network_file`, which the caller names."""
    path = model_file(folder, number)
    try:
        saved = index.models[number]
        network: Network
        if saved.layers is not None:
            kind = Cnn if "convolutions" in saved.layers else Mlp
            network = TypeAdapter(kind).validate_python(saved.layers)
        elif saved.mixtures is not None:
            network = TypeAdapter(Mixtures).validate_python(saved.mixtures)
        elif network_file:
            network = UserNetwork(network_file.resolve(), saved.inputs, len(index.classes))
        else:
            raise InputError(f"{path}: is a network of your own; name its file with --network")
        tensors = load_file(path)
    except ValidationError as error:
        raise _damaged(folder / INDEX, error) from error
    except (OSError, IndexError, SafetensorError) as error:
        raise InputError(f"{path}: {error}; {RESTORE}") from error
    shapes = {name: entry.shape for name, entry in network.layout.items()}
    if shapes != {name: tuple(tensor.shape) for name, tensor in tensors.items()}:
        raise InputError(f"{path}: its tensors do not fit the network; use the run's own network")
    if network.classes != len(index.classes):
        raise InputError(f"{folder / INDEX}: its classes are not the network's; {RESTORE}")
    weights = Weights(network.variant(channels=saved.channels), network.flatten(tensors))
    # Training ends before it deploys such weights, and a failing disk often leaves zeros.
    if not weights.values.isfinite().all() or not weights.values.any():
        raise InputError(f"{path}: is damaged: its weights are not finite, or all zero; {RESTORE}")
    return weights
