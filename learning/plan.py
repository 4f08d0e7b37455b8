"""What a program can know of contacts before they happen."""

from typing import TYPE_CHECKING, Protocol

from learning.records import Peer, Window

if TYPE_CHECKING:
    import networkx as nx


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
