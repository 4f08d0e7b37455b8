"""What a method sees: the fleet on the relay, and a client inside a step.

A method is a file with a generator `relay(fleet, options)`, and optionally a `Settings` class
called `Options`. A step is a function `step(client, message, options)` that runs on a client, and
whose return value is its reply. Both yield jobs, or lists of jobs, to have them run and charged.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np

from learning.channels import Channels, all_channels
from learning.data.dataset import Dataset
from learning.inputs.errors import SettingError
from learning.networks import Mlp, Network
from learning.rows import Rows
from learning.settings import MAX_WEIGHTS, Platform, Training
from learning.user_network import UserNetwork
from learning.weights import Weights

T = TypeVar("T")
Process: TypeAlias = Generator[Any, Any, T]
"""A relay's loop, a step, or something that the relay yields to wait for it."""
Step: TypeAlias = Callable[["Client", Any, Any], Any]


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
                name: tuple(sorted({*most_rows[name], *_present(data.reference.y)}))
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


def _present(labels: np.ndarray) -> tuple[int, ...]:
    return tuple(np.bincount(labels).nonzero()[0].tolist())


class Peer(NamedTuple):
    """All that the relay knows of a client without being told."""

    name: str
    platform: str


class Reply(NamedTuple):
    client: Peer
    value: Any
    round: int
    """The round in which the relay sent the step."""
    step: Step
    failure: str | None = None
    """Why there is no value: the client was lost or out of reach, or its training diverged."""


class Note(NamedTuple):
    """A number for notes.csv."""

    name: str
    value: float


@dataclass
class Client:
    """A client, during one step. If the step is never completed, nothing of it remains."""

    mission: Mission
    name: str
    platform: str
    rows: Rows
    validation: Rows
    state: dict[str, Any]
    """Kept between steps. Replace its entries; never change one in place."""
    random: np.random.Generator
    deployed: Weights
    """What it diagnoses with, which is at first its initial weights."""
    notes: list[Note] = field(default_factory=list)

    @property
    def network(self) -> Network:
        return self.mission.networks[self.platform]

    @cached_property
    def classes(self) -> tuple[int, ...]:
        """The classes of its own training rows."""
        return _present(self.rows.y.numpy())

    def deploy(self, weights: Weights) -> None:
        """Diagnose with these weights from this simulated moment. Only they are scored."""
        self.deployed = weights

    def note(self, name: str, value: float) -> None:
        self.notes.append(Note(name, float(value)))


class Fleet(Protocol):
    """The relay's view. Yield what returns a `Process`, to wait for its value."""

    @property
    def mission(self) -> Mission: ...

    @property
    def clients(self) -> Sequence[Peer]: ...

    @property
    def reference(self) -> Mapping[str, Rows]:
        """Labelled rows of each platform, which the relay holds from launch."""

    @property
    def random(self) -> np.random.Generator: ...

    @property
    def round(self) -> int:
        """Counts from 1. Outside a round it is 0."""

    @property
    def pending(self) -> int:
        """Steps that were sent, and whose reply or failure has not been received."""

    def rounds(self, count: int | None = None, phase: str = "") -> Iterator[int]:
        """The next `count` rounds, or all that are left. Leave the loop to end a phase early."""

    def select(
        self, count: int | None = None, *, reachable: bool = True, per_pass: bool = False
    ) -> Process[list[Peer]]:
        """Give a turn to idle clients, `clients_per_round` of them by default, by the scenario's
        rule. Waits while all are busy. `reachable=False` includes those that no route reaches.

        `per_pass` takes only clients that are in contact now and have had no step in this pass. It
        waits for one, but gives none if a reply comes first.
        """

    def send(self, client: Peer, step: Step, message: Any = None) -> None:
        """Have a client run a step, without waiting. A reply of None is not sent.

        A client runs its steps in the order of sending, whichever message arrives first.
        A message of None costs a header, which tells the client that its turn has come. Until a
        client has exchanged a message it follows its program from launch, and needs no header.
        """

    def receive(self, timeout_s: float | None = None) -> Process[Reply | None]:
        """The next reply or failure, or None after the timeout."""

    def ask(
        self, clients: Iterable[Peer], step: Step, message: Any = None, *, everyone: bool = False
    ) -> Process[list[Reply]]:
        """Send a step to each, and give the replies that came by the quorum or the deadline.

        `message` may be a function of the client. `everyone` waits for all but those out of reach
        and, with a quorum or a deadline, those that an outage holds up. Late replies can be
        received until their client is asked again.
        """

    def late(self) -> list[Reply]:
        """Take the replies that are waiting to be received, without the failures."""

    def deploy(self, models: Weights | Mapping[str, Weights]) -> None:
        """Diagnose on the relay with one model, or with one for each platform."""

    def note(self, name: str, value: float, client: Peer | None = None) -> None:
        """Log a number in notes.csv."""


def by_platform(replies: Iterable[Reply]) -> dict[str, list[Any]]:
    """The replies' values, for each platform that has any."""
    groups = defaultdict(list)
    for reply in replies:
        groups[reply.client.platform].append(reply.value)
    return dict(groups)


def adopt(client: Client, weights: Weights, options: object) -> None:
    """The step that delivers a final model."""
    client.deploy(weights)
