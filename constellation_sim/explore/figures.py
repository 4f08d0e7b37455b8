"""The Bokeh figures of one run. They start empty: the page's script fills in what is in view."""

from dataclasses import dataclass
from typing import Any

from bokeh import models
from bokeh.models.annotations.geometry import Span
from bokeh.plotting import figure

from constellation_sim.explore.layers import LAYERS
from constellation_sim.plots import colours

CURVES = {
    "server_accuracy": ("Server accuracy", colours.CHARCOAL),
    "client_accuracy": ("Client accuracy", colours.SKY),
    "moved": ("MB moved", colours.OLIVE),
}
_LEFT_PX, _RIGHT_PX = 104, 66
"""The same margins for all, so that one time is one place in every figure."""
_LANE_PX, _LANES_PX = 16, (150, 500)
_SHORTEST_S = 1e-5


@dataclass(frozen=True)
class Figures:
    plots: dict[str, Any]
    """By their place on the page."""
    handles: dict[str, Any]
    """The models that the script reads or changes, by name."""


def time_range(end_s: float) -> Any:
    bounds = (-0.01 * end_s, 1.01 * end_s)
    return models.Range1d(start=0, end=end_s, bounds=bounds, min_interval=_SHORTEST_S)


def figures(times: Any, nodes: int, runs: int) -> Figures:
    handles: dict[str, Any] = {"times": times}
    height = min(max(_LANE_PX * nodes, _LANES_PX[0]), _LANES_PX[1] // min(runs, 2))
    plots = {
        "curves": _curves(times, handles),
        "lanes": _lanes(times, height, handles),
        "map": _map(handles),
    }
    for plot in plots.values():
        plot.toolbar.logo = None
        plot.axis.axis_label_text_font_style = "normal"
        plot.axis.minor_tick_line_color = None
        plot.axis.major_label_text_font_size = "10px"
    return Figures(plots, handles | plots)


def _source(handles: dict[str, Any], name: str, columns: str) -> Any:
    handles[name] = models.ColumnDataSource(data={column: [] for column in columns.split()})
    return handles[name]


def _timed(times: Any, handles: dict[str, Any], name: str, **options: Any) -> Any:
    plot: Any = figure(
        x_range=times,
        sizing_mode="stretch_width",
        min_border_left=_LEFT_PX,
        min_border_right=_RIGHT_PX,
        active_scroll="xwheel_zoom",
        lod_threshold=None,
        **options,
    )
    plot.toolbar.active_scroll.update(maintain_focus=False, speed=1 / 300)
    plot.xaxis.ticker = models.CompositeTicker(
        tickers=[
            models.AdaptiveTicker(max_interval=0.5),
            models.AdaptiveTicker(base=60, mantissas=[1, 2, 5, 10, 15, 30], min_interval=1),
        ],
        desired_num_ticks=5,
    )
    plot.xaxis.formatter = models.CustomJSTickFormatter(code="return clock(tick, 6)")
    plot.ygrid.visible = False
    cursor = Span(location=0, dimension="height", line_color="#D1242F", line_width=1.5)
    plot.add_layout(cursor)
    handles[f"{name}_cursor"] = cursor
    return plot


def _curves(times: Any, handles: dict[str, Any]) -> Any:
    tools = {"tools": "xpan,xwheel_zoom", "toolbar_location": None}
    plot = _timed(times, handles, "curves", y_range=(0, 1.03), height=140, **tools)
    plot.xaxis.visible = plot.xgrid.visible = False
    plot.yaxis.update(axis_label="Accuracy", formatter=models.NumeralTickFormatter(format="0%"))
    plot.yaxis.ticker = [0, 0.5, 1]
    plot.extra_y_ranges["mb"] = handles["mb_range"] = models.Range1d()
    in_mb: Any = models.CustomJSTickFormatter(code="return megabytes(1e6 * tick)")
    plot.add_layout(models.LinearAxis(y_range_name="mb", formatter=in_mb), "right")
    plot.yaxis[1].ticker.desired_num_ticks = 3
    rounds = _source(handles, "round_bands", "left right alpha label")
    plot.vstrip("left", "right", source=rounds, alpha="alpha", color=colours.GREY, line_color=None)
    style = {"text_font_size": "10px", "text_baseline": "top", "x_offset": 3}
    plot.text("left", 1, "label", source=rounds, **style)
    for name, (_, colour) in CURVES.items():
        axis = "mb" if name == "moved" else "default"
        source = _source(handles, name, "x y")
        plot.step(
            "x", "y", source=source, mode="after", color=colour, line_width=2, y_range_name=axis
        )
    return plot


def _lanes(times: Any, height: int, handles: dict[str, Any]) -> Any:
    tools = {"tools": "pan,box_zoom,xwheel_zoom,ywheel_zoom", "toolbar_location": "below"}
    plot = _timed(times, handles, "lanes", y_range=(1, 0), frame_height=height, **tools)
    plot.xaxis.major_label_policy = models.NoOverlap(min_distance=12)
    plot.xaxis.axis_label = "Time after the start (h:min:s)"
    plot.yaxis.ticker = handles["lane_ticks"] = models.FixedTicker(ticks=[])
    names = _source(handles, "lane_names", "name")
    plot.yaxis.formatter = models.CustomJSTickFormatter(
        args={"names": names}, code="return names.data.name[Math.floor(tick)] ?? ''"
    )
    plot.yaxis.major_tick_line_color = None
    borders = _source(handles, "borders", "y")
    plot.hspan("y", source=borders, color=colours.GREY, alpha=0.6)
    for layer in LAYERS:
        source = _source(handles, layer.label, "left right top bottom")
        look = {"fill_color": layer.colour, "fill_alpha": layer.alpha, "line_color": None}
        plot.quad("left", "right", "top", "bottom", source=source, **look)
    chosen = _source(handles, "chosen", "x y")
    plot.line("x", "y", source=chosen, color="white", line_width=4, alpha=0.7)
    plot.line("x", "y", source=chosen, color="black", line_width=1.5)
    plot.scatter("x", "y", source=chosen, color="black", size=4)
    return plot


def _map(handles: dict[str, Any]) -> Any:
    plot: Any = figure(
        x_range=models.Range1d(start=-180, end=180, bounds="auto"),
        y_range=models.Range1d(start=-90, end=90, bounds="auto"),
        tools="pan,wheel_zoom",
        active_scroll="wheel_zoom",
        toolbar_location=None,
        sizing_mode="stretch_both",
        background_fill_color="#F6F9FC",
        lod_threshold=None,
    )
    plot.toolbar.active_scroll.maintain_focus = False
    plot.axis.ticker = models.AdaptiveTicker(base=60, mantissas=[1, 2, 5, 10, 15, 30])
    plot.axis.formatter = models.PrintfTickFormatter(format="%s°")
    ends = ("x0", "y0", "x1", "y1")
    links = _source(handles, "open_links", "x0 y0 x1 y1 alpha")
    plot.segment(*ends, source=links, color=colours.CONTACT, alpha="alpha")
    busy = _source(handles, "busy_links", "x0 y0 x1 y1 colour")
    plot.segment(*ends, source=busy, color="colour", line_width=2)
    nodes = _source(handles, "places", "x y colour marker size ring")
    plot.scatter("x", "y", source=nodes, size="ring", fill_color=None, line_color=colours.CHARCOAL)
    plot.scatter(
        "x", "y", source=nodes, size="size", marker="marker", fill_color="colour", line_color=None
    )
    fronts = _source(handles, "fronts", "x y colour")
    plot.scatter("x", "y", source=fronts, size=8, marker="diamond", color="colour")
    return plot
