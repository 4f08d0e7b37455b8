"""What a relay's program and a client's program see, beside all that a `Node` offers."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from learning.guard import Guard
from learning.interface import Peer, Process
from learning.models.networks import Network
from learning.node import Node
from learning.rows import Rows
from learning.weights import Weights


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
