"""The node that gathers and merges the clients' summaries: the relay, or a client in its place."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import partial

from learning import Mission, Node, Peer, Process, Reply, Rows, SettingError, Summary, listed
from learning.methods.sketch.options import FEWEST_MIN_ROWS, Options
from learning.methods.sketch.steps import learn, ping, share
from learning.methods.sketch.store import SummaryStore

FIRST_GATHERING, GATHERING_GROWTH = 128, 16
"""A large fleet may never give a lull. So the hub acts after so many uploads too, and again at each
such multiple. Each time costs the whole fleet a download."""


def needs_a_sender_for_each_class(mission: Mission, min_rows: int) -> None:
    """Refuse a run in which some class could leave none of the clients that hold it."""
    scarce = {
        platform: [mission.classes[label] for label, rows in most.items() if rows < min_rows]
        for platform, most in mission.most_rows.items()
    }
    places = [f"{listed(names)} on {platform}" for platform, names in scarce.items() if names]
    if not places:
        return
    fewest = min(rows for most in mission.most_rows.values() for rows in most.values())
    lower = f"set it to {fewest}, " if fewest >= FEWEST_MIN_ROWS else ""
    problem = (
        f"no client has {min_rows} training rows of {', or of '.join(places)}, so the others "
        f"could never learn them; {lower}give the clients more rows, or leave those classes "
        "unshared with methods.sketch.may_withhold: true"
    )
    raise SettingError("methods.sketch.min_rows", problem)


class Hub:
    """It serves the platforms of `reference`, and runs `on_news` for each one that has news."""

    def __init__(
        self,
        node: Node,
        reference: Mapping[str, Rows],
        options: Options,
        on_news: Callable[[str], Process[None]],
    ) -> None:
        if not options.may_withhold:
            needs_a_sender_for_each_class(node.mission, options.min_rows)
        self._node, self._options, self._on_news = node, options, on_news
        self._gathered, self._patience_s = 0, options.patience_s
        self._lull_ends_s = self._patience_ends_s = math.inf
        self._enough = FIRST_GATHERING
        members = defaultdict(list)
        for client in node.clients:
            members[client.platform].append(client)
        self.stores = {
            platform: SummaryStore(members[platform], reference[platform], node.mission, options)
            for platform in node.mission.networks
            if platform in reference
        }
        steps = {name: partial(share, fleet_size=len(members[name])) for name in self.stores}
        for client in node.clients:
            if client.platform in steps and client != node.peer:
                node.send(client, steps[client.platform])

    def listen(self, longest_s: float = math.inf) -> Process[Reply | None]:
        """Wait for one reply, or for a silence to run out. A failure counts as an upload."""
        node = self._node
        due_s = min(self._lull_ends_s, self._patience_ends_s)
        wait_s = min(longest_s, max(due_s - node.now_s, 0))
        reply: Reply | None = yield node.receive(wait_s if wait_s < math.inf else None)
        if reply and reply.step not in (learn, ping):
            yield from self.take(reply.client, reply.value or ())
        elif reply is None and wait_s < longest_s:
            is_lull, self._lull_ends_s = self._lull_ends_s < math.inf, math.inf
            if not is_lull:
                self._patience_s, self._patience_ends_s = 2 * self._patience_s, math.inf
            yield from self._publish(self._unfinished, all_news=not is_lull)
        return reply

    def take(self, client: Peer, summaries: Iterable[Summary]) -> Process[None]:
        store = self.stores[client.platform]
        if client not in store.awaited:
            return
        store.take(client, summaries)
        self._gathered += 1
        if not store.awaited:
            yield from self._publish([client.platform], all_news=True)
            for suspect, label in sorted(store.set_aside):
                self._node.note("set_aside_class", label, suspect)
        elif self._gathered >= self._enough:
            self._enough *= GATHERING_GROWTH
            yield from self._publish(self._unfinished, all_news=False)
        self._lull_ends_s = self._node.now_s + self._options.lull_s
        self._patience_ends_s = self._lull_ends_s + self._patience_s

    @property
    def _unfinished(self) -> list[str]:
        return [platform for platform, store in self.stores.items() if store.awaited]

    def _publish(self, platforms: Iterable[str], all_news: bool) -> Process[None]:
        for platform in platforms:
            store = self.stores[platform]
            if (yield from store.publish(all_news)) or not store.awaited:
                yield from self._on_news(platform)
