"""AFDL on several relays: each serves its own region, and they share what their clients report."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from learning import Fleet, Peer, Process, Reply, Step
from learning.methods.afdl import method as afdl
from learning.methods.afdl import options as afdl_options
from learning.methods.afdl.ledger import Knowledge, Ledger, Report
from learning.methods.parts import swap_with_relays


class Options(afdl_options.Options):
    """AFDL's options."""


class News(NamedTuple):
    """A client's class knowledge or report, as one relay passes it to the others."""

    client: int
    """Its place among the clients."""
    entry: Knowledge | Report
    has_lesson: bool


@dataclass
class SharedLedger(Ledger):
    """All relays hold the same entries, so any of them can serve a client that comes into view."""

    news: list[News] = field(default_factory=list)

    @cached_property
    def _numbers(self) -> dict[Peer, int]:
        return {client: number for number, client in enumerate(self.fleet.clients)}

    def ask(self, clients: list[Peer], step: Step, message: Any = None) -> Process[None]:
        yield from super().ask(clients, step, message)
        own, self.news = self.news, []
        told = yield from swap_with_relays(self.fleet, f"shared_{step.__name__}", own)
        for number, entry, has_lesson in (news for each in told for news in each):
            client = self.fleet.clients[number]
            if isinstance(entry, Knowledge):
                self.knowledge[client] = entry
            else:
                self.reports[client] = entry
            if has_lesson:
                self.taught.add(client)

    def _enter(self, replies: Iterable[Reply]) -> None:
        for reply in replies:
            super()._enter([reply])
            entry = reply.value if isinstance(reply.value, Report) else self.knowledge[reply.client]
            has_lesson = reply.step is afdl.task_specific_distillation
            self.news.append(News(self._numbers[reply.client], entry, has_lesson))

    def accuracies(self, own: float | None) -> Process[list[float | None]]:
        """Those of all relays, so that they end phase 1 together."""
        return swap_with_relays(self.fleet, "shared_accuracy", own)


def each_relay(fleet: Fleet, options: Options) -> Process[None]:
    ledger = SharedLedger(fleet)
    server = yield from afdl.collaborate(fleet, ledger, options)
    yield from afdl.specialise(fleet, ledger, dict.fromkeys(fleet.reference, server), options)
