"""Bring one piece of news to many clients, with one copy for each group that crosslinks join.

The sender draws a tree over the links that are up, and the news passes down it from neighbour to
neighbour. A client whose receipt is overdue, as behind a break in a ring, is sent its own copy.
"""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, TypeAlias

from learning import Node, Peer
from learning.methods.sketch.deployment import Tuning
from learning.methods.sketch.reports import Report
from learning.methods.sketch.store import Lesson

NEWS, RECEIPT = "news", "receipt"
RELAY = -1
"""In place of a client's number."""
LINKS_UP_S = 600.0
"""A time by which the terminals have first acquired each other."""

Tree: TypeAlias = Mapping[int, int]
"""Each client's parent, by their numbers. Parents stand before their children."""


class Stamp(NamedTuple):
    """It names a piece of news, and orders all of them alike on every node."""

    sent_s: float
    sender: int
    serial: int


class Parcel(NamedTuple):
    stamp: Stamp
    news: Lesson | Report
    is_last_lesson: bool
    onward: Tree
    """Those to whom it has yet to pass."""


class Awaited(NamedTuple):
    due_s: float
    parcel: Parcel
    clients: set[Peer]
    head: Peer
    """The one to which the sender posted it."""


def relay_is_scarce(node: Node) -> bool:
    """Whether crosslinks can spare a relay that does not see all the clients."""
    clients = set(node.clients)
    if clients <= set(node.plan.neighbours(node.peer, LINKS_UP_S)):
        return False
    return any(clients.intersection(node.plan.neighbours(c, LINKS_UP_S)) for c in node.clients)


class Multicast:
    """One node's part in it."""

    def __init__(self, node: Node, patience_s: float, uses_crosslinks: bool = True) -> None:
        self.tunings: dict[Peer, Tuning] = {}
        """From each client's latest receipt."""
        self._node, self._patience_s, self._uses_crosslinks = node, patience_s, uses_crosslinks
        self._awaited: list[Awaited] = []
        self._sent = 0

    @cached_property
    def _numbers(self) -> dict[Peer, int]:
        return {client: number for number, client in enumerate(self._node.clients)}

    @property
    def due_s(self) -> float:
        """When the next receipt will be overdue."""
        return min((each.due_s for each in self._awaited), default=math.inf)

    def joined_to(self, root: Peer) -> dict[Peer, Peer]:
        """The clients of its platform that crosslinks now join to `root`, each with its parent.

        Clients of other platforms carry a copy as they do any message, and do not open it.
        """
        node, feeders, queue = self._node, {root: root}, [root]
        for peer in queue if self._uses_crosslinks else ():
            if len(queue) == len(node.clients):
                break
            for other in node.plan.neighbours(peer, node.now_s):
                if other not in feeders and other in self._numbers and not node.has_failed(other):
                    feeders[other] = peer if peer.platform == root.platform else feeders[peer]
                    queue.append(other)
        return {peer: feeders[peer] for peer in queue[1:] if peer.platform == root.platform}

    def send(
        self, news: Lesson | Report, platform: str, is_last_lesson: bool = False, but: object = None
    ) -> Parcel:
        """To all the platform's working clients, `but` one that need not be sent it."""
        node, self._sent = self._node, self._sent + 1
        stamp = Stamp(node.now_s, self._numbers.get(node.peer, RELAY), self._sent)
        parcel = Parcel(stamp, news, is_last_lesson, {})
        clients = [c for c in node.clients if c.platform == platform and not node.has_failed(c)]
        for head, parents in self._trees(clients):
            tree = {self._numbers[child]: self._numbers[p] for child, p in parents.items()}
            if head == node.peer:
                self.pass_on(parcel._replace(onward=tree))
            elif tree or head != but:
                node.post(head, NEWS, parcel._replace(onward=tree))
            else:
                continue
            due_s = self._receipts_due_s(head, [head, *parents][-1], _size_bytes(news))
            if due_s < math.inf and (awaited := {head, *parents} - {node.peer}):
                self._awaited.append(Awaited(due_s, parcel, awaited, head))
        return parcel

    def _trees(self, clients: Sequence[Peer]) -> Iterator[tuple[Peer, dict[Peer, Peer]]]:
        """Each starts at the client of its group that the sender reaches first."""
        served = set[Peer]()
        for client in clients:
            if client not in served:
                group = [client, *(peer for peer in self.joined_to(client) if peer not in served)]
                served.update(group)
                head = self._nearest(group)
                yield head, self.joined_to(head)

    def _nearest(self, group: Collection[Peer]) -> Peer:
        node = self._node
        if node.peer in group:
            return node.peer
        return min(group, key=lambda peer: self._arrival_s(node.peer, peer, node.now_s))

    def _arrival_s(self, sender: Peer, receiver: Peer, time_s: float, size_bytes: int = 0) -> float:
        if sender == receiver or time_s == math.inf:
            return time_s
        return self._node.plan.arrival_s(sender, receiver, time_s, size_bytes)

    def _receipts_due_s(self, head: Peer, farthest: Peer, size_bytes: int) -> float:
        """The plan knows no queues, so the way through the tree is allowed twice its time."""
        node = self._node
        at_head_s = self._arrival_s(node.peer, head, node.now_s, size_bytes)
        at_end_s = self._arrival_s(head, farthest, at_head_s, size_bytes)
        if at_end_s == math.inf:
            return math.inf
        return self._arrival_s(farthest, node.peer, 2 * at_end_s - at_head_s) + self._patience_s

    def pass_on(self, parcel: Parcel) -> None:
        """To the next clients in its tree, or past those that have failed."""
        node, first_hops, branches = self._node, dict[int, int](), dict[int, dict[int, int]]()
        for child, parent in parcel.onward.items():
            if parent in first_hops:
                first_hops[child] = first_hops[parent]
                branches[first_hops[child]][child] = parent
            elif not node.has_failed(node.clients[child]):
                first_hops[child], branches[child] = child, {}
        for child, branch in branches.items():
            node.post(node.clients[child], NEWS, parcel._replace(onward=branch))

    def acknowledge(self, stamp: Stamp, tuning: Tuning) -> None:
        node = self._node
        sender = node.relays[0] if stamp.sender == RELAY else node.clients[stamp.sender]
        if sender != node.peer and not node.has_failed(sender):
            node.post(sender, RECEIPT, (stamp.serial, tuning))

    def follow_up(self, *taken: tuple[Peer, tuple[int, Tuning]]) -> None:
        """Read the receipts, also any `taken` from the mailbox, and make up for overdue ones."""
        node, heard = self._node, set[tuple[int, Peer]]()
        if not self._awaited:
            return
        letters = ((letter.sender, letter.value) for letter in node.collected(RECEIPT))
        for client, (serial, tuning) in (*taken, *letters):
            self.tunings[client] = tuning
            heard.add((serial, client))
        for due_s, parcel, clients, head in self._awaited:
            clients -= {client for serial, client in heard if serial == parcel.stamp.serial}
            if due_s <= node.now_s:
                for client in sorted(clients - {head}):
                    if not node.has_failed(client):
                        node.post(client, NEWS, parcel)
                clients.clear()
        self._awaited = [each for each in self._awaited if each.clients]


def _size_bytes(news: Lesson | Report) -> int:
    return sum(
        part.values.nbytes for part in (news.summaries if isinstance(news, Lesson) else [news])
    )
