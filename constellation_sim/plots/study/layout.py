"""What a study's figures share: the score drawn, the settings shown, looks, panels and legends."""

import math
import textwrap
from collections.abc import Collection, Mapping, Sequence

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from constellation_sim.plots.colours import (
    GREY,
    Look,
    method_look,
    numbered_look,
    ordered_looks,
    told_apart,
)
from constellation_sim.plots.options import Options, check_known
from constellation_sim.plots.registry import NothingToDraw
from constellation_sim.plots.style import canvas, legend_above, line_in, shortened
from constellation_sim.results.comparisons import MEASURES, measured
from constellation_sim.results.labels import as_number, capitalised
from constellation_sim.results.study_folder import Setting, Study

LETTERS_PER_INCH = 14
MOST_CONTENDERS = 20
MOST_CONDITIONS = 12
_PANEL_IN = 1.7


def looks(study: Study, key: str | None = None) -> dict[str, Look]:
    """For each value of the key, in words; by default, for each contender.

    Numbers get ordered colours. Methods keep theirs, unless all the values share one method.
    """
    key = key or study.summary["compared"]
    methods: dict[str, set[str]] = {}
    for setting in study.settings:
        methods.setdefault(setting.values[key], set()).add(setting.method)
    numbers = [value for value in map(as_number, methods) if value is not None]
    several = len(set().union(*methods.values())) > 1 or len(methods) == 1
    if len(numbers) == len(methods) > 1:
        wished = ordered_looks(numbers)
    elif several and all(len(own) == 1 for own in methods.values()):
        wished = [method_look(method) for (method,) in methods.values()]
    else:
        wished = [numbered_look(place) for place in range(len(methods))]
    names = (study.labels.setting(key, text) for text in methods)
    return dict(zip(names, told_apart(wished), strict=True))


def chosen_score(
    study: Study, options: Options, drawable: Collection[str], default: str | None = None
) -> str:
    score = options.score or default or study.score
    check_known("score", [score], MEASURES)
    if score not in drawable:
        raise NothingToDraw(f"this figure cannot show {score}; `sweep` and `heatmap` can")
    if all(measured(setting, score).isna().all() for setting in study.settings):
        raise NothingToDraw(f"{study.folder}: no run has a {score}; choose another score")
    return score


def shown(study: Study) -> dict[str, list[Setting]]:
    """By condition, as many of the first settings as a figure can hold; of `find`, its answers."""
    contenders = study.contenders[:MOST_CONTENDERS]
    kept = {
        name: [s for s in group if s.contender in contenders and study.is_featured(s.values)]
        for name, group in study.by_condition.items()
    }
    return dict([(name, group) for name, group in kept.items() if group][:MOST_CONDITIONS])


def study_canvas(study: Study, width_in: float, height_in: float, count: int) -> Figure:
    """An empty figure for `count` settings, which says so if that leaves some out."""
    figure = canvas(width_in, height_in, study.reported_runs)
    if count < len(study.settings):
        note = f"First {count} of {len(study.settings):,} settings"
        if count == len(study.findings):
            note = "Where each search ended"
        figure.supxlabel(note, x=0.01, ha="left", size="small", color=GREY)
    return figure


def panels(
    study: Study, options: Options, titles: Sequence[str], count: int, y_label: str
) -> tuple[Figure, list[Axes]]:
    """A panel for each title, all on the same axes, for `count` settings."""
    rows = math.ceil(len(titles) / max(1, int(options.width_in / _PANEL_IN)))
    columns = math.ceil(len(titles) / rows)
    panel_in = (options.width_in - 0.5) / columns
    height_in = rows * (min(2.4, 0.6 * panel_in + 0.75) + 2 * line_in()) + 0.2
    figure = study_canvas(study, options.width_in, height_in, count)
    grid = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False)
    for axes, title in zip(grid.flat, titles, strict=False):
        axes.set_title(wrapped(capitalised(title), 0.9 * panel_in))
        axes.tick_params(labelbottom=True)
    for axes in grid.flat[len(titles) :]:
        axes.remove()
    for axes in grid[:, 0]:
        axes.set_ylabel(wrapped(y_label, 1.9))
    return figure, list(grid.flat[: len(titles)])


def wrapped(text: str, width_in: float) -> str:
    """At most two lines that fit the width."""
    letters = int(LETTERS_PER_INCH * width_in)
    lines = textwrap.wrap(shortened(text, 2 * letters), letters)
    return "\n".join([*lines[:1], *filter(None, [shortened(" ".join(lines[1:]), letters)])])


def show_two_decades(axes: Axes) -> None:
    """Once it is drawn, widen a logarithmic x axis that has too few ticks to read."""
    if axes.get_xscale() == "log":
        low, high = map(math.log10, axes.get_xlim())
        if math.floor(high) <= math.ceil(low):
            axes.set_xlim(10 ** math.floor(low), 10 ** math.ceil(high))


def look_legend(
    figure: Figure, named: Mapping[str, Look], extra: Mapping[str, Artist], *, lines: bool = True
) -> None:
    keys: list[tuple[str, Artist]] = [
        (
            shortened(name, 40),
            Line2D([], [], color=look.colour, marker=look.marker, ls=look.dashes if lines else ""),
        )
        for name, look in list(named.items())[:MOST_CONTENDERS]
    ]
    keys += extra.items()
    legend_above(figure, [key for _, key in keys], [name for name, _ in keys])


def target_lines(axes: Axes, study: Study, y: str, x: str | None = None) -> dict[str, Artist]:
    """Draw the target and its deadline where the axes have them. Gives their legend keys."""
    target, within_h = (study.summary["target"] or {}).get(y), study.summary.get("within_h")
    keys: dict[str, Artist] = {}
    if target is not None:
        keys["Target"] = axes.axhline(MEASURES[y].scale * target, color=GREY, lw=0.7, ls=":")
    if within_h and y == "hours_to_target":
        keys["Deadline"] = axes.axhline(within_h, color=GREY, lw=0.7, ls="--")
    if within_h and x == "hours":
        keys["Deadline"] = axes.axvline(within_h, color=GREY, lw=0.7, ls="--")
    return keys
