"""What every node is loaded with before launch."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from learning.data.dataset import Dataset, PlatformData
from learning.inputs.errors import SettingError
from learning.models.channels import all_channels
from learning.models.convolutional import Cnn
from learning.models.networks import Mlp, Network
from learning.models.user_network import UserNetwork
from learning.preloaded import preloaded
from learning.settings import MAX_WEIGHTS, Platform, Training
from learning.weights import Weights


def _shape(platforms: Iterable[PlatformData], inputs: int) -> tuple[int, ...]:
    """Of rows with all these platforms' planes. Rows with no shape in common are one signal."""
    extents = {data.shape[1:] for data in platforms}
    if len(extents) == 1 and (extent := extents.pop()):
        return inputs // math.prod(extent), *extent
    return 1, inputs


def _network(
    platform: Platform, name: str, read: Collection[PlatformData], classes: int
) -> Network:
    channels = all_channels(data.channels for data in read)
    inputs = len(channels)
    dense = platform.model_dump(include={"hidden", "adapter", "dropout", "activation"})
    dense |= {"inputs": inputs, "classes": classes, "channels": channels}
    network: Network
    if platform.file:
        network = UserNetwork(Path(platform.file), inputs, classes, channels)
    elif platform.convolutions:
        stages = platform.model_dump(
            include={"convolutions", "kernel", "pooling", "global_pooling"}
        )
        network = Cnn(shape=_shape(read, inputs), **stages, **dense)
    else:
        network = Mlp(**dense)
    if network.size > MAX_WEIGHTS:
        problem = f"its network has {network.size:,} weights; keep it under {MAX_WEIGHTS:,}"
        raise SettingError(f"platforms.{name}", problem)
    return network


@dataclass(frozen=True, eq=False)
class Mission:
    """What every node is loaded with before launch, at no cost in bytes.

    Attributes
    ----------
    classes
        The names of the classes. A label is an index into them.
    normal
        The class that is no fault, if there is one.
    networks
        For each of the clients' platforms.
    platform_classes
        The classes of each platform's training and reference rows.
    most_rows
        By platform and class, the most training rows that one client holds. With it a method can
        refuse, before launch, settings that the data cannot meet.
    relay_network
        It reads every channel that any platform has.
    training
        The scenario's `training`, with the method's overrides.
    seed
        The run's seed.
    is_live
        Whether rows arrive during the run. Then the last classes are spare outputs, with no names,
        that new faults take.
    """

    classes: tuple[str, ...]
    normal: int | None
    networks: Mapping[str, Network]
    platform_classes: Mapping[str, tuple[int, ...]]
    most_rows: Mapping[str, Mapping[int, int]]
    relay_network: Network
    training: Training
    seed: int
    is_live: bool = False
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
        """Work out what nodes hold from a scenario's data and settings.

        Parameters
        ----------
        dataset
            The loaded data.
        platforms, training, seed
            The scenario's keys of these names.
        relay_platform
            Without one, the relay runs the network of the widest platform.

        Returns
        -------
        Mission
            The same for every node.
        """
        classes = len(dataset.classes)
        channels = {name: data.channels for name, data in dataset.platforms.items()}
        relay = relay_platform or max(channels, key=lambda name: len(channels[name]))
        most_rows: dict[str, Counter[int]] = {name: Counter() for name in channels}
        for client in dataset.clients:
            most_rows[client.platform] |= Counter(
                dict(enumerate(np.bincount(client.train.y).tolist()))
            )

        def launched(name: str, read: Collection[PlatformData]) -> Network:
            own = platforms[name]
            network = _network(own, name, read, classes)
            if network.channels != channels.get(name, network.channels):
                return network  # The clients' trained layers do not fit the relay's wider rows.
            return preloaded(network, own.frozen, own.initial_weights, seed, f"platforms.{name}")

        spares = dataset.live.new_classes if dataset.live else ()
        return cls(
            tuple(f"class {n}" if n in spares else name for n, name in enumerate(dataset.classes)),
            dataset.normal,
            {name: launched(name, [data]) for name, data in dataset.platforms.items()},
            {
                name: tuple(sorted({*most_rows[name], *classes_in(data.reference.y)}))
                for name, data in dataset.platforms.items()
            },
            most_rows,
            launched(relay, dataset.platforms.values()),
            training,
            seed,
            dataset.live is not None,
        )

    def initial_weights(self, network: Network) -> Weights:
        """The weights with which a network starts.

        Parameters
        ----------
        network
            Any network, also one that the method has built.

        Returns
        -------
        Weights
            The same on every node, and for every method, at one seed.
        """
        if network not in self._initial:
            self._initial[network] = Weights.initial(network, self.seed)
        return self._initial[network]

    def is_initial(self, weights: Weights) -> bool:
        """Tell weights that have never been trained.

        Parameters
        ----------
        weights
            Any, also a copy that has come in a message.

        Returns
        -------
        bool
            Whether they are what `initial_weights` has given, but for a codec's rounding.
        """
        start = self._initial.get(weights.network)
        if start is None:
            return False
        return bool((weights.values - start.values).abs().max() <= start.values.abs().max() / 255)

    def initial_models(self) -> dict[str, Weights]:
        """The weights with which the platforms' networks start.

        Returns
        -------
        dict of Weights
            By platform. The caller may change the dictionary.
        """
        return {name: self.initial_weights(network) for name, network in self.networks.items()}


def classes_in(labels: np.ndarray) -> tuple[int, ...]:
    return tuple(np.bincount(labels).nonzero()[0].tolist())
