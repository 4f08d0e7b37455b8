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

from learning.guard import Guard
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
"""A function `step(client, message, options)`, which may yield jobs, and returns its reply."""


class Peer(NamedTuple):
    """All that one node knows of another without being told. A router has no platform.

    Parameters
    ----------
    name
        Its name in the scenario and the logs.
    platform
        Its key under `platforms`.
    """

    name: str
    platform: str


class Reply(NamedTuple):
    """A client's answer to a step, or the news that none will come.

    Attributes
    ----------
    client
        Who ran the step.
    value
        What the step returned.
    round
        The round in which the relay sent the step.
    step
        The step that it answers.
    failure
        Why there is no value: the client was lost or out of reach, or its training diverged.
    """

    client: Peer
    value: Any
    round: int
    step: Step
    failure: str | None = None


class Letter(NamedTuple):
    """A message from one program to another.

    Attributes
    ----------
    sender
        Who posted it.
    value
        What it holds, after the codec.
    round
        The sender's round when it posted the letter.
    sent_s
        When it was posted.
    """

    sender: Peer
    value: Any
    round: int
    sent_s: float


class Window(NamedTuple):
    """A time in which two nodes are in contact.

    Attributes
    ----------
    start_s, end_s
        Seconds from the start of the run.
    link
        The link's key under `links`.
    """

    start_s: float
    end_s: float
    link: str


class Note(NamedTuple):
    """A number for notes.csv."""

    name: str
    value: float


@dataclass
class Client:
    """A client, during one step. If the step is never completed, nothing of it remains.

    Attributes
    ----------
    mission
        What all nodes hold from launch.
    name, platform
        As in its `Peer`.
    rows, validation
        Its training and its validation rows. In a live mission, `rows` grows at its end.
    state
        Kept between steps. Replace its entries; never change one in place.
    random
        This step's seeded stream.
    deployed
        What it diagnoses with, which is at first its initial weights.
    guard
        The guard that this step has deployed, if any.
    notes
        What `note` has logged in this step.
    """

    mission: Mission
    name: str
    platform: str
    rows: Rows
    validation: Rows
    state: dict[str, Any]
    random: np.random.Generator
    deployed: Weights
    guard: Guard | None = None
    notes: list[Note] = field(default_factory=list)

    @property
    def network(self) -> Network:
        """Its platform's network."""
        return self.mission.networks[self.platform]

    @cached_property
    def classes(self) -> tuple[int, ...]:
        """The classes of its own training rows."""
        return classes_in(self.rows.y.numpy())

    def deploy(self, weights: Weights, guard: Guard | None = None) -> None:
        """Diagnose with these weights from this simulated moment. Only they are scored.

        Parameters
        ----------
        weights
            Those of a network that can read its rows.
        guard
            What answers `unknown` from now on. Without it, the one that the node has stays.
        """
        self.deployed, self.guard = weights, guard or self.guard

    def note(self, name: str, value: float) -> None:
        """Log a number in notes.csv.

        Parameters
        ----------
        name, value
            What is measured, and its value.
        """
        self.notes.append(Note(name, float(value)))


class Plan(Protocol):
    """What orbits predict, over the links that carry messages. It knows no outage and no queue.

    Times are in seconds from the start. The stations of a relay group answer as their first one,
    except in `graph`. On the ideal network, every node is always in contact with every other.
    """

    def planes(self, time_s: float = 0.0) -> list[tuple[Peer, ...]]:
        """The clients of each orbital plane. Those of a group without orbits count as one.

        Parameters
        ----------
        time_s
            When, since planes drift.

        Returns
        -------
        list of tuple of Peer
            One tuple for each plane.
        """

    def neighbours(self, peer: Peer, time_s: float) -> list[Peer]:
        """The nodes with which `peer` is in contact then. Far quicker than `graph`.

        Parameters
        ----------
        peer, time_s
            The node, and the moment.

        Returns
        -------
        list of Peer
            Those one hop away.
        """

    def windows(self, a: Peer, b: Peer, start_s: float, end_s: float) -> list[Window]:
        """The contacts of two nodes, in order, cut to the time from `start_s` to `end_s`.

        Parameters
        ----------
        a, b
            The two nodes.
        start_s, end_s
            The time to search.

        Returns
        -------
        list of Window
            Empty if they have no contact.
        """

    def arrival_s(self, sender: Peer, receiver: Peer, time_s: float, size_bytes: int = 0) -> float:
        """When a message that is sent at `time_s` would arrive; infinite beyond the look-ahead.

        Parameters
        ----------
        sender, receiver
            The ends of the route.
        time_s
            When it is sent.
        size_bytes
            Its size, from which its time on each link follows.

        Returns
        -------
        float
            Seconds from the start.
        """

    def graph(self, time_s: float) -> "nx.DiGraph[Peer]":
        """The links that are up then, with `link`, `range_km`, `delay_s` and `rate_mbps`.

        Parameters
        ----------
        time_s
            The moment.

        Returns
        -------
        networkx.DiGraph
            Each node is a `Peer`, and the edges are the links.
        """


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
        """The next `count` rounds, or all that are left. Leave the loop to end a phase early.

        Parameters
        ----------
        count
            How many rounds at most.
        phase
            Their name in the logs.

        Returns
        -------
        iterator of int
            The number of each round.
        """

    def sleep(self, seconds: float) -> Process[None]:
        """Let so much simulated time pass.

        Parameters
        ----------
        seconds
            How long.

        Returns
        -------
        Process
            To be yielded. It gives None.
        """

    def has_failed(self, peer: Peer) -> bool:
        """Whether a node has failed for good. Every node is taken to know that at once.

        Parameters
        ----------
        peer
            The node.

        Returns
        -------
        bool
            False for one that is only in an outage.
        """

    def post(self, to: Peer, tag: Hashable, value: Any = None) -> None:
        """Send a letter to another node's program, without waiting.

        The receiver asks for letters by `tag`, which names them in the logs, as does the first
        item of a tag that is a tuple. Tags are part of the header, so keep data out of them.

        Parameters
        ----------
        to
            The receiver.
        tag
            What kind of letter it is.
        value
            Tensors, weights, rows and numbers, in any plain containers.
        """

    def collect(self, tag: Hashable, timeout_s: float | None = None) -> Process[Letter | None]:
        """The next letter with this tag, or None after the timeout.

        A run ends once all its programs have returned, or wait here with nothing left to come.

        Parameters
        ----------
        tag
            As given to `post`.
        timeout_s
            The longest wait. None sets no limit.

        Returns
        -------
        Process
            Yielded, it gives a `Letter` or None.
        """

    def gather(
        self, tag: Hashable, senders: Iterable[Peer], timeout_s: float | None = None
    ) -> Process[list[Letter]]:
        """One letter with this tag from each of the senders, in their order.

        It does without those that come after the timeout, those of a sender that has failed for
        good, those that are lost on the way, and those that no program is left to send.

        Parameters
        ----------
        tag
            As given to `post`.
        senders
            Whom to wait for.
        timeout_s
            The longest wait. None sets no limit.

        Returns
        -------
        Process
            Yielded, it gives a list of `Letter`.
        """

    def collected(self, tag: Hashable) -> list[Letter]:
        """Take the letters with this tag that are there now.

        Parameters
        ----------
        tag
            As given to `post`.

        Returns
        -------
        list of Letter
            Empty if none is waiting.
        """

    def send(self, client: Peer, step: Step, message: Any = None) -> None:
        """Have a client run a step, without waiting. A reply of None is not sent.

        A client runs its steps in the order of sending, whichever message arrives first.
        A message of None costs a header, which tells the client that its turn has come. Until a
        client has exchanged a message it follows its program from launch, and needs no header.

        Parameters
        ----------
        client
            Who is to run it.
        step
            A function `step(client, message, options)`.
        message
            Tensors, weights, rows and numbers, in any plain containers.
        """

    def receive(self, timeout_s: float | None = None) -> Process[Reply | None]:
        """The next reply or failure, or None after the timeout.

        Parameters
        ----------
        timeout_s
            The longest wait. None sets no limit.

        Returns
        -------
        Process
            Yielded, it gives a `Reply` or None.
        """

    def ask(
        self, clients: Iterable[Peer], step: Step, message: Any = None, *, everyone: bool = False
    ) -> Process[list[Reply]]:
        """Send a step to each, and give the replies that came by the quorum or the deadline.

        Late replies can be received until their client is asked again.

        Parameters
        ----------
        clients
            Who are to run it.
        step
            A function `step(client, message, options)`.
        message
            As for `send`, or a function that gives one for each client.
        everyone
            Wait for all but those out of reach and, with a quorum or a deadline, those that an
            outage holds up.

        Returns
        -------
        Process
            Yielded, it gives a list of `Reply`, without failures.
        """

    def late(self) -> list[Reply]:
        """Take the replies that are waiting to be received, without the failures.

        Returns
        -------
        list of Reply
            Empty if none is waiting.
        """

    def note(self, name: str, value: float, client: Peer | None = None) -> None:
        """Log a number in notes.csv, for this node or for `client`.

        Parameters
        ----------
        name, value
            What is measured, and its value.
        client
            Whom it is about, if not this node.
        """


class Fleet(Node, Protocol):
    """What a relay's program sees."""

    @property
    def reference(self) -> Mapping[str, Rows]:
        """Labelled rows of each platform, which every relay holds from launch."""

    @property
    def region(self) -> Sequence[Peer]:
        """The clients that this relay serves: under `each_relay`, those that it is best placed
        to reach in this round. Otherwise all."""

    def select(
        self, count: int | None = None, *, reachable: bool = True, per_pass: bool = False
    ) -> Process[list[Peer]]:
        """Give a turn to idle clients of the region, by the scenario's rule. Waits while all are
        busy.

        Parameters
        ----------
        count
            How many. By default the region's share of `clients_per_round`.
        reachable
            False includes those that no route reaches.
        per_pass
            Take only clients that are in contact now and have had no step in this pass. It waits
            for one, but gives none if a reply comes first.

        Returns
        -------
        Process
            Yielded, it gives a list of `Peer`.
        """

    def deploy(
        self, models: Weights | Mapping[str, Weights], guards: Mapping[str, Guard] | None = None
    ) -> None:
        """Diagnose on the relay with these weights from now on. Only they are scored.

        Parameters
        ----------
        models
            One model for all platforms, or one for each by its name.
        guards
            What answers `unknown` for each platform, in place of a guard of the reference rows.
        """


class Satellite(Node, Protocol):
    """What a client's own program sees. Weights that it trains are computed when they are read."""

    @property
    def rows(self) -> Rows:
        """Its training rows. In a live mission they grow, at their end."""

    def new_rows(self, timeout_s: float | None = None) -> Process[Rows | None]:
        """Wait until rows, with their labels, have joined `rows` since the last call.

        Parameters
        ----------
        timeout_s
            The longest wait.

        Returns
        -------
        Rows or None
            Those rows, of which there may be none after the timeout. None, at once, where the
            mission is not live.
        """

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

    def deploy(self, weights: Weights, guard: Guard | None = None) -> None:
        """Diagnose with these weights from now on. Only they are scored.

        Parameters
        ----------
        weights
            Those of a network that can read its rows.
        guard
            What answers `unknown` from now on. Without it, the one that the node has stays.
        """


def by_platform(replies: Iterable[Reply]) -> dict[str, list[Any]]:
    """Group the values of replies by their clients' platforms.

    Parameters
    ----------
    replies
        As `ask` gives them.

    Returns
    -------
    dict of list
        The values in their order, for each platform that has any.
    """
    groups = defaultdict(list)
    for reply in replies:
        groups[reply.client.platform].append(reply.value)
    return dict(groups)


def adopt(client: Client, weights: Weights, options: object) -> None:
    """The step that delivers a final model.

    Parameters
    ----------
    client
        Who runs the step.
    weights
        The model, which it deploys.
    options
        Not used.
    """
    client.deploy(weights)
