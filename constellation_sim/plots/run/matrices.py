"""Figures that are grids of counts: confusion matrices, and each client's rows by class."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.ticker import LogLocator, NullLocator

from constellation_sim.orbits.arrays import Floats
from constellation_sim.plots.options import Options
from constellation_sim.plots.registry import Drawing, NothingToDraw
from constellation_sim.plots.style import (
    POINTS_PER_INCH,
    add_axes_in,
    add_text_in,
    canvas,
    line_in,
    shortened,
    text_width_in,
)
from constellation_sim.reports.units import rounded
from constellation_sim.results.folder import Run

_SHADES = LinearSegmentedColormap.from_list("shades", ["#F6F8FA", "#8FC1E3", "#0072B2", "#0B2F55"])
_LARGEST_CELL_IN = 0.65
_SMALLEST_PT = 4.5
_NAME_PT = 7.0


def confusion(run: Run, options: Options, model: str) -> Drawing:
    """Rows are true classes, and each adds up to 100%."""
    counts = run.confusion[run.confusion["model"] == model]
    if counts.empty:
        raise NothingToDraw(f"this run has no final scores for the {model}")
    classes = list(dict.fromkeys([*counts["true"], *counts["predicted"]]))
    grid = _grid(counts, "true", "predicted", classes, classes)
    shares = 100 * grid / grid.sum(axis=1, keepdims=True).clip(1)

    line, count, width_in = line_in(), len(classes), options.width_in
    name_pt = max(_SMALLEST_PT, min(_NAME_PT, 0.46 * width_in * POINTS_PER_INCH / count))
    names = headings = [shortened(name, 26) for name in classes]
    widest_in = max(text_width_in(name, name_pt) for name in names)
    if widest_in > 0.9 * min(_LARGEST_CELL_IN, (width_in - widest_in - 0.3) / count):
        # Columns then go by number, so that names need to fit only once, and stay level.
        headings = [str(number) for number in range(1, count + 1)]
        names = [f"{name} ({number})" for name, number in zip(names, headings, strict=True)]
    margin_in = max(text_width_in(name, name_pt) for name in names) + 1.8 * line
    side_in = min(width_in - margin_in - 0.08, _LARGEST_CELL_IN * max(count, 3))
    left_in, bottom_in = (width_in + margin_in - 0.08 - side_in) / 2, 3.8 * line
    figure = canvas(width_in, bottom_in + side_in + 2.2 * line, [run], fit=False)
    axes = add_axes_in(figure, left_in, bottom_in, side_in, side_in)
    axes.pcolormesh(shares, cmap=_SHADES, vmin=0, vmax=100, edgecolors="white", linewidth=0.3)
    axes.set(xlim=(0, count), ylim=(count, 0))
    cell_pt = side_in * POINTS_PER_INCH / count
    _name_cells(axes, names, headings, name_pt, cell_pt)
    _write_shares(axes, shares, cell_pt)
    title = f"{model.capitalize()}: share of each true class (%)"
    add_text_in(
        figure, width_in / 2, bottom_in + side_in + 0.8 * line, title, ha="center", weight="bold"
    )
    add_text_in(figure, left_in + side_in / 2, 1.7 * line, "Predicted class", ha="center")
    beside = (left_in - margin_in + 0.3 * line, bottom_in + side_in / 2)
    add_text_in(figure, *beside, "True class", rotation=90, va="center")
    totals = counts.groupby("true")["rows"].transform("sum")
    return Drawing(figure, lambda: counts.assign(share=counts["rows"] / totals))


def _write_shares(axes: Axes, shares: Floats, cell_pt: float) -> None:
    """Numbers in the cells that are not 0%, if the cells are large enough to read them."""
    if 0.6 * cell_pt < _SMALLEST_PT - 1:
        return
    for row, column in np.argwhere(shares > 0.5):
        share = shares[row, column]
        size_pt = min(_NAME_PT, (0.48 if share >= 99.5 else 0.6) * cell_pt)
        look = {"size": size_pt, "color": "white" if share > 55 else "#1f2328"}
        axes.text(column + 0.5, row + 0.5, f"{share:.0f}", look, ha="center", va="center_baseline")


def _name_cells(
    axes: Axes, names: Sequence[str], headings: Sequence[str], size_pt: float, cell_pt: float
) -> None:
    axes.set_axis_off()
    count, gap = len(names), 2.5 / cell_pt
    for row in range(0, count, math.ceil(size_pt / cell_pt)):
        axes.text(-gap, row + 0.5, names[row], ha="right", va="center_baseline", size=size_pt)
    number_pt = max(_SMALLEST_PT, min(size_pt, 0.66 * cell_pt))
    every = math.ceil((text_width_in(headings[-1], number_pt) + 0.025) * POINTS_PER_INCH / cell_pt)
    for column in range(0, count, every):
        axes.text(
            column + 0.5, count + gap, headings[column], ha="center", va="top", size=number_pt
        )


def client_classes(run: Run, options: Options) -> Drawing:
    """Training rows of each class on each client. Blank cells are faults a client never saw."""
    counts = run.classes[run.classes["rows"] > 0]
    if counts.empty:
        raise NothingToDraw("no client has training rows")
    clients = list(run.classes["node"].unique())
    # In the same order as in the confusion matrices.
    classes = list(dict.fromkeys([*run.confusion["true"], *run.classes["class"]]))
    grid = _grid(counts, "class", "node", classes, clients)
    line = line_in()
    height_in = 9 * line + min(max(len(classes), 6), 50) * line
    figure = canvas(options.width_in, height_in, [run])
    axes = figure.add_subplot()
    most = max(10, grid.max())
    mesh = axes.pcolormesh(
        np.ma.masked_equal(grid, 0),
        cmap=LinearSegmentedColormap.from_list("rows", _SHADES(np.linspace(0.15, 1))),
        norm=LogNorm(min(counts["rows"].min(), most / 10), most),
        edgecolors="white" if len(clients) < 20 * options.width_in else "face",
        linewidth=0.3,
        rasterized=len(clients) > 200,
    )
    rows = range(0, len(classes), math.ceil(len(classes) / 50))
    columns = range(0, len(clients), math.ceil(len(clients) * line / (options.width_in - 2.2)))
    axes.set_yticks(np.add(rows, 0.5), [shortened(classes[i]) for i in rows], size="small")
    names = [shortened(clients[i], 16) for i in columns]
    axes.set_xticks(np.add(columns, 0.5), names, rotation=90, size="small")
    axes.set(xlabel="Client", ylabel="Class", ylim=(len(classes), 0))
    axes.tick_params(length=0)
    axes.grid(False)
    axes.spines[:].set_visible(False)
    bar = figure.colorbar(mesh, label="Training rows", aspect=30, pad=0.02)
    bar.set_ticks(LogLocator(subs=(1, 2, 5) if most < 1e3 * counts["rows"].min() else (1,)))
    bar.ax.yaxis.set_major_formatter(lambda value, _: rounded(value))
    bar.ax.yaxis.set_minor_locator(NullLocator())
    bar.ax.spines[:].set_visible(False)
    return Drawing(figure, lambda: run.classes)


def _grid(
    counts: pd.DataFrame, down: str, across: str, rows: list[str], columns: list[str]
) -> Floats:
    table = counts.groupby([down, across])["rows"].sum().unstack(fill_value=0)
    return table.reindex(index=rows, columns=columns, fill_value=0).to_numpy(np.float64)
