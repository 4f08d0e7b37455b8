"""Choose the stretch that the timeline enlarges, and cut the waiting out of it.

A round can wait hours for contacts and then move its bytes in seconds, so enlarging is not enough.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import NDArray

from constellation_sim.orbits.arrays import Floats
from constellation_sim.plots.colours import GREY
from constellation_sim.plots.run.activity import Indices, Spans, is_relay, node_rows
from constellation_sim.plots.run.lanes import Lanes, assign_lanes, draw_lanes
from constellation_sim.plots.style import round_ticks, size_in, text_width_in
from constellation_sim.reports.units import duration, time_unit
from constellation_sim.results.folder import Run
from learning.inputs.errors import InputError

_WORK = ("acquisition", "down", "computing", "across", "up")
_MOST_CLIENTS = 12
_MOST_RELAYS = 3
_TRANSFERS_WITHOUT_ROUNDS = 24
_MOST_CUTS = 12
_SHORTEST_CUT = 0.2
"""Waiting is cut out when it would take more than this share of what is left."""
_MARGIN, _CUT_WIDTH = 0.012, 0.012


@dataclass(frozen=True)
class Enlargement:
    title: str
    start_s: float
    end_s: float
    lanes: Lanes
    decisive: Indices
    """The nodes whose work is never cut out."""


def choose_enlargement(
    run: Run, nodes: Indices, range_s: tuple[float, float], number: int | None
) -> Enlargement | None:
    stretch = _round(run, nodes, range_s, number) or _some_transfers(run, range_s)
    if stretch is None:
        return None
    name, start_s, end_s = stretch
    active = _active_nodes(run, start_s, end_s)
    active = active[np.isin(active, nodes)]
    if not len(active):
        return None
    relays, clients = active[is_relay(run)[active]], active[~is_relay(run)[active]]
    # Evenly from the first to the last to begin, so that stragglers are among them.
    picks = np.linspace(0, len(clients) - 1, min(len(clients), _MOST_CLIENTS)).round().astype(int)
    shown = np.r_[relays[:_MOST_RELAYS], clients[picks]]
    title, decisive = f"{name}, enlarged", shown
    if len(picks) < len(clients):
        # A relay's work for the clients that are left out would leave nothing to cut.
        title, decisive = f"{name}: {len(picks)} of {len(clients):,} clients", clients[picks]
    return Enlargement(title, start_s, end_s, assign_lanes(run, shown), decisive)


def _round(
    run: Run, nodes: Indices, range_s: tuple[float, float], number: int | None
) -> tuple[str, float, float] | None:
    rounds = run.rounds[run.rounds["end_s"] > run.rounds["start_s"]]
    if number is not None:
        rounds = rounds[rounds["round"] == number]
        if rounds.empty:
            raise InputError(f"round {number} is not in this run, or took no time; see rounds.csv")
    else:
        rounds = rounds[(rounds["start_s"] >= range_s[0]) & (rounds["end_s"] <= range_s[1])]
        clients = nodes[~is_relay(run)[nodes]]
        theirs = np.isin(node_rows(run, run.compute["node"]), clients)
        with_clients = rounds["round"].isin(run.compute["round"][theirs])
        rounds = rounds[with_clients] if with_clients.any() else rounds
        # A round that moves only headers would show nothing of the links.
        moved = rounds["bytes_up"] + rounds["bytes_down"] + rounds["bytes_across"]
        rounds = rounds[moved >= moved.mean() / 2]
    if rounds.empty:
        return None
    lengths_s = (rounds["end_s"] - rounds["start_s"]).to_numpy()
    median = rounds.iloc[np.argsort(lengths_s, kind="stable")[(len(rounds) - 1) // 2]]
    return f"Round {median['round']:.0f}", median["start_s"], median["end_s"]


def _some_transfers(run: Run, range_s: tuple[float, float]) -> tuple[str, float, float] | None:
    transfers = run.transfers[run.transfers["start_s"].between(*range_s)]
    first = transfers.nsmallest(_TRANSFERS_WITHOUT_ROUNDS, "start_s")
    start_s, end_s = first["start_s"].min(), first["end_s"].max()
    return ("First transfers", start_s, end_s) if end_s > start_s else None


def _active_nodes(run: Run, start_s: float, end_s: float) -> Indices:
    """Nodes at work, in order of first activity, without clients that only forward."""

    def during(log: pd.DataFrame) -> pd.DataFrame:
        return log[((log["start_s"] + log["end_s"]) / 2).between(start_s, end_s)]

    transfers, compute = during(run.transfers), during(run.compute)
    rows, times_s = [node_rows(run, compute["node"])], [compute["start_s"].to_numpy(float)]
    for holder, end in (("sender", "origin"), ("receiver", "destination")):
        holders = node_rows(run, transfers[holder])
        counts = is_relay(run)[holders] | (transfers[holder] == transfers[end]).to_numpy()
        rows.append(holders[counts])
        times_s.append(transfers["start_s"].to_numpy(float)[counts])
    in_order = np.concatenate(rows)[np.argsort(np.concatenate(times_s), kind="stable")]
    return np.asarray(pd.unique(in_order), np.intp)


def kept_stretches(work: Spans, start_s: float, end_s: float, most_cuts: int) -> Floats:
    """Rows of (start, end) that hold all the work, with the longest waits between them cut out."""
    busy = Spans(np.zeros(len(work), np.intp), work.start, work.end).merged()
    waits_s = busy.start[1:] - busy.end[:-1]
    if (busy.end - busy.start).sum() == 0:
        return np.array([[start_s, end_s]])
    longest = np.argsort(-waits_s, kind="stable")[:most_cuts]
    left_s = busy.end[-1] - busy.start[0] - waits_s[longest].cumsum()
    worthwhile = np.flatnonzero(waits_s[longest] > _SHORTEST_CUT * left_s)
    cuts = np.sort(longest[: worthwhile[-1] + 1 if len(worthwhile) else 0])
    kept: Floats = np.stack([busy.start[np.r_[0, cuts + 1]], busy.end[np.r_[cuts, -1]]], axis=1)
    kept += _MARGIN * np.diff(kept).sum() * np.array([-1, 1])
    return kept.clip(start_s, end_s)


def draw_enlargement(axes: Axes, enlarged: Enlargement, layers: Mapping[str, Spans]) -> None:
    lanes, start_s, end_s = enlarged.lanes, enlarged.start_s, enlarged.end_s
    inside = {
        name: spans.where((lanes.of_node[spans.lane] >= 0) & _overlaps(spans, start_s, end_s))
        for name, spans in layers.items()
    }
    work = sum((inside[name] for name in _WORK[1:]), inside[_WORK[0]]).within(start_s, end_s)
    work = work.where(np.isin(work.lane, enlarged.decisive))
    kept_s = kept_stretches(work, start_s, end_s, _MOST_CUTS)
    # The x axis is the time that is kept, plus a fixed width for each cut.
    total_s = float(np.diff(kept_s).sum())
    steps = np.c_[np.diff(kept_s), np.full(len(kept_s), _CUT_WIDTH * total_s)].ravel()
    knots_s, knots_x = kept_s.ravel(), np.r_[0, steps[:-1].cumsum()]

    def place(spans: Spans) -> Spans:
        seen = spans.within(knots_s[0], knots_s[-1])
        start, end = (np.interp(time_s, knots_s, knots_x) for time_s in (seen.start, seen.end))
        return Spans(seen.lane, start, end)

    axes.set_xlim(0, knots_x[-1])
    draw_lanes(axes, lanes, {name: place(spans) for name, spans in inside.items()})
    for left, right in knots_x[1:-1].reshape(-1, 2):
        axes.axvspan(left, right, color=mpl.rcParams["axes.facecolor"], linewidth=0, zorder=3)
    edges = knots_x[1:-1]
    axes.vlines(edges, 0, len(lanes.names), GREY, (0, (2, 2)), linewidth=0.4, zorder=4)
    axes.set_title(enlarged.title, y=1)
    _label_time(axes, kept_s - start_s, knots_x)


def _overlaps(spans: Spans, start_s: float, end_s: float) -> NDArray[np.bool_]:
    """Leaves out the neighbouring rounds' work, which only touches this one."""
    instant: NDArray[np.bool_] = (
        (spans.start == spans.end) & (spans.start >= start_s) & (spans.end <= end_s)
    )
    return instant | ((spans.end > start_s) & (spans.start < end_s))


def _multiples(step: float, start: float, end: float) -> list[float]:
    return [n * step for n in range(math.ceil(start / step), math.floor(end / step) + 1)]


def _label_time(axes: Axes, kept_s: Floats, knots_x: Floats) -> None:
    width_in = size_in(axes)[0]
    total_s = float(np.diff(kept_s).sum())
    unit = time_unit(total_s)
    grid = round_ticks(round(1.8 * width_in)).tick_values(0, total_s / unit.seconds)
    step = grid[1] - grid[0]
    ticks: list[float] = []
    labels: list[str] = []
    for start, end in kept_s / unit.seconds:
        # A stretch that is too short for a round number gets a finer one.
        for value in _multiples(step, start, end) or _multiples(step / 10, start, end)[:1]:
            x = float(np.interp(value * unit.seconds, kept_s.ravel(), knots_x))
            label = f"{value:.10g}"
            room_in = (x - ticks[-1]) / knots_x[-1] * width_in if ticks else np.inf
            if room_in > text_width_in(f"{label}00"):
                ticks.append(x)
                labels.append(label)
    axes.set_xticks(ticks, labels)
    cut_s = kept_s[-1, 1] - kept_s[0, 0] - total_s
    note = f"; {duration(cut_s)} cut" if len(kept_s) > 1 else ""
    axes.set_xlabel(f"Time from its start ({unit.name}){note}")
