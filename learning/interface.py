"""What a method sees: a node inside a program, and a client inside a step.

A method is a file of generators, its programs: `relay(fleet, options)` for the leading relay or
`each_relay` for all relays, and `satellite(node, options)` for every client. It may also have a
`Settings` class called `Options`. A step is a function `step(client, message, options)` that a
program has a client run, and whose return value is its reply. Programs and steps yield jobs, or
lists of jobs, to have them run and charged.
"""

from collections import defaultdict
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np

from learning.mission import Mission, classes_in
from learning.models.networks import Network
from learning.rows import Rows
from learning.weights import Weights

if TYPE_CHECKING:
    import networkx as nx

T = TypeVar("T")
Process: TypeAlias = Generator[Any, Any, T]
"""A program, a step, or something that a program yields to wait for it."""
Step: TypeAlias = Callable[["Client", Any, Any], Any]


class Peer(NamedTuple):
    """All that one node knows of another without being told. A router has no platform."""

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


class Letter(NamedTuple):
    """A message from one program to another."""

    sender: Peer
    value: Any
    round: int
    """The sender's round when it posted the letter."""
    sent_s: float


class Window(NamedTuple):
    """A time in which two nodes are in contact."""

    start_s: float
    end_s: float
    link: str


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
        return classes_in(self.rows.y.numpy())

    def deploy(self, weights: Weights) -> None:
        """Diagnose with these weights from this simulated moment. Only they are scored."""
        self.deployed = weights

    def note(self, name: str, value: float) -> None:
        self.notes.append(Note(name, float(value)))


class Plan(Protocol):
    """What orbits predict, over the links that carry messages. It knows no outage and no queue.

    Times are in seconds from the start. The stations of a relay group answer as their first one,
    except in `graph`. On the ideal network, every node is always in contact with every other.
    """

    def planes(self, time_s: float = 0.0) -> list[tuple[Peer, ...]]:
        """The clients of each orbital plane. Those of a group without orbits count as one."""

    def neighbours(self, peer: Peer, time_s: float) -> list[Peer]:
        """The nodes with which `peer` is in contact then. Far quicker than `graph`."""

    def windows(self, a: Peer, b: Peer, start_s: float, end_s: float) -> list[Window]:
        """The contacts of two nodes, in order, cut to the time from `start_s` to `end_s`."""

    def arrival_s(self, sender: Peer, receiver: Peer, time_s: float, size_bytes: int = 0) -> float:
        """When a message that is sent at `time_s` would arrive; infinite beyond the look-ahead."""

    def graph(self, time_s: float) -> "nx.DiGraph[Peer]":
        """The links that are up then, with `link`, `range_km`, `delay_s` and `rate_mbps`."""


class Node(Protocol):
    """What every program sees. Yield what returns a `Process`, to wait for its value."""

    @property
    def mission(self) -> Mission:
        """What all nodes hold from launch."""

    @property
    def plan(self) -> Plan:
        """The predicted contacts."""

    @property
    def peer(self) -> Peer:
        """This node."""

    @property
    def clients(self) -> Sequence[Peer]:
        """All clients, in the scenario's order."""

    @property
    def relays(self) -> Sequence[Peer]:
        """All relays, the leading one first. A group of stations is one relay."""

    @property
    def random(self) -> np.random.Generator:
        """This node's own seeded stream."""

    @property
    def now_s(self) -> float:
        """Simulated seconds since the start."""

    @property
    def battery(self) -> float:
        """The share of its capacity that this node's battery holds. Without a battery, 1."""

    @property
    def sunlit(self) -> bool:
        """Whether this node is outside the Earth's shadow."""

    @property
    def round(self) -> int:
        """Counts from 1, and is 0 outside a round. A program that counts no rounds of its own is
        in the round of the last letter that it collected."""

    @property
    def pending(self) -> int:
        """Steps that were sent, and whose reply or failure has not been received."""

    def rounds(self, count: int | None = None, phase: str = "") -> Iterator[int]:
        """The next `count` rounds, or all that are left. Leave the loop to end a phase early."""

    def sleep(self, seconds: float) -> Process[None]:
        """Let so much simulated time pass."""

    def has_failed(self, peer: Peer) -> bool:
        """Whether a node has failed for good. Every node is taken to know that at once."""

    def post(self, to: Peer, tag: Hashable, value: Any = None) -> None:
        """Send a letter to another node's program, without waiting.

        The receiver asks for letters by `tag`, which names them in the logs, as does the first
        item of a tag that is a tuple. Tags are part of the header, so keep data out of them.
        """

    def collect(self, tag: Hashable, timeout_s: float | None = None) -> Process[Letter | None]:
        """The next letter with this tag, or None after the timeout.

        A run ends once all its programs have returned, or wait here with nothing left to come.
        """

    def gather(
        self, tag: Hashable, senders: Iterable[Peer], timeout_s: float | None = None
    ) -> Process[list[Letter]]:
        """One letter with this tag from each of the senders, in their order.

        It does without those that come after the timeout, those of a sender that has failed for
        good, those that are lost on the way, and those that no program is left to send.
        """

    def collected(self, tag: Hashable) -> list[Letter]:
        """Take the letters with this tag that are there now."""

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

    def note(self, name: str, value: float, client: Peer | None = None) -> None:
        """Log a number in notes.csv, for this node or for `client`."""


class Fleet(Node, Protocol):
    """What a relay's program sees."""

    @property
    def reference(self) -> Mapping[str, Rows]:
        """Labelled rows of each platform, which every relay holds from launch."""

    @property
    def region(self) -> Sequence[Peer]:
        """The clients that this relay serves: under `each_relay`, those with which it has most
        contact, and a share of a failed relay's. Otherwise all."""

    def select(
        self, count: int | None = None, *, reachable: bool = True, per_pass: bool = False
    ) -> Process[list[Peer]]:
        """Give a turn to idle clients of the region, by the scenario's rule. Waits while all are
        busy. `count` is by default the region's share of `clients_per_round`.

        `reachable=False` includes those that no route reaches. `per_pass` takes only clients that
        are in contact now and have had no step in this pass. It waits for one, but gives none if a
        reply comes first.
        """

    def deploy(self, models: Weights | Mapping[str, Weights]) -> None:
        """Diagnose on the relay with one model, or with one for each platform."""


class Satellite(Node, Protocol):
    """What a client's own program sees. Weights that it trains are computed when they are read."""

    @property
    def rows(self) -> Rows:
        """Its training rows."""

    @property
    def validation(self) -> Rows:
        """Its validation rows."""

    @property
    def network(self) -> Network:
        """Its platform's network."""

    @property
    def classes(self) -> tuple[int, ...]:
        """The classes of its own training rows."""

    @property
    def deployed(self) -> Weights:
        """What it diagnoses with, which is at first its initial weights."""

    def deploy(self, weights: Weights) -> None:
        """Diagnose with these weights from now on. Only they are scored."""


def by_platform(replies: Iterable[Reply]) -> dict[str, list[Any]]:
    """The replies' values, for each platform that has any."""
    groups = defaultdict(list)
    for reply in replies:
        groups[reply.client.platform].append(reply.value)
    return dict(groups)


def adopt(client: Client, weights: Weights, options: object) -> None:
    """The step that delivers a final model."""
    client.deploy(weights)
