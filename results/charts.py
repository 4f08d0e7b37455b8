"""The main findings as charts: a mark at each mean, and a line across the seeds."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import matplotlib.figure
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from constellation_sim.plots.colours import GREY, numbered_look
from constellation_sim.plots.style import canvas, legend_above
from results.stored import Result, stored

WIDTH_IN = 6.4


class Panel(NamedTuple):
    figure: str
    """An attribute of a `Result`."""
    label: str
    is_logarithmic: bool = False


BALANCED = Panel("balanced", "Balanced accuracy (%)")
MB = Panel("mb", "MB sent", is_logarithmic=True)
HOURS = Panel("hours", "Hours until the run ends", is_logarithmic=True)


def chart(
    title: str,
    rows: Mapping[str, str],
    series: Mapping[str, Callable[[str], Result]],
    panels: Sequence[Panel],
) -> matplotlib.figure.Figure:
    """`rows` has the label of each key, and each series gives a key's result."""
    figure = canvas(WIDTH_IN, 0.7 + len(rows) * (0.1 + 0.055 * len(series)), [])
    row_of_axes = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, panel in zip(row_of_axes, panels, strict=True):
        for number, result in enumerate(series.values()):
            shift = 0.7 * (number - (len(series) - 1) / 2) / len(series)
            for place, key in enumerate(rows):
                _mark(axes, panel, result(key), place + shift, number)
        for place in range(0, len(rows), 2):
            axes.axhspan(place - 0.5, place + 0.5, color="#f3f5f7", zorder=0)
        if panel.is_logarithmic:
            axes.set_xscale("log")
            axes.xaxis.set(major_formatter=StrMethodFormatter("{x:g}"))
            axes.xaxis.set(minor_formatter=NullFormatter())
        axes.set(xlabel=panel.label, ylim=(len(rows) - 0.5, -0.5))
        axes.set_yticks(range(len(rows)), rows.values())
        axes.tick_params(axis="y", length=0)
        axes.grid(axis="x")
    row_of_axes[0].set_title(title)
    if len(series) > 1:
        looks = map(numbered_look, range(len(series)))
        marks = [Line2D([], [], color=look.colour, marker=look.marker, ls="") for look in looks]
        legend_above(figure, marks, list(series))
    return figure


def _mark(axes: Axes, panel: Panel, result: Result, y: float, number: int) -> None:
    value, look = getattr(result, panel.figure), numbered_look(number)
    if math.isinf(value) or (panel.is_logarithmic and not value):
        x, side, text = (0.98, "right", value.cell) if value else (0.02, "left", "none")
        across = axes.get_yaxis_transform()
        axes.text(x, y, text, transform=across, ha=side, va="center", color=GREY)
        return
    axes.plot([min(value.seeds), max(value.seeds)], [y, y], color=look.colour, linewidth=0.9)
    axes.plot(float(value), y, color=look.colour, marker=look.marker)


def _as_named(names: Sequence[str]) -> dict[str, str]:
    return {name: name for name in names}


def methods() -> matplotlib.figure.Figure:
    search = stored("search")
    rows = _as_named(search.ranked("balanced"))
    return chart("Best settings, on synthetic telemetry", rows, {"": search}, [BALANCED, MB])


def history() -> matplotlib.figure.Figure:
    rows = _as_named(stored("history").ranked("balanced"))
    series = {
        "One sample": stored("search"),
        "With its history": stored("history"),
    }
    return chart("What a history gains, on synthetic telemetry", rows, series, [BALANCED, MB])


def mission() -> matplotlib.figure.Figure:
    panels = [
        Panel("new_recall", "Recall of the new faults (%)"),
        Panel("knows_h", "Hours until the fleet knows"),
        MB,
    ]
    rows = _as_named(stored("mission").ranked("new_recall"))
    title = "Four new faults in a live mission, on synthetic telemetry"
    return chart(title, rows, {"": stored("mission")}, panels)


def _cases(
    study: str, title: str, rows: Mapping[str, str], names: Mapping[str, str], *panels: Panel
) -> matplotlib.figure.Figure:
    """A row for each case, and a series for each method."""

    def of(method: str) -> Callable[[str], Result]:
        return lambda case: stored(study)(method, case)

    return chart(title, rows, {label: of(method) for method, label in names.items()}, panels)


CORRUPTIONS = {
    "clean": "Clean",
    "labels": "Wrong labels",
    "noise": "Noise",
    "bit flips": "Bit flips",
    "sign flip": "Sign flip",
    "sign flip x10": "Sign flip, tenfold",
}
CONDITIONS = {
    "base": "The base case",
    "slow": "10 kbit/s",
    "fast": "1 Gbit/s",
    "low orbit": "Relay in low orbit",
    "client plane": "Relay in a client plane, with crosslinks",
    "ground": "Two polar stations",
    "packet loss": "30% of packets lost",
    "int8": "Values as int8",
    "quorum": "A quorum of 4 in 6",
}


def corruption() -> matplotlib.figure.Figure:
    names = {"mean": "fedavg", "median": "fedavg, median"} | _as_named(["afdl", "sketch"])
    title = "Two of ten clients corrupted, on synthetic telemetry"
    return _cases("corruption", title, CORRUPTIONS, names, BALANCED)


def links() -> matplotlib.figure.Figure:
    names = _as_named(["fedavg", "afdl", "sketch"])
    title = "Orbits and links, on synthetic telemetry"
    return _cases("links", title, CONDITIONS, names, HOURS, BALANCED)


def regions() -> matplotlib.figure.Figure:
    rows = _as_named(["fedavg", "hierfavg", "afdl", "afdl_regional", "sketch"])
    panels = [
        Panel("minutes", "Minutes until the run ends"),
        Panel("trunk_mb", "MB between the relays", is_logarithmic=True),
        BALANCED,
    ]
    return chart("Three relays, on synthetic telemetry", rows, {"": stored("regions")}, panels)


CHARTS = {draw.__name__: draw for draw in (methods, history, mission, corruption, links, regions)}
