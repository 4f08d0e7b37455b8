"""The moments of a live mission, as marks in the timeline's lanes."""

from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from constellation_sim.plots import colours
from constellation_sim.plots.run.activity import Spans, node_rows
from constellation_sim.plots.run.lanes import Lanes
from constellation_sim.results.folder import Run


class Mark(NamedTuple):
    label: str
    marker: str
    colour: str
    size_pt: float

    def line(self, x: object = (), y: object = ()) -> Line2D:
        look = {"marker": self.marker, "ms": self.size_pt, "mfc": self.colour, "mec": "black"}
        return Line2D(x, y, ls="", mew=0.4, zorder=5, clip_on=False, **look)  # type: ignore[arg-type]


# In the order of painting. An alarm follows its onset at once, so it is the smaller of the two.
MARKS = {
    "onset": Mark("Onset", "o", "white", 5.5),
    "new_onset": Mark("Onset of a new fault", "o", colours.ORANGE, 7),
    "alarm": Mark("Alarm", "o", "black", 2.2),
    "false_alarm": Mark("False alarm", "X", colours.WINE, 5),
    "label": Mark("Its first label", "s", colours.SKY, 4.5),
    "knows": Mark("Knows it", "*", "#F0E442", 7.5),
}


def moments(run: Run) -> dict[str, Spans]:
    """For each kind of mark, spans of no length. None for a run that was not live."""
    if not run.is_live:
        return {}
    events, alarms, spread = run.events, run.alarms, run.spread
    is_new, is_false = events["fault"].isin(spread["fault"]), alarms["is_false"].astype(bool)
    firsts = spread.merge(events, on=["fault", "node"])
    firsts = firsts[firsts["start_s"] == firsts["onset_s"]]

    def at(log: pd.DataFrame, column: str) -> Spans:
        log = log.dropna(subset=column)
        times_s = log[column].to_numpy(float)
        return Spans(node_rows(run, log["node"]), times_s, times_s)

    return {
        "onset": at(events[~is_new], "start_s"),
        "new_onset": at(events[is_new], "start_s"),
        "alarm": at(alarms[~is_false], "start_s"),
        "false_alarm": at(alarms[is_false], "start_s"),
        "label": at(firsts, "labelled_s"),
        "knows": at(spread, "known_s"),
    }


def draw_marks(axes: Axes, lanes: Lanes, marks: Mapping[str, Spans]) -> None:
    for name, spans in marks.items():
        axes.add_line(MARKS[name].line(spans.start, lanes.of_node[spans.lane] + 0.5))
