"""A study's settings side by side: final scores, the Pareto front, and latency by cause."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import ScaledTranslation
from matplotlib.typing import FillStyleType

from constellation_sim.plots.colours import BLUE, CHARCOAL, GREEN, GREY, ORANGE, PINK, SKY
from constellation_sim.plots.curves import COSTS, cost_axis, fit_score_axis
from constellation_sim.plots.options import Options
from constellation_sim.plots.registry import Drawing, NothingToDraw
from constellation_sim.plots.study.layout import (
    LETTERS_PER_INCH,
    chosen_score,
    look_legend,
    looks,
    show_two_decades,
    shown,
    study_canvas,
)
from constellation_sim.plots.style import canvas, legend_above, line_in, shortened
from constellation_sim.reports.study.cells import NONE, plus_minus, with_unit
from constellation_sim.reports.units import duration, rounded
from constellation_sim.results.comparisons import MB, MEASURES, measured, spread
from constellation_sim.results.labels import capitalised
from constellation_sim.results.statistics import pareto_front
from constellation_sim.results.study_folder import Setting, Study
from constellation_sim.run_format import LATENCY_CAUSES
from learning.scoring.names import FINAL_SCORES

_CAUSE_COLOURS = (SKY, ORANGE, GREEN, BLUE, PINK)
_FILLS: tuple[FillStyleType, ...] = ("full", "none", "left", "right", "bottom", "top")


def _rows(study: Study, options: Options) -> tuple[Figure, Axes, dict[Setting, float]]:
    """Axes with a named row for each setting, under a heading for each condition."""
    places: dict[Setting, float] = {}
    headings: dict[float, str] = {}
    y = 0.0
    for condition, group in shown(study).items():
        if condition:
            headings[y + 0.25], y = condition, y + 1.25
        places |= {setting: y + place for place, setting in enumerate(group)}
        y += len(group)
    figure = study_canvas(study, options.width_in, (5.5 + 1.5 * y) * line_in(), len(places))
    axes = figure.add_subplot()
    letters = int(LETTERS_PER_INCH * options.width_in)
    axes.set_yticks(list(places.values()), [shortened(s.contender, letters // 3) for s in places])
    indent = axes.get_yaxis_transform() + ScaledTranslation(0.04, 0, figure.dpi_scale_trans)
    for place, condition in headings.items():
        text = shortened(capitalised(condition), int(0.55 * letters))
        axes.text(0, place, text, transform=indent, va="center", weight="bold", in_layout=False)
    axes.tick_params(axis="y", length=0)
    axes.set_ylim(y - 0.4, -0.6)
    axes.grid(axis="x")
    return figure, axes, places


def _write_beside(axes: Axes, places: dict[Setting, float], texts: list[str]) -> None:
    beside = axes.secondary_yaxis("right")
    beside.set_yticks(list(places.values()), texts)
    beside.tick_params(length=0, pad=4)
    beside.spines["right"].set_visible(False)


def _spreads(study: Study, measures: list[str]) -> pd.DataFrame:
    return pd.DataFrame(
        each.values | {"seeds": len(each.rows)} | spread(each, measures) for each in study.settings
    )


def side_by_side(study: Study, options: Options) -> Drawing:
    """Bars are means, and dots are seeds."""
    score, look = chosen_score(study, options, FINAL_SCORES), looks(study)
    figure, axes, places = _rows(study, options)
    for setting, y in places.items():
        seeds = MEASURES[score].scale * measured(setting, score).dropna()
        if len(seeds) and np.isfinite(seeds).all():
            axes.barh(y, seeds.mean(), 0.72, color=look[setting.contender].colour)
        seeds = seeds[np.isfinite(seeds)]
        axes.plot(seeds, [y] * len(seeds), "o", ms=2.8, mfc="white", mec=CHARCOAL, mew=0.5)
    rows = ({"seeds": len(each.rows)} | spread(each, [score]) for each in places)
    _write_beside(axes, places, [plus_minus(row, score) for row in rows])
    most = min(axes.get_xlim()[1], 101 if MEASURES[score].is_share else np.inf)
    axes.set(xlim=(0, most), xlabel=with_unit(score))
    return Drawing(figure, lambda: _spreads(study, [score]))


def latency(study: Study, options: Options) -> Drawing:
    """Shares of the latency, since settings differ by orders of magnitude. Totals are beside."""
    columns = [f"latency_{cause}_s" for cause in LATENCY_CAUSES]
    if not set(columns) <= set(study.runs) or not study.runs[columns].any(axis=None):
        raise NothingToDraw("no message took any time to arrive")
    figure, axes, places = _rows(study, options)
    means_s = np.nan_to_num([each.rows[columns].astype(float).mean() for each in places])
    totals_s = means_s.sum(axis=1)
    shares = 100 * means_s / np.where(totals_s > 0, totals_s, 1)[:, None]
    starts = shares.cumsum(axis=1) - shares
    keys = [
        axes.barh(list(places.values()), shares[:, i], 0.72, starts[:, i], color=colour)[0]
        for i, colour in enumerate(_CAUSE_COLOURS)
    ]
    _write_beside(axes, places, [duration(total) if total else NONE for total in totals_s])
    axes.set(xlim=(0, 100), xlabel="Share of a message's mean latency (%)")
    legend_above(figure, keys, list(LATENCY_CAUSES.values()))
    return Drawing(figure, lambda: _spreads(study, columns))


def pareto(study: Study, options: Options) -> Drawing:
    """Every setting's final score against all that it moved, with one standard deviation."""
    score = chosen_score(study, options, FINAL_SCORES)
    table, about = _spreads(study, [MB, score]), MEASURES[score]
    table = table[np.isfinite(table[f"{score}_mean"])].copy()
    if table.empty:
        raise NothingToDraw(f"no setting has a {score} under every seed")
    x, y = table["mb_mean"], about.scale * table[f"{score}_mean"]
    table["on_front"] = pareto_front(x, about.sign * table[f"{score}_mean"])
    figure = canvas(options.width_in, 1.7 + 0.2 * options.width_in, study.reported_runs)
    axes = figure.add_subplot()
    if cost_axis(axes, x.tolist()) and x.min() == 0:
        # A method that sends nothing has no place on a logarithmic axis.
        least = 10 ** np.floor(np.log10(x[x > 0].min()))
        axes.set_xscale("symlog", linthresh=least, linscale=0.6)
        axes.xaxis.set_major_formatter(lambda value, _: rounded(value))
        axes.set_xlim(0, 1.5 * x.max())
    axes.errorbar(
        x,
        y,
        about.scale * table[f"{score}_sd"],
        table["mb_sd"],
        "none",
        ecolor=GREY,
        elinewidth=0.6,
    )
    keys = _draw_points(axes, study, x, y)
    show_two_decades(axes)
    front = x[table["on_front"]].sort_values().index
    steps = [*x[front], max(x.max(), axes.get_xlim()[1])], [*y[front], y[front].iloc[-1]]
    (keys["Pareto front"],) = axes.step(
        *steps, where="post", color=GREY, lw=0.9, ls="--", scalex=False
    )
    axes.set(xlabel=COSTS["mb"].label, ylabel=with_unit(score))
    fit_score_axis(axes, about.is_share)
    axes.grid(True)
    look_legend(figure, looks(study), keys, lines=False)
    return Drawing(figure, lambda: table)


def _draw_points(
    axes: Axes, study: Study, x: "pd.Series[float]", y: "pd.Series[float]"
) -> dict[str, Artist]:
    """A few conditions are told apart by how the markers are filled. Gives their legend keys."""
    conditions, look = list(study.by_condition), looks(study)
    fills = (
        dict(zip(conditions, _FILLS, strict=False)) if 1 < len(conditions) <= len(_FILLS) else {}
    )
    for row in x.index:
        setting = study.settings[row]
        own, fill = look[setting.contender], fills.get(setting.condition, "full")
        axes.plot(
            x[row],
            y[row],
            marker=own.marker,
            color=own.colour,
            fillstyle=fill,
            ms=6,
            clip_on=False,
            zorder=3,
        )
    return {
        shortened(condition, 40): Line2D(
            [], [], marker="o", color=CHARCOAL, fillstyle=fill, ls="", ms=5
        )
        for condition, fill in fills.items()
    }
