"""The timeline: what every satellite did, over accuracy and traffic, with one round enlarged."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Polygon

from constellation_sim.plots.curves import Curve, run_curves, score_axis_label
from constellation_sim.plots.options import Options
from constellation_sim.plots.registry import Drawing
from constellation_sim.plots.run import activity
from constellation_sim.plots.run.activity import Spans
from constellation_sim.plots.run.enlargement import (
    Enlargement,
    choose_enlargement,
    draw_enlargement,
)
from constellation_sim.plots.run.lanes import LAYERS, assign_lanes, draw_lanes
from constellation_sim.plots.run.marks import MARKS, draw_marks, moments
from constellation_sim.plots.run.timeline_page import Contents, lay_out
from constellation_sim.plots.run.traffic import moved_bytes
from constellation_sim.plots.style import (
    legend_shape,
    round_ticks,
    shortened,
    size_in,
    text_width_in,
)
from constellation_sim.reports.units import BYTES_PER_MB, time_unit
from constellation_sim.results.folder import Run
from constellation_sim.run_format import DIRECTIONS

_MOST_PHASES = 6
_TRAFFIC_POINTS = 1000
_SLACK = 1e-6
"""The logs round their times, and the summary does not."""
_HIGHLIGHT = "#F0C419"


@dataclass(frozen=True)
class _Clock:
    """The shared x axis. It counts rounds when the run took no simulated time."""

    timed: bool
    start: float
    end: float
    unit: float
    label: str


def timeline(run: Run, options: Options) -> Drawing:
    clock = _clock(run, options)
    nodes = activity.chosen_nodes(run, tuple(options.nodes))
    layers = activity.timed_layers(run) if clock.timed else activity.untimed_layers(run)
    lanes = assign_lanes(run, nodes)
    range_s = (clock.start, clock.end)
    enlarged = choose_enlargement(run, nodes, range_s, options.round) if clock.timed else None
    curves, phases = run_curves(run, options.score), _phases(run, clock)
    chosen = {
        name: spans.where(lanes.of_node[spans.lane] >= 0).within(*range_s)
        for name, spans in (layers | moments(run)).items()
    }
    contents = Contents(
        lanes=lanes,
        enlarged_lanes=enlarged.lanes if enlarged else None,
        layers=[name for name, spans in chosen.items() if len(spans)],
        curve_labels=[curve.label for curve in curves],
        has_phases=bool(phases),
    )
    panels = lay_out(run, options.width_in, contents)
    shared = [panels.lanes, panels.scores, panels.traffic]
    _time_axis(shared, clock)
    placed = {name: _in_units(spans, clock) for name, spans in chosen.items()}
    draw_lanes(panels.lanes, lanes, {name: placed[name] for name in layers})
    draw_marks(panels.lanes, lanes, {name: placed[name] for name in MARKS if name in placed})
    _draw_scores(panels.scores, curves, clock)
    _draw_traffic(panels.traffic, run, clock)
    _mark_phases(shared, phases, clock)
    if enlarged and panels.enlargement:
        draw_enlargement(panels.enlargement, enlarged, layers)
        _point_at(panels.enlargement, shared, enlarged, clock)
    return Drawing(panels.figure, lambda: _numbers(run, chosen, clock))


def _clock(run: Run, options: Options) -> _Clock:
    start_s, end_s = options.time_range_s(run.summary["sim_time_s"])
    if end_s > 0:
        unit = time_unit(end_s - start_s)
        return _Clock(True, start_s, end_s, unit.seconds, f"Simulated time ({unit.name})")
    logs = (activity.placed_by_round(log)["end_s"] for log in (run.transfers, run.compute))
    last = max(np.ceil(ends.to_numpy(float).max(initial=1)) for ends in logs)
    return _Clock(False, 0, last, 1, "Rounds (no simulated time passed)")


def _in_units(spans: Spans, clock: _Clock) -> Spans:
    return Spans(spans.lane, spans.start / clock.unit, spans.end / clock.unit)


def _time_axis(shared: Sequence[Axes], clock: _Clock) -> None:
    for axes in shared:
        axes.set(xlim=(clock.start / clock.unit, clock.end / clock.unit), xticks=[])
    bins = round(3 + size_in(shared[-1])[0])
    shared[-1].xaxis.set_major_locator(round_ticks(bins, integer=not clock.timed))
    shared[-1].xaxis.set_major_formatter(lambda x, _: f"{x:.10g}")
    shared[-1].set_xlabel(clock.label)


def _draw_scores(axes: Axes, curves: Sequence[Curve], clock: _Clock) -> None:
    lines: list[Artist] = []
    for curve in curves:
        scores = curve.runs[0].scores.dropna(subset=curve.score)
        x = (scores["time_s"] if clock.timed else scores["round"].cummax()).to_numpy(float)
        y = 100 * scores[curve.score].to_numpy(float)
        # A score holds until the next model is deployed.
        lines += axes.step(
            np.r_[x, max(x[-1], clock.end)] / clock.unit,
            np.r_[y, y[-1]],
            where="post",
            color=curve.look.colour,
            linestyle=curve.look.dashes,
            linewidth=1.3 if curve is curves[0] else 1.0,
            zorder=3 if curve is curves[0] else 2,
        )
        if x[-1] <= clock.end + _SLACK:
            # The last score often comes at the very end, where its step would have no length.
            axes.plot(clock.end / clock.unit, y[-1], ".", color=curve.look.colour, clip_on=False)
    if labels := [curve.label for curve in curves]:
        columns = legend_shape(labels, size_in(axes)[0])[1]
        axes.legend(lines, labels, loc="lower left", bbox_to_anchor=(0, 1), ncols=columns)
    else:
        axes.text(0.5, 0.6, "No model was scored", transform=axes.transAxes, ha="center")
    axes.set(ylim=(-2, 102), yticks=[0, 25, 50, 75, 100])
    axes.set_ylabel(score_axis_label(curves).replace(" ", "\n", 1))
    axes.grid(axis="y")


def _draw_traffic(axes: Axes, run: Run, clock: _Clock) -> None:
    transfers = run.transfers if clock.timed else activity.placed_by_round(run.transfers)
    x = np.linspace(clock.start, clock.end, _TRAFFIC_POINTS)
    total_mb = np.zeros(len(x))
    for direction in DIRECTIONS:
        below_mb, own = total_mb, transfers[transfers["direction"] == direction]
        total_mb = below_mb + moved_bytes(own, x) / BYTES_PER_MB
        colour = LAYERS[direction].colour
        axes.fill_between(x / clock.unit, below_mb, total_mb, color=colour, alpha=0.55, linewidth=0)
    axes.plot(x / clock.unit, total_mb, color=mpl.rcParams["text.color"], linewidth=0.8)
    axes.set(ylabel="Total sent\n(MB)", ylim=(0, 1.05 * total_mb[-1] or 1))
    axes.yaxis.set_major_locator(round_ticks(4))
    axes.yaxis.set_major_formatter(lambda mb, _: f"{mb / 1e3:g}k" if mb >= 1e4 else f"{mb:g}")
    axes.grid(axis="y")


def _phases(run: Run, clock: _Clock) -> list[tuple[str, float]]:
    """Each phase in the range, with where it begins. None if there is no switch to mark."""
    rounds = run.rounds.dropna(subset="phase")
    firsts = rounds[rounds["phase"] != rounds["phase"].shift()]
    starts = firsts["start_s"] if clock.timed else firsts["round"] - 1
    phases = [(str(name), float(x)) for name, x in zip(firsts["phase"], starts, strict=True)]
    current = [(name, clock.start) for name, x in phases if x <= clock.start][-1:]
    phases = current + [(name, x) for name, x in phases if clock.start < x < clock.end]
    return phases if 1 < len(phases) <= _MOST_PHASES else []


def _mark_phases(shared: Sequence[Axes], phases: list[tuple[str, float]], clock: _Clock) -> None:
    top, ink = shared[0], mpl.rcParams["text.color"]
    inches_per_x = size_in(top)[0] / (clock.end - clock.start)
    ends = [x for _, x in phases[1:]] + [clock.end]
    for (name, start), end in zip(phases, ends, strict=False):
        if start > clock.start:
            for axes in shared:
                axes.axvline(start / clock.unit, color=ink, linewidth=0.7, linestyle=(0, (4, 2)))
        name = shortened(name, 20)
        name = name.removeprefix("phase ")
        labels = [f"Phase {name}", name]
        room_in = (end - start) * inches_per_x
        fitting = [label for label in labels if text_width_in(label, "small") < room_in]
        place = (0.5 * (start + end) / clock.unit, 1)
        top.annotate(
            "".join(fitting[:1]),
            place,
            (0, 2.5),
            xycoords=top.get_xaxis_transform(),
            textcoords="offset points",
            ha="center",
            size="small",
        )


def _point_at(axes: Axes, shared: Sequence[Axes], enlarged: Enlargement, clock: _Clock) -> None:
    """Show where in the run the enlargement comes from."""
    if enlarged.end_s < clock.start or enlarged.start_s > clock.end:
        return
    span = clock.end - clock.start
    left, right = np.clip((np.array([enlarged.start_s, enlarged.end_s]) - clock.start) / span, 0, 1)
    if right - left > 0.9:
        return
    right = max(right, left + 0.003)
    source, target, top = shared[-1].get_position(), axes.get_position(), shared[0].get_position()
    x0, x1 = source.x0 + left * source.width, source.x0 + right * source.width
    band = [(x0, top.y1), (x0, source.y0), (x1, source.y0), (x1, top.y1)]
    funnel = [(x0, source.y0), (target.x0, target.y1), (target.x1, target.y1), (x1, source.y0)]
    for corners, order in ((band, 1), (funnel, -1)):
        axes.figure.add_artist(Polygon(corners, color=_HIGHLIGHT, alpha=0.16, lw=0, zorder=order))


def _numbers(run: Run, layers: Mapping[str, Spans], clock: _Clock) -> pd.DataFrame:
    unit = "s" if clock.timed else "round"
    names = run.nodes["node"].to_numpy()
    return pd.concat(
        pd.DataFrame(
            {
                "node": names[spans.lane],
                "activity": name,
                f"start_{unit}": spans.start,
                f"end_{unit}": spans.end,
            }
        )
        for name, spans in layers.items()
    )
