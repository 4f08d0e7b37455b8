"""Accuracy against MB, hours or rounds, for one run or for several with a band across seeds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullLocator

from constellation_sim.plots.colours import GREY, Look, method_look
from constellation_sim.plots.options import Options, check_known
from constellation_sim.plots.registry import Drawing, NothingToDraw
from constellation_sim.plots.style import canvas, legend_above, round_ticks, shortened
from constellation_sim.reports.units import BYTES_PER_MB, rounded
from constellation_sim.results.folder import Run
from learning.scoring.names import SCORES
from learning.units import HOUR_S

_LOG_RATIO = 10
"""Costs that differ by more than this between curves get a logarithmic axis."""
_LEAST_POINTS = 5


@dataclass(frozen=True)
class Cost:
    """What accuracy is drawn against."""

    column: str
    unit: float
    label: str


COSTS = {
    "mb": Cost("bytes_total", BYTES_PER_MB, "Data moved (MB)"),
    "hours": Cost("time_s", HOUR_S, "Simulated time (h)"),
    "rounds": Cost("round", 1, "Rounds"),
}


@dataclass(frozen=True)
class Curve:
    label: str
    look: Look
    runs: Sequence[Run]
    """One run, or one for each seed."""
    score: str


def has_score(run: Run, score: str) -> bool:
    check_known("score", [score], SCORES)
    return score in run.scores and bool(run.scores[score].notna().any())


def run_curves(run: Run, score: str | None) -> list[Curve]:
    """The chosen score, or else the server's accuracy and the clients', seen and unseen."""
    if score is None:
        split = has_score(run, "unseen_accuracy")
        clients = ["seen_accuracy", "unseen_accuracy"] if split else ["client_accuracy"]
        scores = [name for name in ["server_accuracy", *clients] if has_score(run, name)]
    elif has_score(run, score):
        scores = [score]
    else:
        raise NothingToDraw(f"{run.folder}: this run has no {score}; choose another score")
    own = method_look(run.summary["method"])
    looks = [replace(own, dashes="-"), Look(GREY, ".", "--"), replace(own, marker=".", dashes=":")]
    return [
        Curve(SCORES[name].whose, look, [run], name)
        for name, look in zip(scores, looks, strict=False)
    ]


def score_axis_label(curves: Sequence[Curve]) -> str:
    measures = {SCORES[curve.score].measure for curve in curves} or {"Accuracy"}
    return f"{measures.pop() if len(measures) == 1 else 'Score'} (%)"


def curve_points(curve: Curve, cost: str) -> pd.DataFrame:
    """The mean and standard deviation over seeds, at every cost where one of them was scored.

    A score holds until the next, and the curve starts once every seed has one.
    """
    seeds = []
    for run in curve.runs:
        if has_score(run, curve.score):
            # The last delivery is outside any round, and counts with the rounds before it.
            spent = run.scores[COSTS[cost].column].cummax() / COSTS[cost].unit
            seeds.append(run.scores[curve.score].groupby(spent).last().dropna())
    if not seeds:
        return pd.DataFrame(columns=["curve", "score", cost, "mean", "sd", "seeds"])
    held = pd.concat(seeds, axis=1).sort_index().ffill().dropna()
    return pd.DataFrame(
        {
            "curve": curve.label,
            "score": curve.score,
            cost: held.index.to_numpy(float),
            "mean": held.mean(axis=1).to_numpy(),
            "sd": held.std(axis=1).to_numpy(),
            "seeds": len(seeds),
        }
    )


def accuracy_curves(curves: Sequence[Curve], cost: str, options: Options) -> Drawing:
    """Draw the curves against one of `COSTS`. Bands are one standard deviation across seeds."""
    drawn = [(curve, curve_points(curve, cost)) for curve in curves]
    drawn = [(curve, points) for curve, points in drawn if len(points)]
    ends = [end for _, points in drawn if (end := points[cost].iloc[-1]) > 0]
    if not ends:
        raise NothingToDraw(f"no model was scored after any {cost.replace('mb', 'MB')}")
    runs = [run for curve in curves for run in curve.runs]
    figure = canvas(options.width_in, 1.5 + 0.22 * options.width_in, runs)
    axes = figure.add_subplot()
    logarithmic = cost_axis(axes, ends, whole=cost == "rounds")
    lines = [draw_curve(axes, curve.look, points, cost, logarithmic) for curve, points in drawn]
    axes.set(xlabel=COSTS[cost].label, ylabel=score_axis_label(curves))
    fit_score_axis(axes)
    axes.grid(True)
    legend_above(figure, lines, [shortened(curve.label, 44) for curve, _ in drawn])
    return Drawing(figure, lambda: pd.concat(points for _, points in drawn))


def cost_axis(axes: Axes, costs: list[float], *, whole: bool = False) -> bool:
    """Scale the x axis for costs, and say whether it became logarithmic."""
    costs = [cost for cost in costs if cost > 0] or [1.0]
    logarithmic = max(costs) > _LOG_RATIO * min(costs)
    if logarithmic:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(numticks=4))
        axes.xaxis.set_minor_locator(NullLocator())
    else:
        axes.set_xlim(0, 1.05 * max(costs))
        axes.xaxis.set_major_locator(round_ticks("auto", integer=whole))
    axes.xaxis.set_major_formatter(lambda value, _: rounded(value))
    return logarithmic


def fit_score_axis(axes: Axes, is_share: bool = True) -> None:
    """Once it is drawn, fit the y axis to the data. Percentages span a few points at least."""
    low, high = axes.get_ylim()
    if not is_share:
        axes.set_ylim(max(low, 0), high)
        return
    room = max(0, _LEAST_POINTS - (high - low)) / 2
    axes.set_ylim(max(low - room, -2), min(high + room, 102))
    axes.yaxis.set_major_locator(round_ticks(6))


def draw_curve(
    axes: Axes, look: Look, points: pd.DataFrame, cost: str, logarithmic: bool
) -> Artist:
    if points[cost].iloc[-1] == 0:
        # A method that spends none of this cost is a level to compare with.
        return axes.axhline(100 * points["mean"].iloc[-1], color=look.colour, linestyle=look.dashes)
    if logarithmic:
        points = points[points[cost] > 0]
    x, mean, sd = points[cost], 100 * points["mean"], 100 * points["sd"]
    if sd.notna().any():
        axes.fill_between(x, mean - sd, mean + sd, step="post", color=look.colour, alpha=0.15, lw=0)
    marked = np.unique(np.linspace(len(x) - 1, 0, 7).round().astype(int)).tolist()
    (line,) = axes.step(
        x,
        mean,
        where="post",
        color=look.colour,
        linestyle=look.dashes,
        marker=look.marker,
        markevery=marked,
    )
    return line


def run_accuracy(run: Run, options: Options, cost: str) -> Drawing:
    return accuracy_curves(run_curves(run, options.score), cost, options)
