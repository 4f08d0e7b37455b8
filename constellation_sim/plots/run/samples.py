"""What the data look like: sample rows of each class, and their two main components."""

import math

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.collections import LineCollection

from constellation_sim.orbits.arrays import Floats
from constellation_sim.plots.colours import numbered_look
from constellation_sim.plots.options import Options
from constellation_sim.plots.registry import Drawing, NothingToDraw
from constellation_sim.plots.style import canvas, legend_above, round_ticks, shortened
from constellation_sim.results.folder import Run

_MOST_CLASSES = 40
_MOST_PLATFORMS = 6
_ROWS_A_PANEL = 8
_LETTERS_PER_INCH = 18


def _rows_by_platform(run: Run) -> dict[str, pd.DataFrame]:
    """A table for each platform, with a row for each (class, sample) and a column a channel."""
    samples = run.samples
    if samples.empty:
        raise NothingToDraw("this run kept no sample rows")
    samples = samples[samples["class"].isin(samples["class"].unique()[:_MOST_CLASSES])]
    return {
        str(platform): rows.pivot_table("value", ["class", "sample"], "channel", sort=False)
        for platform, rows in list(samples.groupby("platform", sort=False))[:_MOST_PLATFORMS]
    }


def signals(run: Run, options: Options) -> Drawing:
    """A panel for each class: a few scaled rows, from the first platform that has it."""
    shown: dict[str, tuple[str, pd.DataFrame]] = {}
    for platform, table in _rows_by_platform(run).items():
        for name, rows in table.groupby(level="class", sort=False):
            shown.setdefault(str(name), (platform, rows.head(_ROWS_A_PANEL)))
    columns = min(len(shown), max(2 if len(shown) <= 8 else 3, int(options.width_in / 1.7)))
    letters = int(_LETTERS_PER_INCH * (options.width_in - 0.3) / columns)
    lines = math.ceil(len(shown) / columns)
    figure = canvas(options.width_in, 0.6 + (0.72 if lines > 2 else 1.2) * lines, [run])
    panels = figure.subplots(lines, columns, squeeze=False).ravel()
    for index, (title, (_, rows)) in enumerate(shown.items()):
        values, axes = rows.to_numpy(), panels[index]
        x = np.broadcast_to(np.arange(1, values.shape[1] + 1), values.shape)
        colour = numbered_look(index).colour
        traces = list(np.stack([x, values], axis=2))
        axes.add_collection(LineCollection(traces[1:], color=colour, linewidth=0.4, alpha=0.3))
        axes.plot(x[0], values[0], color=colour, linewidth=0.8, marker="." * (x.shape[1] < 3))
        axes.set_title(
            shortened(title, letters), size=5.5 if letters < 24 else "small", weight="normal", pad=2
        )
        axes.xaxis.set_major_locator(round_ticks(4, integer=True))
        axes.yaxis.set_major_locator(round_ticks(3))
        axes.tick_params(labelsize="x-small")
        axes.margins(x=0)
    for axes in panels[len(shown) :]:
        axes.remove()
    figure.supylabel("Scaled value (no unit)", size="medium")
    for axes in panels[(lines - 1) * columns : len(shown)]:
        axes.set_xlabel("Input (number)")

    def numbers() -> pd.DataFrame:
        return pd.concat(
            rows.melt(ignore_index=False).reset_index().assign(platform=platform)
            for platform, rows in shown.values()
        )

    return Drawing(figure, numbers)


def principal_components(rows: Floats) -> tuple[Floats, Floats]:
    """The rows along their two main axes, and the share of the variance along each."""
    centred = rows - rows.mean(axis=0)
    # Padding gives one channel, or one row, a second component of zeros.
    _, lengths, axes = np.linalg.svd(np.pad(centred, ((0, 1), (0, 1))), full_matrices=False)
    axes = axes[:2, :-1]
    # The sign of an axis is arbitrary, and would differ between machines.
    axes *= np.where(axes[[0, 1], np.abs(axes).argmax(axis=1)] < 0, -1, 1)[:, None]
    return centred @ axes.T, lengths[:2] ** 2 / ((lengths**2).sum() or 1)


def projection(run: Run, options: Options) -> Drawing:
    """A panel for each platform, since platforms have different channels."""
    tables = _rows_by_platform(run)
    classes = list(run.samples["class"].unique())
    columns = min(len(tables), max(1, int(options.width_in / 3)))
    lines = math.ceil(len(tables) / columns)
    height_in = min(0.75 * options.width_in / columns, 3.6) * lines + 0.3
    figure = canvas(options.width_in, height_in, [run])
    keys: dict[str, Artist] = {}
    numbers = []
    for place, (platform, table) in enumerate(tables.items(), 1):
        axes = figure.add_subplot(lines, columns, place)
        # Left as they are, the few rows of one gross fault would decide both components.
        points, shares = principal_components(np.arcsinh(table.to_numpy(float)))
        placed = pd.DataFrame(points, table.index, ["component_1", "component_2"]).reset_index()
        for name, rows in placed.groupby("class", sort=False):
            look = numbered_look(classes.index(name))
            (keys[str(name)],) = axes.plot(
                rows["component_1"],
                rows["component_2"],
                look.marker,
                color=look.colour,
                markersize=3.2,
                markeredgewidth=0,
                alpha=0.8,
            )
        axes.set_title(f"{shortened(platform, 14)}: asinh of scaled rows")
        axes.set_xlabel(f"Component 1 ({shares[0]:.0%} of variance)")
        axes.set_ylabel(f"Component 2 ({shares[1]:.0%} of variance)")
        numbers.append(placed.assign(platform=platform))
    legend_above(figure, list(keys.values()), [shortened(name) for name in keys])
    return Drawing(figure, lambda: pd.concat(numbers))
