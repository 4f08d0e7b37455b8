"""Sees each message from hop to hop, plans again when a hop fails, and settles its fate."""

import itertools

import simpy

from constellation_sim.events.availability import Availability, Downtime
from constellation_sim.events.timers import Timers
from constellation_sim.network.logs import TransferLog
from constellation_sim.network.records import Message, Stretch
from constellation_sim.network.roles import custodians
from constellation_sim.network.routing.contact_graph import ContactGraph, Edge
from constellation_sim.network.routing.routes import Router
from constellation_sim.network.routing.search import Request, Route
from constellation_sim.network.transport.dispatch import Dispatcher
from constellation_sim.network.transport.queues import Awaited
from constellation_sim.orbits.earth import LIGHT_KM_S


class Forwarder:
    def __init__(
        self,
        timers: Timers,
        contact_graph: ContactGraph,
        availability: Availability,
        router: Router,
        dispatcher: Dispatcher,
    ) -> None:
        self._timers, self._contact_graph, self._availability = timers, contact_graph, availability
        self._router, self._dispatcher = router, dispatcher
        self._custodians = custodians(contact_graph.nodes)
        self.messages: list[Message] = []
        self.under_way: dict[Message, None] = {}
        self.log = TransferLog()
        self._tickets = itertools.count()
        self._struck: set[Edge] = set()
        self._sweep_is_set = False
        dispatcher.on_stretch = self._stretch_ended
        dispatcher.on_stranded = self._plan
        availability.listeners.append(self._availability_changed)

    def post(
        self,
        origin: int,
        destination: int,
        size: int,
        kind: str,
        round: int,
        local: bool,
        event: simpy.Event,
    ) -> None:
        number, now, holder = len(self.messages), self._timers.now, self._contact_graph.site[origin]
        message = Message(number, round, kind, origin, destination, size, now, event, holder, local)
        self.messages.append(message)
        self.under_way[message] = None
        if self._availability.has_failed(origin):
            self._close(message, "lost")
        else:
            self._arrive(message)

    def stop(self) -> None:
        """End the books of everything under way, at the end of a run."""
        for message in list(self.under_way):
            self._close(message, "in_flight")

    def _arrive(self, message: Message) -> None:
        """The holder has the whole message: it is delivered, or takes its next hop."""
        if message.event is None:
            return
        now = self._timers.now
        self._land(message)
        if self._is_lost(message):
            self._close(message, "lost")
        elif message.holder == self._contact_graph.site[message.destination]:
            self._close(message, "delivered")
        else:
            message.ticket, message.queued_s = next(self._tickets), now
            if self._can_follow_route(message):
                self._queue(message)
            else:
                self._plan(message)

    def _can_follow_route(self, message: Message) -> bool:
        """Whether the next hop still fits the contact that was planned for it."""
        if not message.route:
            return False
        edge, contact = message.route[-1]
        end_s, _ = edge.cross(self._timers.now, message.size_bytes)
        return end_s <= contact.end_s and not self._availability.blocks(contact)

    def _plan(self, message: Message) -> None:
        if self._is_lost(message):
            self._close(message, "lost")
        elif route := self._best_route(message):
            message.route = route
            self._queue(message)
        else:
            self._close(message, "unreachable")

    def _best_route(self, message: Message) -> Route | None:
        now, availability = self._timers.now, self._availability
        ends = message.holder, self._contact_graph.site[message.destination]
        head, message.obstacles = None, []
        if message.edge is not None and message.crossed_bytes:
            head = (message.edge, message.size_bytes - message.crossed_bytes)
        request = Request(*ends, now, message.size_bytes, head, local=message.local)
        route = self._router.route(request)
        if not route or not self._contact_graph.multi_hop:
            return route
        first = route[-1][0].first_usable(now)
        message.avoids_outages |= (
            first is not None and first.start_s <= now and availability.blocks(first)
        )
        if message.avoids_outages:
            message.obstacles = [contact for _, contact in route if availability.blocks(contact)]
        if not message.obstacles or any(map(self._is_cut_off, ends)):
            return route
        return self._router.route(request._replace(barred=availability.blocks)) or route

    def _is_cut_off(self, site: int) -> bool:
        """Whether an outage leaves no way round. A station may have others beside it."""
        return self._availability.is_down(site) and not self._contact_graph.nodes[site].on_ground

    def _queue(self, message: Message) -> None:
        edge, _ = message.route.pop()
        if message.crossed_bytes and message.edge and message.edge.target != edge.target:
            self.log.abandon(message)
            message.crossed_bytes = 0
        message.edge = edge
        self._dispatcher.enqueue(message, edge)

    def _stretch_ended(self, stretch: Stretch) -> None:
        message = stretch.message
        message.acquisition_s += stretch.start_s - stretch.granted_s
        message.sending_s += stretch.end_s - stretch.start_s
        arrival_s = stretch.end_s + self._light_time_s(stretch)
        useful = message.size_bytes - message.crossed_bytes
        if not stretch.completes:
            useful = max(0, min(useful - 1, int(stretch.wire_bytes * stretch.edge.carrier.kept)))
        if stretch.completes or stretch.wire_bytes:
            self.log.add(stretch, arrival_s, useful)
        if stretch.completes:
            message.holder, message.edge, message.crossed_bytes = stretch.edge.target, None, 0
            message.left_s = stretch.end_s
            message.hops += 1
            self._timers.at(arrival_s, self._arrive, message)
        else:
            message.crossed_bytes += useful
            if message.event is not None:
                self._plan(message)

    def _light_time_s(self, stretch: Stretch) -> float:
        plan = self._contact_graph.plan
        if plan is None:
            return 0.0
        range_km = plan.constellation.range_km(stretch.sender, stretch.receiver, stretch.end_s)
        return range_km / LIGHT_KM_S

    def _land(self, message: Message) -> None:
        if message.left_s is not None:
            message.propagation_s += self._timers.now - message.left_s
            message.left_s = None

    def _is_lost(self, message: Message) -> bool:
        failed = self._availability.has_failed
        return failed(message.destination) or all(map(failed, self._custodians[message.holder]))

    def _close(self, message: Message, fate: str) -> None:
        event, message.event = message.event, None
        self._dispatcher.withdraw(message)
        self._land(message)
        message.fate, message.end_s, message.route = fate, self._timers.now, []
        del self.under_way[message]
        if event is not None and fate != "in_flight":
            self._timers.fulfil(event, fate == "delivered")

    def _availability_changed(self, downtime: Downtime) -> None:
        edges = self._contact_graph.touching(downtime.target)
        if downtime.for_good:
            self._contact_graph.strike(downtime.target)
            self._router.forget()
            self._struck.update(edges)
        self._dispatcher.reconsider(edges)
        came_back = downtime.end_s is not None and self._contact_graph.multi_hop
        if (downtime.for_good or came_back) and not self._sweep_is_set:
            self._sweep_is_set = True  # one sweep serves all that changes in this instant
            self._timers.at(self._timers.now, self._sweep)

    def _sweep(self) -> None:
        """Give up what is lost, and plan again where a route has broken or a detour is stuck."""
        struck, self._struck, self._sweep_is_set = self._struck, set(), False
        for message in list(self.under_way):
            if struck and self._is_lost(message):
                self._close(message, "lost")
                continue
            broken = bool(struck) and (
                message.edge in struck or any(edge in struck for edge, _ in message.route)
            )
            if not broken and all(map(self._availability.blocks, message.obstacles)):
                continue
            state = self._dispatcher.waits_for(message)
            if state is not None and (broken or state is not Awaited.TERMINAL):
                self._dispatcher.withdraw(message)
                self._plan(message)
