"""Where messages spend their time, and how fast each link carries bytes."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist

from constellation_sim.orbits.arrays import Floats
from constellation_sim.plots.options import Options
from constellation_sim.plots.registry import Drawing, NothingToDraw
from constellation_sim.plots.run.lanes import LAYERS
from constellation_sim.plots.style import canvas, legend_above, line_in, shortened
from constellation_sim.reports.units import BYTES_PER_MB, duration, time_unit
from constellation_sim.results.folder import Run
from constellation_sim.run_format import DIRECTIONS, LATENCY_CAUSES

_BINS_PER_INCH = 20
_MOST_LINKS = 8


def moved_bytes(transfers: pd.DataFrame, times_s: Floats) -> Floats:
    """Bytes moved by each of the rising `times_s`, with each transfer flowing at an even rate."""
    start_s, end_s, size = (transfers[c].to_numpy(float) for c in ("start_s", "end_s", "bytes"))
    first, done = np.searchsorted(times_s, start_s), np.searchsorted(times_s, end_s)
    under_way = first < done
    rate = size[under_way] / (end_s - start_s)[under_way]

    def running(at: np.ndarray, values: Floats) -> Floats:
        return np.bincount(at, values, len(times_s) + 1).cumsum()[:-1].astype(float)

    def while_under_way(values: Floats) -> Floats:
        return running(first[under_way], values) - running(done[under_way], values)

    partial = times_s * while_under_way(rate) - while_under_way(rate * start_s[under_way])
    return running(done, size) + partial


def latency(run: Run, options: Options) -> Drawing:
    """Mean latency of delivered messages, by cause."""
    delivered = run.messages[run.messages["fate"] == "delivered"]
    if not (delivered["latency_s"] > 0).any():
        raise NothingToDraw("no message took any time to arrive")
    by_direction = delivered.groupby("direction")
    means = by_direction[[f"{cause}_s" for cause in LATENCY_CAUSES]].mean()
    unit = time_unit(means.to_numpy().max())
    figure = canvas(options.width_in, (5.5 + 1.2 * means.size) * line_in(), [run])
    axes = figure.add_subplot()
    height = 0.8 / len(means)
    bars: list[Artist] = []
    for place, (direction, row) in enumerate(means.iterrows()):
        y = np.arange(len(LATENCY_CAUSES)) - 0.4 + (place + 0.5) * height
        group = axes.barh(y, row / unit.seconds, height, color=LAYERS[str(direction)].colour)
        # Causes differ by orders of magnitude, so the short bars need their numbers.
        axes.bar_label(group, [duration(value) for value in row], padding=3, size="small")
        bars.append(group[0])
    axes.set_yticks(range(len(LATENCY_CAUSES)), list(LATENCY_CAUSES.values()))
    axes.tick_params(axis="y", length=0)
    axes.set(xlabel=f"Mean time per message ({unit.name})", ylim=(len(LATENCY_CAUSES) - 0.5, -0.5))
    axes.set_xlim(0, means.to_numpy().max() / unit.seconds * (1 + 0.9 / options.width_in))
    axes.grid(axis="x")
    totals = means.sum(axis=1)
    labels = [f"{LAYERS[d].label}, {duration(totals[d])} in all" for d in means.index]
    legend_above(figure, bars, labels)
    return Drawing(figure, means.assign(messages=by_direction.size()).reset_index)


def throughput(run: Run, options: Options) -> Drawing:
    """Each link's rate, summed over its pairs and averaged over equal steps of time."""
    start_s, end_s = options.time_range_s(run.summary["sim_time_s"])
    if run.transfers.empty or end_s == 0 or run.summary.get("network") == "ideal":
        raise NothingToDraw("no link carried anything over time")
    edges_s = np.linspace(start_s, end_s, round(_BINS_PER_INCH * options.width_in) + 1)
    step_s, unit = edges_s[1] - edges_s[0], time_unit(end_s - start_s)
    links = run.transfers.groupby("link")["bytes"].sum().nlargest(_MOST_LINKS).index
    figure = canvas(options.width_in, 0.9 + (0.7 + 0.08 * options.width_in) * len(links), [run])
    panels = figure.subplots(len(links), sharex=True, squeeze=False)[:, 0]
    tables, directions = [], [d for d in DIRECTIONS if (run.transfers["direction"] == d).any()]
    for axes, link in zip(panels, links, strict=True):
        carried = run.transfers[run.transfers["link"] == link]
        table = pd.DataFrame({"link": link, "start_s": edges_s[:-1], "end_s": edges_s[1:]})
        below = np.zeros(len(table))
        keys: list[Artist] = []
        for direction in directions:
            colour = LAYERS[direction].colour
            moved = moved_bytes(carried[carried["direction"] == direction], edges_s)
            rate_mbps = table[f"{direction}_mbps"] = (
                8 * np.diff(moved) / BYTES_PER_MB / step_s
            ).clip(0)
            edges = edges_s / unit.seconds
            keys.append(axes.stairs(below + rate_mbps, edges, baseline=below, fill=True, fc=colour))
            below = below + rate_mbps
        axes.set(title=shortened(link), ylabel="Rate (Mbit/s)", ylim=(0, 1.05 * below.max() or 1))
        axes.grid(axis="y")
        tables.append(table)
    panels[-1].set_xlim(start_s / unit.seconds, end_s / unit.seconds)
    panels[-1].set_xlabel(f"Simulated time ({unit.name}), in steps of {duration(step_s)}")
    legend_above(figure, keys, [LAYERS[direction].label for direction in directions])
    return Drawing(figure, lambda: pd.concat(tables))
