"""The constellation and its links at one moment, seen from far away."""

from datetime import datetime
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Circle
from numpy.typing import NDArray

from constellation_sim.contacts.graph import connected_parts, graph_of
from constellation_sim.orbits import earth
from constellation_sim.orbits.arrays import Floats
from constellation_sim.orbits.constellation import Constellation
from constellation_sim.plots import colours
from constellation_sim.plots.options import Options
from constellation_sim.plots.registry import Drawing, NothingToDraw
from constellation_sim.plots.run.activity import is_relay, node_rows
from constellation_sim.plots.style import canvas, legend_above, round_ticks, shortened, size_in
from constellation_sim.reports.units import duration
from constellation_sim.results.folder import Run
from learning.inputs.errors import InputError
from learning.units import DAY_S, HOUR_S

_UNIT_KM = 1000.0
_MOST_ORBITS = 16
_LINK_POINTS, _CIRCLE_POINTS = 32, 181
_LOW_KM = 1.5 * earth.RADIUS_KM
_LINK_COLOURS = (colours.SKY, colours.OLIVE, colours.PINK, colours.GREEN, colours.GREY)
_GROUP_COLOURS = (colours.INDIGO, colours.GREEN, colours.WINE, colours.BLUE)
# What lies behind the Earth is painted first, and shows through it faintly.
_BEHIND, _EARTH, _IN_FRONT = 1, 3, 4


def globe(run: Run, options: Options) -> Drawing:
    if run.summary.get("network") == "ideal":
        raise NothingToDraw("the ideal network has no orbits")
    time_s = _moment_s(run, options.at_h)
    fleet = Constellation.from_table(run.nodes, datetime.fromisoformat(run.summary["start"]))
    places_km = fleet.positions_km(run.nodes.index, np.array([time_s]))[:, 0]
    contacts = _under_way(run.contacts, time_s)
    sending = _under_way(run.transfers, time_s).rename(columns={"sender": "a", "receiver": "b"})
    busy = run.nodes["node"].isin([*sending["a"], *sending["b"]]).to_numpy()
    # The relay that is at work, if any is.
    centre = np.argmax(2 * is_relay(run) + busy)
    view = _view(np.nan_to_num(places_km[centre])) / _UNIT_KM
    places, orbits = places_km @ view, _orbits_km(run, fleet, places_km, time_s) @ view

    low, high = _bounds(places, orbits)
    aspect = (high - low)[1] / (high - low)[0]
    figure = canvas(options.width_in, (options.width_in - 0.6) * aspect + 0.95, [run])
    axes = figure.add_subplot(aspect="equal", xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    _draw_earth(axes, view)
    _draw_paths(axes, orbits, color=colours.GREY, linewidth=0.4, alpha=0.7)
    keys = _draw_nodes(axes, run, places) + _draw_links(axes, run, places, contacts, sending)
    axes.set_title(f"{duration(time_s)} after the start{_joined(run, fleet, contacts, time_s)}")
    axes.set(xlabel="Across the view (1,000 km)", ylabel="Up the view (1,000 km)")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(round_ticks(6))
    legend_above(figure, [key for key, _ in keys], [label for _, label in keys])

    def numbers() -> pd.DataFrame:
        nodes = run.nodes[["node"]].assign(
            **dict(zip(("x_km", "y_km", "z_km"), places_km.T, strict=True))
        )
        ends = contacts[["link", "a", "b"]].rename(columns={"a": "node", "b": "peer"})
        return nodes.merge(ends, how="left", on="node").assign(time_s=time_s)

    return Drawing(figure, numbers)


def _joined(run: Run, fleet: Constellation, contacts: pd.DataFrame, time_s: float) -> str:
    """How many clients the link graph joins, as `check` counts them."""
    ends = (node_rows(run, contacts[end]).tolist() for end in "ab")
    pairs = zip(contacts["link"], *ends, strict=True)
    graph = graph_of(fleet, pairs, time_s, lambda *_: 0.0, range(len(run.nodes)))
    sizes = [len(part) for part in connected_parts(graph)]
    return f"\n{sizes[0]:,} of {sum(sizes):,} clients connected" if sizes and sizes[0] > 1 else ""


def _moment_s(run: Run, at_h: float | None) -> float:
    if at_h is None:
        middles_s = np.sort((run.transfers["start_s"] + run.transfers["end_s"]) / 2)
        return float(middles_s[len(middles_s) // 2]) if len(middles_s) else 0.0
    if at_h * HOUR_S > run.summary["sim_time_s"]:
        raise InputError(
            f"at_h is {at_h:g}, but the run ends at {run.summary['sim_time_s'] / HOUR_S:.4g} h;"
            " give an earlier time"
        )
    return at_h * HOUR_S


def _under_way(log: pd.DataFrame, time_s: float) -> pd.DataFrame:
    return log[(log["start_s"] <= time_s) & (time_s <= log["end_s"])]


def _view(relay_km: Floats) -> Floats:
    """Columns that point right, up and at the viewer, who sees the relay from one side."""
    x, y, z = relay_km
    # The links of a low relay show best from nearly overhead, and of a high one from the side.
    longitude = np.arctan2(y, x) - np.radians(30 if np.linalg.norm(relay_km) < _LOW_KM else 62)
    towards = _on_sphere(0.45 * np.arctan2(z, np.hypot(x, y)) + np.radians(16), longitude)
    right = np.array([-np.sin(longitude), np.cos(longitude), 0])
    return np.stack([right, np.cross(towards, right), towards], axis=1)


def _on_sphere(latitude: Floats, longitude: Floats) -> Floats:
    x, y = np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude)
    return np.stack(np.broadcast_arrays(x, y, np.sin(latitude)), axis=-1)


def _orbits_km(run: Run, fleet: Constellation, places_km: Floats, time_s: float) -> Floats:
    """One revolution of each plane, without the Earth's turning. Crowded groups get none."""
    alive = run.nodes[~np.isnan(places_km[:, 0]) & [not node.on_ground for node in fleet.nodes]]
    leaders = alive[alive["plane"].isna() | ~alive.duplicated(["group", "plane"])]
    leaders = leaders[leaders.groupby("group")["node"].transform("size") <= _MOST_ORBITS]

    def path_km(row: int, after_s: Floats) -> Floats:
        x, y, z = fleet.positions_km([row], time_s + after_s)[0].T
        turned = (x + 1j * y) * np.exp(1j * earth.SPIN_RAD_S * after_s)
        return np.stack([turned.real, turned.imag, z], axis=1)

    orbits = []
    for row in leaders.index:
        now_km, next_km = path_km(row, np.array([0.0, 1.0]))
        # The vis-viva equation.
        axis_km = 1 / (
            2 / np.linalg.norm(now_km) - ((next_km - now_km) ** 2).sum() / earth.MU_KM3_S2
        )
        if axis_km > 0:
            period_s = DAY_S / earth.mean_motion_rev_per_day(axis_km)
            orbits.append(path_km(row, np.linspace(0, period_s, _CIRCLE_POINTS)))
    return np.reshape(orbits, (-1, _CIRCLE_POINTS, 3))


def _bounds(places: Floats, orbits: Floats) -> tuple[Floats, Floats]:
    """Corners that hold the Earth, the nodes and the low orbits, in a frame of pleasant shape."""
    radius = earth.RADIUS_KM / _UNIT_KM
    near = orbits[np.linalg.norm(orbits, axis=2) < _LOW_KM / _UNIT_KM]
    points = np.concatenate([places, near, [[radius] * 3, [-radius] * 3]])[:, :2]
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    width, height = 1.1 * (high - low)
    half = np.array([max(width, 1.25 * height), max(height, 0.45 * width)]) / 2
    return (low + high) / 2 - half, (low + high) / 2 + half


def _hidden(points: Floats) -> NDArray[np.bool_]:
    inside = np.hypot(points[..., 0], points[..., 1]) < earth.RADIUS_KM / _UNIT_KM
    return inside & (points[..., 2] < 0)


def _draw_earth(axes: Axes, view: Floats) -> None:
    radius = earth.RADIUS_KM / _UNIT_KM
    axes.add_artist(
        Circle((0, 0), radius, fc=("#E6EEF6", 0.8), ec="#9FB3C8", lw=0.6, zorder=_EARTH)
    )
    around, every_30 = (
        np.linspace(-np.pi, np.pi, _CIRCLE_POINTS),
        np.radians(np.arange(-60, 91, 30)),
    )
    circles = [_on_sphere(every_30[:, None], around), _on_sphere(around, every_30[:, None])]
    grid = earth.RADIUS_KM * np.concatenate(circles) @ view
    axes.plot(*_one_line(grid, grid[..., 2] > 0), color="#C3D1E0", linewidth=0.4, zorder=_EARTH)


def _one_line(paths: Floats, keep: NDArray[np.bool_]) -> Floats:
    """The x and y of many paths, with NaN between them, since one artist is much quicker."""
    kept = np.where(keep[..., None], paths[..., :2], np.nan)
    return np.pad(kept, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan).reshape(-1, 2).T


def _draw_paths(axes: Axes, paths: Floats, **look: Any) -> Artist:
    hidden = _hidden(paths)
    # The hidden part takes one more point at each end, to meet the visible part.
    behind = hidden.copy()
    behind[:, 1:] |= hidden[:, :-1]
    behind[:, :-1] |= hidden[:, 1:]
    for keep, order in ((behind, _BEHIND), (~hidden, _IN_FRONT)):
        axes.add_artist(Line2D(*_one_line(paths, keep), zorder=order, **look))
    return Line2D([], [], color=look["color"])


def _draw_links(
    axes: Axes, run: Run, places: Floats, contacts: pd.DataFrame, sending: pd.DataFrame
) -> list[tuple[Artist, str]]:
    def paths(pairs: pd.DataFrame) -> Floats:
        a, b = (places[node_rows(run, pairs[end])] for end in "ab")
        return np.linspace(a, b, _LINK_POINTS, axis=1)

    keys = []
    links = list(run.contacts["link"].unique())
    for link, pairs in contacts.groupby("link", sort=False):
        colour = _LINK_COLOURS[links.index(link) % len(_LINK_COLOURS)]
        width = float(np.clip(3.5 / np.sqrt(len(pairs)), 0.12, 0.8))
        key = _draw_paths(axes, paths(pairs), color=colour, linewidth=width)
        keys.append((key, f"{shortened(link)}: {len(pairs):,} in contact"))
    if len(sending):
        width = float(np.clip(2.5 / np.sqrt(len(sending)), 0.4, 1.4))
        key = _draw_paths(axes, paths(sending), color=colours.VERMILION, linewidth=width)
        keys.append((key, f"{len(sending):,} sending"))
    return keys


def _draw_nodes(axes: Axes, run: Run, places: Floats) -> list[tuple[Artist, str]]:
    keys: list[tuple[Artist, str]] = []
    hidden = _hidden(places)
    for index, (group, members) in enumerate(run.nodes.groupby("group", sort=False)):
        relay = members["role"].iloc[0] == "relay"
        size = (
            float(np.clip(28 / np.sqrt(len(members)), 1.6, 4.5)) * (size_in(axes)[0] / 5.4) ** 0.4
        )
        look: dict[str, Any] = {
            "linestyle": "",
            "marker": "*" if relay else colours.numbered_look(index).marker,
            "color": colours.ORANGE if relay else _GROUP_COLOURS[index % len(_GROUP_COLOURS)],
            "markersize": 2.4 * size if relay else size,
            "markeredgecolor": mpl.rcParams["text.color"],
            "markeredgewidth": 0.4 * relay,
        }
        for side, order in ((True, _BEHIND + 1), (False, _IN_FRONT + 1)):
            rows = members.index[hidden[members.index] == side]
            (key,) = axes.plot(places[rows, 0], places[rows, 1], zorder=order, **look)
        keys.append((key, f"{shortened(group)} ({len(members):,})"))
    return keys
