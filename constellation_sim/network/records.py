"""A message on its way, and one unbroken stretch of it on one hop."""

import math
from dataclasses import dataclass, field

import simpy

from constellation_sim.events.timers import Timer
from constellation_sim.network.flows import Contact
from constellation_sim.network.routing.contact_graph import Edge
from constellation_sim.network.routing.search import Route


@dataclass(slots=True, eq=False)
class Message:
    number: int
    round: int
    kind: str
    origin: int
    destination: int
    size_bytes: int
    sent_s: float
    event: simpy.Event | None
    """The sender's event, until the message has met its fate."""
    holder: int
    """The site that has all of it, or is about to."""
    local: bool = False
    fate: str = "in_flight"
    end_s: float = math.nan
    hops: int = 0
    route: Route = field(default_factory=list)
    avoids_outages: bool = False
    """Whether it has met an outage. From then on its routes avoid whatever is down."""
    obstacles: list[Contact] = field(default_factory=list)
    """The contacts of the best route that outages had closed when it was last planned."""

    edge: Edge | None = None
    """The hop that it is on."""
    ticket: int = 0
    """Its age in the holder's queues, which it keeps through cuts and new routes."""
    queued_s: float = 0.0
    crossed_bytes: int = 0
    fragment_rows: list[int] = field(default_factory=list)
    """The rows of the log that hold `crossed_bytes`."""
    left_s: float | None = None
    """When its last byte left, while that byte is in the air."""

    waiting_s: float = 0.0
    acquisition_s: float = 0.0
    queueing_s: float = 0.0
    sending_s: float = 0.0
    propagation_s: float = 0.0


@dataclass(slots=True, eq=False)
class Stretch:
    message: Message
    edge: Edge
    contact: Contact
    sender: int
    receiver: int
    granted_s: float
    start_s: float
    end_s: float
    wire_bytes: int
    """Bytes that leave by `end_s`, with the repeats of lost packets."""
    completes: bool
    timer: Timer | None = None
    draws_power: bool = False
