"""What every program sees of the node on which it runs."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from learning.mission import Mission
from learning.plan import Plan
from learning.records import Letter, Peer, Process, Reply, Step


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
