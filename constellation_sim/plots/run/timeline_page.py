"""Stack the timeline's panels at set heights. An automatic layout takes longer than the drawing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from constellation_sim.plots.run.lanes import LAYERS, NAME_SIZE, Lanes
from constellation_sim.plots.run.marks import MARKS
from constellation_sim.plots.style import (
    add_axes_in,
    add_text_in,
    canvas,
    legend_shape,
    line_in,
    shortened,
    text_width_in,
)
from constellation_sim.reports.units import counted, duration, megabytes
from constellation_sim.results.folder import Run

_EDGE_IN = 0.08
_BOLD_WIDENING = 1.15


@dataclass(frozen=True)
class Contents:
    """What the page must make room for."""

    lanes: Lanes
    enlarged_lanes: Lanes | None
    layers: Sequence[str]
    """The activities and the marks that are drawn."""
    curve_labels: Sequence[str]
    has_phases: bool


@dataclass(frozen=True)
class Panels:
    figure: Figure
    lanes: Axes
    scores: Axes
    traffic: Axes
    enlargement: Axes | None


def lay_out(run: Run, width_in: float, contents: Contents) -> Panels:
    """A page with its title and legend, and empty panels."""
    line, enlarged = line_in(), contents.enlarged_lanes
    names = sorted({*contents.lanes.names, *(enlarged.names if enlarged else [])}, key=len)
    names_in = max(text_width_in(name, NAME_SIZE) for name in names[-8:])
    left_in = max(names_in + 1.5 * _EDGE_IN, 5.3 * line)
    inner_in = width_in - left_in - 1.3 * line
    keys, labels = _legend_entries(contents)
    key_rows, key_columns = legend_shape(labels, width_in - 2 * _EDGE_IN)
    curve_rows = legend_shape(contents.curve_labels, inner_in)[0]

    # Each panel as the room above it and its own height, in lines. Narrow pages are less tall.
    tall, count = (width_in / 7) ** 0.4, len(contents.lanes.names)
    lanes_height = min(max(0.82 * count, min(1.8 * count, 16 * tall)), 28 * tall)
    sizes = [
        (2.3 + 1.1 * key_rows + contents.has_phases, lanes_height),
        (0.9 + 1.1 * curve_rows, 8 * tall),
        (1.1, 5.5 * tall),
        *([(5, max(len(enlarged.names), 3) * 1.15 * tall)] if enlarged else []),
    ]
    bottoms_in = line * np.cumsum(np.sum(sizes, axis=1))
    height_in = bottoms_in[-1] + 4 * line
    figure = canvas(width_in, height_in, [run], fit=False)
    lanes, scores, traffic, *rest = (
        add_axes_in(figure, left_in, height_in - bottom_in, inner_in, height * line)
        for bottom_in, (_, height) in zip(bottoms_in, sizes, strict=True)
    )
    for axes in (scores, traffic):
        axes.yaxis.set_label_coords(-2.9 * line / inner_in, 0.5)
    add_text_in(figure, _EDGE_IN, height_in - 1.2 * line, _title(run, width_in), weight="bold")
    if keys:
        corner = ((_EDGE_IN - 0.02) / width_in, 1 - 1.7 * line / height_in)
        figure.legend(keys, labels, loc="upper left", ncols=key_columns, bbox_to_anchor=corner)
    return Panels(figure, lanes, scores, traffic, rest[0] if rest else None)


def _legend_entries(contents: Contents) -> tuple[list[Artist], list[str]]:
    layers = [LAYERS[name] for name in contents.layers if name in LAYERS]
    marks = [MARKS[name] for name in contents.layers if name in MARKS]
    layers = [
        *(one for one in layers if one.stripe is not None),
        *(one for one in reversed(layers) if one.stripe is None),
    ]
    keys: list[Artist] = [
        Patch(facecolor=layer.colour, alpha=layer.alpha, linewidth=0) for layer in layers
    ]
    keys += [mark.line() for mark in marks]
    labels = [layer.label for layer in layers] + [mark.label for mark in marks]
    if (sharing := contents.lanes.sizes.max()) > 1:
        return [*keys, Patch(visible=False)], [*labels, f"({sharing:,} nodes a lane)"]
    return keys, labels


def _title(run: Run, width_in: float) -> str:
    summary = run.summary
    parts = [counted(len(run.clients), "client")]
    if summary.get("rounds"):
        parts.append(counted(summary["rounds"], "round"))
    if summary["sim_time_s"]:
        parts.append(duration(summary["sim_time_s"]))
    parts.append(megabytes(summary["bytes_total"]))
    titles = [f"{shortened(summary['method'])}: {', '.join(parts[n:])}" for n in range(len(parts))]
    room_in = (width_in - 2 * _EDGE_IN) / _BOLD_WIDENING
    return next((title for title in titles if text_width_in(title) < room_in), titles[-1])
