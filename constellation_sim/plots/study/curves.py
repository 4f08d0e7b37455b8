"""A study's accuracy against MB, hours or rounds: a panel for each condition, with seed bands."""

import math
import textwrap
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from constellation_sim.plots.colours import GREY, Look, method_look, numbered_look
from constellation_sim.plots.curves import (
    COSTS,
    Curve,
    cost_axis,
    curve_points,
    draw_curve,
    has_score,
)
from constellation_sim.plots.options import Options
from constellation_sim.plots.registry import Drawing, NothingToDraw
from constellation_sim.plots.style import canvas, legend_above, line_in, shortened
from constellation_sim.reports.study.tables import with_unit
from constellation_sim.results.study_folder import Setting, Study

LETTERS_PER_INCH = 14
MOST_CONTENDERS = 20
MOST_CONDITIONS = 12
_PANEL_IN = 1.7


def looks(study: Study) -> dict[str, Look]:
    """For each contender. Methods keep their colours, unless all contenders share theirs."""
    methods: dict[str, set[str]] = {}
    for setting in study.settings:
        methods.setdefault(setting.contender, set()).add(setting.method)
    several = len(set().union(*methods.values())) > 1 or len(methods) == 1
    if not several or any(len(own) > 1 for own in methods.values()):
        return {contender: numbered_look(place) for place, contender in enumerate(methods)}
    found, uses = {}, Counter[str]()
    for contender, (method,) in methods.items():
        look, other = method_look(method), numbered_look(11 * uses[method] + 1)
        found[contender] = replace(other, colour=look.colour) if uses[method] else look
        uses[method] += 1
    return found


def chosen_score(study: Study, options: Options) -> str:
    score = options.score or study.score
    if not any(has_score(run, score) for run in study.reported_runs):
        raise NothingToDraw(f"{study.folder}: no run has a {score}; choose another score")
    return score


def shown(study: Study) -> dict[str, list[Setting]]:
    """By condition, as many of the first settings as a figure can hold."""
    contenders = study.contenders[:MOST_CONTENDERS]
    groups = list(study.by_condition.items())[:MOST_CONDITIONS]
    kept = {name: [s for s in group if s.contender in contenders] for name, group in groups}
    return {name: group for name, group in kept.items() if group}


def study_canvas(study: Study, width_in: float, height_in: float) -> Figure:
    """An empty figure, which says so if `shown` leaves settings out."""
    figure = canvas(width_in, height_in, study.reported_runs)
    if (count := sum(map(len, shown(study).values()))) < len(study.settings):
        note = f"First {count} of {len(study.settings):,} settings"
        figure.supxlabel(note, x=0.01, ha="left", size="small", color=GREY)
    return figure


def wrapped(text: str, width_in: float) -> list[str]:
    """At most two lines that fit the width."""
    letters = int(LETTERS_PER_INCH * width_in)
    lines = textwrap.wrap(shortened(text, 2 * letters), letters)
    return [*lines[:1], *filter(None, [shortened(" ".join(lines[1:]), letters)])]


def show_two_decades(axes: Axes) -> None:
    """Once it is drawn, widen a logarithmic x axis that has too few ticks to read."""
    if axes.get_xscale() == "log":
        low, high = map(math.log10, axes.get_xlim())
        if math.floor(high) <= math.ceil(low):
            axes.set_xlim(10 ** math.floor(low), 10 ** math.ceil(high))


def contender_legend(
    figure: Figure, study: Study, extra: Mapping[str, Artist], *, lines: bool = True
) -> None:
    keys: list[tuple[str, Artist]] = [
        (
            shortened(name, 40),
            Line2D([], [], color=look.colour, marker=look.marker, ls=look.dashes if lines else ""),
        )
        for name, look in list(looks(study).items())[:MOST_CONTENDERS]
    ]
    keys += extra.items()
    legend_above(figure, [key for _, key in keys], [name for name, _ in keys])


def study_accuracy(study: Study, options: Options, cost: str) -> Drawing:
    score, look, groups = chosen_score(study, options), looks(study), shown(study)

    def points(setting: Setting) -> pd.DataFrame:
        return curve_points(Curve(setting.name, look[setting.contender], setting.runs, score), cost)

    curves = {each: points(each) for group in groups.values() for each in group}
    curves = {each: table for each, table in curves.items() if len(table)}
    if not any(table[cost].iloc[-1] for table in curves.values()):
        raise NothingToDraw(f"no model was scored after any {cost.replace('mb', 'MB')}")
    rows = math.ceil(len(groups) / max(1, int(options.width_in / _PANEL_IN)))
    columns = math.ceil(len(groups) / rows)
    panel_in = (options.width_in - 0.5) / columns
    height_in = rows * (min(2.4, 0.6 * panel_in + 0.75) + 2 * line_in()) + 0.2
    figure = study_canvas(study, options.width_in, height_in)
    panels = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False)
    ends = [table[cost].iloc[-1] for table in curves.values()]
    logarithmic = cost_axis(panels[0, 0], ends, whole=cost == "rounds")
    target, extra = (study.summary["target"] or {}).get(score), {}
    for axes, (condition, group) in zip(panels.flat, groups.items(), strict=False):
        for each in filter(curves.__contains__, group):
            draw_curve(axes, look[each.contender], curves[each], cost, logarithmic)
        if target:
            extra["Target"] = axes.axhline(100 * target, color=GREY, lw=0.7, ls=(0, (1, 2)))
        title = "\n".join(wrapped(condition, 0.9 * panel_in))
        axes.set(title=title, xlabel=COSTS[cost].label, ylim=(-2, 102))
        axes.tick_params(labelbottom=True)
        axes.grid(True)
    show_two_decades(panels[0, 0])
    for axes in panels.flat[len(groups) :]:
        axes.remove()
    for axes in panels[:, 0]:
        axes.set_ylabel("\n".join(wrapped(with_unit(score), 1.5)))
    contender_legend(figure, study, extra)
    return Drawing(
        figure, lambda: pd.concat(curves[s] if s in curves else points(s) for s in study.settings)
    )
