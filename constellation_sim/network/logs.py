"""The network's records as the tables of a run folder."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from constellation_sim.events.availability import Downtime
from constellation_sim.network.records import Message, Stretch
from constellation_sim.network.settings import Link
from constellation_sim.onboard.power import Battery
from constellation_sim.orbits.nodes import NodeRecord
from constellation_sim.run_format import COLUMNS

_WHOLE = "message round origin destination sender receiver bytes repeated_bytes hop hops"
_OF_THE_MESSAGE = ("round", "kind", "origin", "destination", "direction")
"""The columns of a transfer that are copied from its message."""


def _table(rows: Iterable[tuple[object, ...]], columns: Iterable[str]) -> pd.DataFrame:
    def kind(column: str) -> str:
        is_measure = column.endswith(("_s", "_wh", "_mbps")) or column == "use"
        return "float64" if is_measure else "int64" if column in _WHOLE.split() else "object"

    return pd.DataFrame(np.array(list(rows), dtype=[(column, kind(column)) for column in columns]))


def _name(table: pd.DataFrame, nodes: Sequence[NodeRecord], *columns: str) -> pd.DataFrame:
    names = np.array([node.name for node in nodes], dtype=object)
    for column in columns:
        table[column] = names[table[column].to_numpy(np.int64)]
    return table


class TransferLog:
    def __init__(self) -> None:
        self.bytes_moved = 0
        self._rows: list[tuple[object, ...]] = []
        self._abandoned: list[int] = []

    def add(self, stretch: Stretch, arrival_s: float, useful_bytes: int) -> None:
        message, wire = stretch.message, stretch.wire_bytes
        if stretch.completes:
            message.fragment_rows.clear()
        else:
            message.fragment_rows.append(len(self._rows))
        self.bytes_moved += wire
        self._rows.append((
            message.number, stretch.sender, stretch.receiver,
            message.queued_s, stretch.start_s, stretch.end_s, arrival_s,
            wire, wire - useful_bytes,
            stretch.contact.link, stretch.granted_s, message.hops + 1,
        ))  # fmt: skip

    def abandon(self, message: Message) -> None:
        """The message's fragment is left behind, so all its bytes will be sent again."""
        self._abandoned += message.fragment_rows
        message.fragment_rows.clear()

    def table(self, messages: pd.DataFrame, nodes: Sequence[NodeRecord]) -> pd.DataFrame:
        table = _table(self._rows, (c for c in COLUMNS["transfers"] if c not in _OF_THE_MESSAGE))
        table.loc[self._abandoned, "repeated_bytes"] = table.loc[self._abandoned, "bytes"]
        table = table.sort_values(["start_s", "message"], kind="stable", ignore_index=True)
        own = messages.iloc[table["message"].to_numpy()].reset_index(drop=True)
        table = table.join(own[list(_OF_THE_MESSAGE)])[COLUMNS["transfers"]].copy()
        return _name(table, nodes, "sender", "receiver")


def _direction(origin: NodeRecord, destination: NodeRecord) -> str:
    if origin.role == destination.role:
        return "across"
    return "down" if origin.role == "relay" else "up"


def messages_table(messages: Sequence[Message], nodes: Sequence[NodeRecord]) -> pd.DataFrame:
    """The latency of a message that did not arrive runs until it was given up, or the run ended."""
    rows = (
        (
            each.number, each.round, each.kind, each.origin, each.destination,
            _direction(nodes[each.origin], nodes[each.destination]),
            each.size_bytes, each.fate, each.sent_s,
            each.end_s if each.fate == "delivered" else np.nan, each.hops,
            each.waiting_s, each.acquisition_s, each.queueing_s, each.sending_s,
            each.propagation_s, each.end_s - each.sent_s,
        )
        for each in messages
    )  # fmt: skip
    return _name(_table(rows, COLUMNS["messages"]), nodes, "origin", "destination")


def compute_table(rows: Iterable[tuple[object, ...]], nodes: Sequence[NodeRecord]) -> pd.DataFrame:
    table = _table(rows, COLUMNS["compute"]).sort_values(
        "start_s", kind="stable", ignore_index=True
    )
    return _name(table, nodes, "node")


def outages_table(log: Sequence[Downtime], nodes: Sequence[NodeRecord], now: float) -> pd.DataFrame:
    def row(downtime: Downtime) -> tuple[object, ...]:
        link, node = downtime.target
        end_s = now if downtime.end_s is None else downtime.end_s
        name = None if node is None else nodes[node].name
        return name, link, downtime.cause, downtime.start_s, np.nan if downtime.for_good else end_s

    return _table(map(row, log), COLUMNS["outages"])


def energy_table(batteries: Sequence[Battery], nodes: Sequence[NodeRecord]) -> pd.DataFrame:
    rows = (
        (
            nodes[each.node].name, each.compute_wh, each.sending_wh, each.idle_wh, each.solar_wh,
            each.lowest_wh, each.waiting_s,
        )
        for each in batteries
    )  # fmt: skip
    return _table(rows, COLUMNS["energy"])


def no_contacts() -> pd.DataFrame:
    return _table((), COLUMNS["contacts"])


def links_table(
    links: Mapping[str, Link], contacts: pd.DataFrame, transfers: pd.DataFrame,
    nodes: Sequence[NodeRecord], now: float,
) -> pd.DataFrame:  # fmt: skip
    """Each link's directions, over all its pairs. A link within one group has one row for both."""
    open_s = (contacts["end_s"].clip(upper=now) - contacts["start_s"]).clip(lower=0)
    contact_s = open_s.groupby(contacts["link"], observed=True).sum()
    sender_groups = transfers["sender"].map({node.name: node.group for node in nodes})
    rows = []
    for name, link in links.items():
        directions = dict.fromkeys((link.between, (link.between[1], link.between[0])))
        offered_s = float(contact_s.get(name, 0.0)) * 2 / len(directions)
        for sender, receiver in directions:
            own = transfers[(transfers["link"] == name) & (sender_groups == sender)]
            busy_s, size = (own["end_s"] - own["start_s"]).sum(), own["bytes"].sum()
            use = busy_s / offered_s if offered_s else np.nan
            throughput_mbps = size * 8e-6 / now if now else np.nan
            rows.append((name, sender, receiver, offered_s, busy_s, use, size, throughput_mbps))
    return _table(rows, COLUMNS["links"])
