"""Draw activities in lanes, with a number of shapes that does not grow with the run."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from constellation_sim.orbits.arrays import Floats
from constellation_sim.plots import colours
from constellation_sim.plots.run.activity import Indices, Spans, is_relay
from constellation_sim.plots.style import POINTS_PER_INCH, line_in, shortened, size_in
from constellation_sim.results.folder import Run

NAME_SIZE = "small"
_THINNEST_PT = 0.9
"""No mark is narrower, so that a transfer of a second shows in a run of days."""
_COLUMNS_PER_INCH = 100
_STRIPES = 3
_MOST_LANES, _SHARED_LANES = 72, 40


@dataclass(frozen=True)
class Layer:
    label: str
    colour: str
    alpha: float = 1.0
    stripe: int | None = None
    """Which third of the lane it takes, from the top, or None for all of it."""


# In the order of painting. Downloads, computing and uploads each have a stripe of the lane, so
# that none hides another, and so that they can be told apart without colour. Traffic between
# two clients or two relays shares the uploads' stripe, beneath them.
LAYERS = {
    "other_contact": Layer("Other contact", colours.GREY, 0.1),
    "contact": Layer("Contact with relay", colours.CONTACT, 0.33),
    "outage": Layer("Outage", colours.CHARCOAL, 0.6),
    "acquisition": Layer("Acquisition", colours.PINK, 0.36),
    "down": Layer("Download", colours.DOWN, stripe=2),
    "computing": Layer("Training", colours.COMPUTING, stripe=1),
    "across": Layer("Across", colours.ACROSS, stripe=0),
    "up": Layer("Upload", colours.UP, stripe=0),
}


@dataclass(frozen=True)
class Lanes:
    of_node: Indices
    """The lane of each row of nodes.csv, or -1."""
    names: list[str]
    """The first node of each lane."""
    sizes: Indices
    """How many nodes share each lane."""


def assign_lanes(run: Run, nodes: Indices) -> Lanes:
    """A lane for each node. In a crowd neighbours share, but relays (first) keep apart."""
    order = np.arange(len(nodes))
    if len(nodes) > _MOST_LANES:
        relays = int(is_relay(run)[nodes].sum())
        first = _shared(relays, _SHARED_LANES // 4)
        order = np.r_[first, len(set(first)) + _shared(len(nodes) - relays, _SHARED_LANES)]
    of_node = np.full(len(run.nodes), -1)
    of_node[nodes] = order
    _, firsts, sizes = np.unique(order, return_index=True, return_counts=True)
    return Lanes(of_node, [shortened(n, 16) for n in run.nodes["node"].iloc[nodes[firsts]]], sizes)


def _shared(nodes: int, lanes: int) -> Indices:
    return np.arange(nodes) // max(1, math.ceil(nodes / lanes))


def draw_lanes(axes: Axes, lanes: Lanes, layers: Mapping[str, Spans]) -> None:
    """Fill axes whose x limits are set already. The layers' lanes are rows of nodes.csv."""
    width_in, height_in = size_in(axes)
    left, right = axes.get_xlim()
    thinnest = (right - left) * _THINNEST_PT / POINTS_PER_INCH / width_in
    visible = {name: spans.within(left, right) for name, spans in layers.items()}
    if lanes.sizes.max() > 1:
        _draw_shares(axes, lanes, visible, round(width_in * _COLUMNS_PER_INCH))
    else:
        middles = np.arange(len(lanes.names)) + 0.5
        axes.hlines(middles, left, right, colours.GREY, alpha=0.25, linewidth=0.3, zorder=0)
        for name, spans in visible.items():
            layer = LAYERS[name]
            # Widening contacts as much would hide the waits between them.
            least = thinnest / 3 if layer.stripe is None else thinnest
            bars = _widened(spans.moved(lanes.of_node), least, left, right)
            _draw_bars(axes, layer, bars.merged(least / 4))
    axes.set(xlim=(left, right), ylim=(len(lanes.names), 0), yticks=[])
    axes.grid(False)
    axes.spines["left"].set_visible(False)
    _name_lanes(axes, lanes, height_in / len(lanes.names))


def _widened(spans: Spans, thinnest: float, left: float, right: float) -> Spans:
    start = np.minimum(spans.start, right - thinnest).clip(left)
    return Spans(spans.lane, start, np.maximum(spans.end, start + thinnest))


def _draw_bars(axes: Axes, layer: Layer, spans: Spans) -> None:
    margin = 0.07
    height = (1 - 2 * margin) / (1 if layer.stripe is None else _STRIPES)
    top = spans.lane + margin + (layer.stripe or 0) * height
    x = np.stack([spans.start, spans.end, spans.end, spans.start], axis=1)
    y = np.stack([top, top, top + height, top + height], axis=1)
    path = Path.make_compound_path_from_polys(np.stack([x, y], axis=2))
    # add_patch would walk the path in Python, for limits that are set already.
    axes.add_artist(PathPatch(path, facecolor=layer.colour, alpha=layer.alpha, linewidth=0))


def _draw_shares(axes: Axes, lanes: Lanes, layers: Mapping[str, Spans], columns: int) -> None:
    """One image, in which a colour is stronger where a lane's nodes spend more time on that."""
    left, right = axes.get_xlim()
    edges = np.linspace(left, right, columns + 1)
    image = np.empty((len(lanes.names), _STRIPES, columns, 3))
    image[:] = to_rgb(mpl.rcParams["axes.facecolor"])
    for name, spans in layers.items():
        layer = LAYERS[name]
        share = shares(lanes, spans, edges)
        if layer.stripe is None:
            strength, painted = layer.alpha * share, image
        else:
            # Any mark shows, however short: strongly if marks are few, and faintly in a throng.
            marked = shares(lanes, _widened(spans, edges[1] - edges[0], left, right), edges) > 1e-9
            faintest = 0.8 - 0.55 * marked.mean()
            strength = marked * (faintest + (1 - faintest) * np.sqrt(share))
            painted = image[:, layer.stripe : layer.stripe + 1]
        painted += strength[:, None, :, None] * (to_rgb(layer.colour) - painted)
    pixels = (255 * image).round().astype(np.uint8).reshape(-1, columns, 3)
    extent = (left, right, len(lanes.names), 0)
    axes.imshow(pixels, extent=extent, origin="upper", aspect="auto", interpolation="none")


def shares(lanes: Lanes, spans: Spans, edges: Floats) -> Floats:
    """For each lane and each even step between `edges`, the share of its nodes' time in spans."""
    columns, spans = len(edges) - 1, spans.merged().moved(lanes.of_node)
    changes = np.zeros((len(lanes.names), columns + 2))
    for times, sign in ((spans.start, 1), (spans.end, -1)):
        part, column = np.modf(((times - edges[0]) / (edges[1] - edges[0])).clip(0, columns))
        np.add.at(changes, (spans.lane, column.astype(int)), sign * (1 - part))
        np.add.at(changes, (spans.lane, column.astype(int) + 1), sign * part)
    share: Floats = changes.cumsum(axis=1)[:, :columns] / lanes.sizes[:, None]
    return share.clip(0, 1)


def _name_lanes(axes: Axes, lanes: Lanes, lane_in: float) -> None:
    # Texts cost a fraction of what ticks do.
    every = math.ceil(0.8 * line_in() / lane_in)
    x = -0.03 / size_in(axes)[0]
    place = axes.get_yaxis_transform()
    for lane in range(0, len(lanes.names), every if every == 1 else every + 1):
        name = lanes.names[lane]
        axes.text(x, lane + 0.5, name, transform=place, ha="right", va="center", size=NAME_SIZE)
