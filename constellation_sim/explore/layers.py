"""The kinds of mark in the lanes. The figure, the legend and the page's script all follow this."""

from typing import NamedTuple

import pandas as pd

from constellation_sim.plots import colours


class Layer(NamedTuple):
    label: str
    colour: str
    table: str
    nodes: tuple[str, ...]
    """The columns that name the lanes in which a row is marked."""
    stripe: tuple[float, float] = (0.05, 0.95)
    """Its top and bottom within a lane."""
    alpha: float = 1.0
    span: tuple[str, str] = ("start_s", "end_s")
    only: str = "start_s.notna()"
    """The query that picks its rows."""

    def marks(self, table: pd.DataFrame) -> "pd.Series[int]":
        """For each row, 1 if the layer shows it."""
        return pd.Series(table.eval(self.only, engine="python")).astype(int)


_HOP, _PAIR, _NODE = ("sender", "receiver"), ("a", "b"), ("node",)
_TOP, _MIDDLE, _BOTTOM = (0.05, 0.35), (0.35, 0.65), (0.65, 0.95)
_LOCKING, _LEARNING = ("acquire_s", "start_s"), ("known_s", "known_s")

# In the order of painting. Colours and stripes are those of the printed timeline.
LAYERS = (
    Layer("Other contact", colours.GREY, "contacts", _PAIR, alpha=0.12, only="~to_relay"),
    Layer("Contact with relay", colours.CONTACT, "contacts", _PAIR, alpha=0.3, only="to_relay"),
    Layer("Fault", colours.ORANGE, "events", _NODE, alpha=0.45),
    Layer("Outage", colours.CHARCOAL, "outages", _NODE, alpha=0.6),
    Layer(
        "Acquisition", colours.PINK, "transfers", _HOP, alpha=0.5, span=_LOCKING, only="locks_on"
    ),
    Layer("Alarm", colours.WINE, "alarms", _NODE, (0.0, 0.2)),
    Layer("Download", colours.DOWN, "transfers", _HOP, _BOTTOM, only="direction == 'down'"),
    Layer("Computing", colours.COMPUTING, "compute", _NODE, _MIDDLE),
    Layer("Upload", colours.UP, "transfers", _HOP, _TOP, only="direction == 'up'"),
    Layer("Across", colours.ACROSS, "transfers", _HOP, _TOP, only="direction == 'across'"),
    Layer("Learns a fault", "#000000", "spread", _NODE, span=_LEARNING, only="known_s.notna()"),
)

NODE_COLOURS = {
    "Client": colours.BLUE,
    "Relay": colours.VERMILION,
    "Router": colours.GREY,
    "Out of service": "#D0D4D9",
    "Has a fault": colours.ORANGE,
    "Knows the fault": colours.GREEN,
}
"""The states of a node on the map. The last two occur only in a live mission."""
