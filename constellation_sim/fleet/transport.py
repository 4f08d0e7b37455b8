"""Code a message, hand it to the network, and log what the network does not know about it."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import simpy
from torch import Tensor

from constellation_sim.fleet.corruption.uploads import Uploads
from constellation_sim.fleet.journal import Journal, Payload, Undelivered
from constellation_sim.network.network import CommunicationNetwork
from learning.memory import MemoryWatch
from learning.messages import Codec, Packet, pack, snapshot
from learning.raw_rows import Telemetry
from learning.records import Peer
from learning.settings import Training
from learning.weights import Weights


@dataclass(eq=False)
class Endpoint:
    """A node, as one end of a message."""

    peer: Peer
    node: int
    telemetry: Telemetry
    is_relay: bool = False
    is_regional: bool = False
    """Whether it is one of several relays that each serve their own clients."""
    residuals: dict[Hashable, dict[Hashable, Tensor]] = field(default_factory=dict)
    """What `top_k` has left out, for each receiver and kind of message."""


class Dispatch(NamedTuple):
    arrival: simpy.Event
    """True at arrival, or False as soon as the message is lost or given up."""
    number: int
    payload: Payload


class Transport:
    def __init__(
        self,
        network: CommunicationNetwork,
        journal: Journal,
        training: Training,
        uploads: Uploads,
        memory: MemoryWatch,
    ) -> None:
        self._network, self._journal = network, journal
        self._uploads, self._memory = uploads, memory
        self._codec = Codec(training.codec, training.top_k_fraction)
        self._down = Codec(training.download_codec or training.codec, training.top_k_fraction)
        # All who are sent the same coded model hold one copy, which is scored and saved once.
        self._downloads: WeakKeyDictionary[Weights, Packet] = WeakKeyDictionary()

    def pack(
        self, sender: Endpoint, receiver: Endpoint, kind: str, value: Any, base: Any = None
    ) -> Packet:
        """`base` is a message that both ends hold."""
        self._memory.look()
        value = self._uploads.sent_by(sender.peer, value, base)
        packet = self._coded(sender, receiver, kind, value, base)
        self._uploads.sent_to(receiver.peer, packet.value)
        return packet

    def _coded(
        self, sender: Endpoint, receiver: Endpoint, kind: str, value: Any, base: Any
    ) -> Packet:
        codec = self._down if sender.is_relay else self._codec
        if sender.is_relay and isinstance(value, Weights) and codec.name in ("float16", "int8"):
            if (value := snapshot(value)) not in self._downloads:
                self._downloads[value] = pack(value, codec, {})
            return self._downloads[value]
        thins = codec.name == "top_k"
        residuals = sender.residuals.setdefault((receiver.node, kind), {}) if thins else {}
        return pack(value, codec, residuals, base, sender.telemetry)

    def send(
        self, sender: Endpoint, receiver: Endpoint, packet: Packet, kind: str, round: int
    ) -> Dispatch:
        local = sender.is_regional != receiver.is_regional
        number, arrival = self._network.send(
            sender.node, receiver.node, packet.size_bytes, kind, round, local=local
        )
        payload = self._journal.payload[number] = Payload(packet.raw_rows)
        return Dispatch(arrival, number, payload)

    def failure(self, dispatch: Dispatch) -> Undelivered:
        """Why a message never arrived."""
        lost = self._network.fate(dispatch.number) == "lost"
        return Undelivered.LOST if lost else Undelivered.OUT_OF_REACH
