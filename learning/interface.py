"""What a relay's program and a client's program see, beside all that a `Node` offers.

A method is a file of generators, its programs: `relay(fleet, options)` for the leading relay or
`each_relay` for all relays, and `satellite(node, options)` for every client. It may also have a
`Settings` class called `Options`. A step is a function `step(client, message, options)` that a
program has a client run, and whose return value is its reply. Programs and steps yield jobs, or
lists of jobs, to have them run and charged.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

from learning.guard import Guard
from learning.mission import Mission
from learning.models.networks import Network
from learning.node import Node
from learning.records import Client, Peer, Process, Reply, Step
from learning.rows import Rows
from learning.weights import Weights

__all__ = [
    "Client", "Fleet", "Mission", "Peer", "Process", "Reply", "Satellite", "Step", "adopt",
    "by_platform",
]  # fmt: skip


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
