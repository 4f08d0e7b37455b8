"""What every node is loaded with before launch."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from learning.data.dataset import Dataset
from learning.inputs.errors import SettingError
from learning.models.channels import Channels, all_channels
from learning.models.networks import Mlp, Network
from learning.models.user_network import UserNetwork
from learning.settings import MAX_WEIGHTS, Platform, Training
from learning.weights import Weights


def _network(platform: Platform, name: str, channels: Channels, classes: int) -> Network:
    inputs = len(channels)
    network: Network = (
        UserNetwork(Path(platform.file), inputs, classes, channels)
        if platform.file
        else Mlp(
            inputs,
            platform.hidden,
            classes,
            platform.adapter,
            platform.dropout,
            platform.activation,
            channels=channels,
        )
    )
    if network.size > MAX_WEIGHTS:
        problem = f"its network has {network.size:,} weights; keep it under {MAX_WEIGHTS:,}"
        raise SettingError(f"platforms.{name}", problem)
    return network


@dataclass(frozen=True, eq=False)
class Mission:
    """What every node is loaded with before launch, at no cost in bytes."""

    classes: tuple[str, ...]
    normal: int | None
    networks: Mapping[str, Network]
    """For each of the clients' platforms."""
    platform_classes: Mapping[str, tuple[int, ...]]
    """The classes of each platform's training and reference rows."""
    most_rows: Mapping[str, Mapping[int, int]]
    """By platform and class, the most training rows that one client holds. With it a method can
    refuse, before launch, settings that the data cannot meet."""
    relay_network: Network
    """It reads every channel that any platform has."""
    training: Training
    seed: int
    _initial: dict[Network, Weights] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        platforms: Mapping[str, Platform],
        relay_platform: str | None,
        training: Training,
        seed: int,
    ) -> "Mission":
        """A relay without a platform runs the network of the widest one."""
        classes = len(dataset.classes)
        channels = {name: data.channels for name, data in dataset.platforms.items()}
        relay = relay_platform or max(channels, key=lambda name: len(channels[name]))
        most_rows: dict[str, Counter[int]] = {name: Counter() for name in channels}
        for client in dataset.clients:
            most_rows[client.platform] |= Counter(
                dict(enumerate(np.bincount(client.train.y).tolist()))
            )
        return cls(
            dataset.classes,
            dataset.normal,
            {name: _network(platforms[name], name, own, classes) for name, own in channels.items()},
            {
                name: tuple(sorted({*most_rows[name], *classes_in(data.reference.y)}))
                for name, data in dataset.platforms.items()
            },
            most_rows,
            _network(platforms[relay], relay, all_channels(channels.values()), classes),
            training,
            seed,
        )

    def initial_weights(self, network: Network) -> Weights:
        """The same on every node, and for every method, at one seed."""
        if network not in self._initial:
            self._initial[network] = Weights.initial(network, self.seed)
        return self._initial[network]

    def initial_models(self) -> dict[str, Weights]:
        return {name: self.initial_weights(network) for name, network in self.networks.items()}


def classes_in(labels: np.ndarray) -> tuple[int, ...]:
    return tuple(np.bincount(labels).nonzero()[0].tolist())
