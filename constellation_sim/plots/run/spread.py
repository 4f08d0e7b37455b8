"""The share of the satellites that know each new fault, against time."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from constellation_sim.plots.colours import GREY, Look, numbered_look
from constellation_sim.plots.options import Options
from constellation_sim.plots.registry import Drawing, NothingToDraw
from constellation_sim.plots.style import canvas, legend_above, shortened
from constellation_sim.reports.mission import judged_spread
from constellation_sim.results.folder import Run
from constellation_sim.run_format import FLEET_SHARE
from learning.units import HOUR_S

SHARE_LABEL = "Satellites that know it (%)"
NO_SPREAD = "no new fault was labelled and has held-out events; that takes a live mission"
MOST_FAULTS = 12


def share_steps(known_s: "pd.Series[float]", from_s: float, until_s: float) -> pd.DataFrame:
    """`hours` and `share`, wherever the share changes. A NaN is a satellite that never knows."""
    times_s = np.sort(known_s.dropna().to_numpy(float))
    edges_s = np.unique(np.r_[from_s, times_s, until_s].clip(from_s, until_s))
    share = np.searchsorted(times_s, edges_s, "right") / len(known_s)
    return pd.DataFrame({"hours": edges_s / HOUR_S, "share": share})


def draw_steps(axes: Axes, steps: pd.DataFrame, look: Look, place: int, count: int) -> Line2D:
    """Lines often coincide, at 0 or 100%, so each has its markers at times of its own."""
    hours, percent = steps["hours"].to_numpy(), 100 * steps["share"].to_numpy()
    axes.step(hours, percent, where="post", color=look.colour, ls=look.dashes)
    at = np.interp((np.arange(3) + (place + 0.5) / count) / 3, [0, 1], hours[[0, -1]])
    heights = percent[np.searchsorted(hours, at, "right") - 1]
    axes.plot(at, heights, ls="", marker=look.marker, color=look.colour)
    return Line2D([], [], color=look.colour, ls=look.dashes, marker=look.marker)


def share_axis(axes: Axes) -> dict[str, Artist]:
    """Gives the legend's key for the line at which the fleet is said to know."""
    axes.set(ylim=(-4, 104), yticks=[0, 25, 50, 75, 100])
    axes.grid(True)
    return {"Nine in ten": axes.axhline(100 * FLEET_SHARE, color=GREY, lw=0.7, ls=":")}


def spread(run: Run, options: Options) -> Drawing:
    if not run.is_live or (judged := judged_spread(run)).empty:
        raise NothingToDraw(NO_SPREAD)
    start_s, end_s = options.time_range_s(run.summary["sim_time_s"])
    faults = dict(iter(judged.groupby("fault", sort=False, observed=True)))
    steps = {
        fault: share_steps(own["known_s"], min(own["labelled_s"].min(), end_s), end_s)
        for fault, own in faults.items()
    }
    figure = canvas(options.width_in, 0.2 * options.width_in + 1.3, [run])
    axes, shown = figure.subplots(), list(steps)[:MOST_FAULTS]
    keys: list[tuple[str, Artist]] = []
    for place, fault in enumerate(shown):
        look = numbered_look(place)
        keys.append((shortened(fault), draw_steps(axes, steps[fault], look, place, len(shown))))
        axes.axvline(steps[fault]["hours"].iloc[0], color=look.colour, lw=0.7, ls="--")
    keys += [("First label", Line2D([], [], color=GREY, lw=0.7, ls="--"))]
    keys += share_axis(axes).items()
    if len(steps) > len(shown):
        axes.set_title(f"First {len(shown)} of {len(steps):,} new faults")
    axes.set(xlim=(start_s / HOUR_S, end_s / HOUR_S), xlabel="Simulated time (h)")
    axes.set_ylabel(SHARE_LABEL)
    legend_above(figure, [key for _, key in keys], [name for name, _ in keys])
    return Drawing(figure, lambda: pd.concat(steps, names=["fault"]).reset_index(level=0))
