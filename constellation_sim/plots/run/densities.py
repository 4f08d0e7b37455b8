"""How the clients' data differ: the probability density of their values (FedAdv_ID's Figure 6)."""

import math

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from constellation_sim.plots.colours import CHARCOAL, numbered_look
from constellation_sim.plots.options import Options
from constellation_sim.plots.registry import Drawing, NothingToDraw
from constellation_sim.plots.style import canvas, legend_above, shortened
from constellation_sim.results.folder import Run
from learning.inputs.errors import InputError

_ALL = "All classes"
_MOST_CLASSES = 11
_BINS = 50
_TAIL = 0.005
"""The share of a panel's values that may lie beyond each end of its axis."""


def density_table(samples: pd.DataFrame) -> pd.DataFrame:
    """Each node's histogram of `value`, on shared bins, with its mean and standard deviation."""
    low, high = samples["value"].quantile([_TAIL, 1 - _TAIL])
    edges = np.histogram_bin_edges([], _BINS, (low, high))
    return pd.concat(
        pd.DataFrame(
            {
                "node": node,
                "value": (edges[:-1] + edges[1:]) / 2,
                # Values beyond the axis count too, so the area shown can be under 1.
                "density": np.histogram(values, edges)[0] / (len(values) * np.diff(edges)),
                "mean": values.mean(),
                "standard_deviation": values.std(ddof=0),
            }
        )
        for node, values in samples.groupby("node", sort=False)["value"]
    )


def densities(run: Run, options: Options) -> Drawing:
    """A curve for each client, in a panel for all its training rows and in one for each class."""
    try:
        samples = run.client_samples
    except InputError as error:
        raise NothingToDraw(str(error)) from error
    if samples.empty:
        raise NothingToDraw("no client had training rows at the start")
    by_class = list(samples.groupby("class", sort=False))[:_MOST_CLASSES]
    tables = [(name, density_table(rows)) for name, rows in [(_ALL, samples), *by_class]]
    looks = {node: numbered_look(n) for n, node in enumerate(samples["node"].unique())}
    columns = min(len(tables), max(2, int(options.width_in / 2.2)))
    lines = math.ceil(len(tables) / columns)
    figure = canvas(options.width_in, 0.5 + (1.0 if lines > 3 else 1.5) * lines, [run])
    for place, (name, table) in enumerate(tables, 1):
        axes = figure.add_subplot(lines, columns, place)
        for node, curve in table.groupby("node", sort=False):
            look = looks[node]
            line = curve["value"], curve["density"], f"{look.marker}-"
            axes.plot(*line, color=look.colour, linewidth=0.9, markersize=3, markevery=10)
            mean, deviation = curve[["mean", "standard_deviation"]].iloc[0]
            axes.axvline(mean, color=look.colour, linestyle="--", linewidth=0.6)
            for value in (mean - deviation, mean + deviation):
                axes.axvline(value, color=look.colour, linestyle=":", linewidth=0.6)
        axes.set_title(shortened(name, 18), size="small", weight="normal", pad=2)
        axes.set_xlim(table["value"].min(), table["value"].max())
        axes.set_ylim(bottom=0)
        axes.xaxis.set_major_locator(MaxNLocator(4))
        axes.yaxis.set_major_locator(MaxNLocator(3))
        axes.tick_params(labelsize="x-small")
        if place > len(tables) - columns:
            axes.set_xlabel("Scaled value (no unit)")
    figure.supylabel("Probability density", size="medium")
    keys = [Line2D([], [], color=look.colour, marker=look.marker) for look in looks.values()]
    keys.append(Line2D([], [], color=CHARCOAL, linestyle="--"))
    keys.append(Line2D([], [], color=CHARCOAL, linestyle=":"))
    legend_above(figure, keys, [*map(shortened, looks), "Mean", "Mean ± standard deviation"])
    return Drawing(figure, lambda: pd.concat(t.assign(**{"class": name}) for name, t in tables))
