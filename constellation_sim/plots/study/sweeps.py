"""A study's result against the keys that it varies: `sweep` for one key, `heatmap` for two."""

import math
from collections.abc import Mapping, Sequence

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullLocator

from constellation_sim.plots.colours import CHARCOAL, ORDERED, Look, method_look
from constellation_sim.plots.curves import fit_score_axis
from constellation_sim.plots.options import Options
from constellation_sim.plots.registry import Drawing, NothingToDraw
from constellation_sim.plots.study.layout import (
    MOST_CONDITIONS,
    MOST_CONTENDERS,
    chosen_score,
    look_legend,
    looks,
    panels,
    target_lines,
    wrapped,
)
from constellation_sim.plots.style import round_ticks, shortened, size_in, text_width_in
from constellation_sim.reports.study.cells import NEVER, NONE, number, with_unit
from constellation_sim.reports.units import rounded
from constellation_sim.results.comparisons import (
    HOURS_TO_TARGET,
    MB_TO_TARGET,
    MEASURES,
    measured,
    spread_of,
)
from constellation_sim.results.labels import CASE, as_number, capitalised, unit_for
from constellation_sim.results.study_folder import Setting, Study
from learning.inputs.errors import InputError
from learning.inputs.names import quoted, suggestion

_LOG_RATIO = 20
"""Positive values that differ by this much get a logarithmic axis."""
_NEVER_AT = 1.06
"""Where a wait that never ended is marked, in heights of the axes."""


def _keys(study: Study, options: Options, count: int) -> list[str]:
    """Those asked for, then the searched key, then keys of numbers, and then keys of words."""
    axes, values = study.summary["axes"], study.labels.values
    for key in options.keys:
        if key not in axes:
            raise InputError(f"the study does not vary {quoted(key)}; {suggestion(key, axes)}")
    varied = [key for key in axes if key not in (CASE, "method") and len(values[key]) > 1]
    varied.sort(key=lambda key: (not study.findings or key != axes[-1], not _numbers(study, key)))
    keys = list(dict.fromkeys([*options.keys, *varied]))[:count]
    if len(keys) < count:
        raise NothingToDraw(
            f"{study.folder}: this figure needs {count} of `vary`'s keys, besides the method;"
            " name others with --keys"
        )
    return keys


def _numbers(study: Study, key: str) -> dict[str, float]:
    """The key's values in rising order, if they are all numbers."""
    texts = study.labels.values[key]
    if any(as_number(text) is None for text in texts):
        return {}
    return {text: float(text) for text in sorted(texts, key=float)}


def _measure(study: Study, options: Options) -> str:
    """With a deadline, what decides is the time to the target."""
    timed = study.summary.get("within_h") and study.runs[HOURS_TO_TARGET].notna().any()
    return chosen_score(study, options, MEASURES, HOURS_TO_TARGET if timed else None)


def _by_seed(setting: Setting, measure: str) -> "pd.Series[float]":
    """Leaving out the seeds that never reached the target would flatter the mean."""
    values = measured(setting, measure)
    return values.fillna(math.inf) if measure in (HOURS_TO_TARGET, MB_TO_TARGET) else values


def _table(study: Study, measure: str) -> pd.DataFrame:
    return pd.DataFrame(
        each.values | {"seeds": len(each.rows)} | spread_of(_by_seed(each, measure), measure)
        for each in study.settings
    )


def _grouped(
    study: Study, settings: Sequence[Setting], keys: Sequence[str], most: int
) -> dict[str, list[Setting]]:
    """The first groups of settings that agree in these keys, by their values in words."""
    groups: dict[str, list[Setting]] = {}
    for each in settings:
        name = ", ".join(study.labels.setting(key, each.values[key]) for key in keys)
        groups.setdefault(name, []).append(each)
    return dict(list(groups.items())[:most])


def sweep(study: Study, options: Options) -> Drawing:
    """A line for each contender, and a panel for each value of the remaining keys."""
    (key,), measure = _keys(study, options, 1), _measure(study, options)
    others = [axis for axis in study.summary["axes"] if axis != key]
    others.sort(key=lambda axis: axis != study.summary["compared"])
    look = looks(study, others[0]) if others else {"": method_look(study.settings[0].method)}
    groups = {
        title: _grouped(study, group, others[:1], MOST_CONTENDERS)
        for title, group in _grouped(study, study.settings, others[1:], MOST_CONDITIONS).items()
    }
    count = sum(len(line) for lines in groups.values() for line in lines.values())
    figure, grid = panels(study, options, list(groups), count, with_unit(measure))
    extra: dict[str, Artist] = {}
    for axes, lines in zip(grid, groups.values(), strict=True):
        places = _key_axis(axes, study, key)
        for name, line in lines.items():
            points = {places[each.values[key]]: _by_seed(each, measure) for each in line}
            _draw_line(axes, look[name], points, MEASURES[measure].scale)
            if key == study.summary["axes"][-1]:
                extra |= _mark_found(axes, study, line[0], look[name])
        extra |= target_lines(axes, study, measure)
        axes.grid(True)
    table = _table(study, measure)
    fit_score_axis(grid[0], MEASURES[measure].is_share)
    if np.isinf(table[f"{measure}_mean"]).any():
        for axes in grid:
            axes.set_title(axes.get_title("left"), y=_NEVER_AT + 0.02)
            if axes.get_ylabel():
                axes.text(
                    0, _NEVER_AT, f"{NEVER} ", transform=axes.transAxes, ha="right", va="center"
                )
    if others or extra:
        look_legend(figure, look if others else {}, extra)
    return Drawing(figure, lambda: table)


def _key_axis(axes: Axes, study: Study, key: str) -> dict[str, float]:
    """Make the x axis for a key, and give the place of each of its values."""
    name, width_in = capitalised(study.labels.key(key)), size_in(axes)[0]
    if not (places := _numbers(study, key)):
        texts = study.labels.values[key]
        _name_ticks(axes, [study.labels.value(key, text) for text in texts])
        axes.set(xlabel=wrapped(name, width_in), xlim=(-0.5, len(texts) - 0.5))
        return {text: place for place, text in enumerate(texts)}
    low, high = min(places.values()), max(places.values())
    logarithmic = 0 < _LOG_RATIO * low <= high
    unit, size = unit_for(key, math.sqrt(low * high) if logarithmic else high)
    if logarithmic:
        axes.set_xscale("log")
        subs = (1, 3) if high < 100 * low else (1,)
        axes.xaxis.set_major_locator(LogLocator(subs=subs, numticks=2 + int(2 * width_in)))
        axes.xaxis.set_minor_locator(NullLocator())
    else:
        whole = all(place.is_integer() for place in places.values())
        axes.xaxis.set_major_locator(round_ticks("auto", integer=whole))
    # The axis is in the key's own unit, whose powers of ten are those of the unit shown.
    axes.xaxis.set_major_formatter(lambda value, _: f"{value / size:,.10g}")
    axes.set_xlabel(wrapped(f"{name} ({unit})" if unit else name, width_in))
    return places


def _name_ticks(axes: Axes, names: Sequence[str]) -> None:
    """Upright, if they would run into each other."""
    names = [shortened(name, 14) for name in names]
    crowded = max(map(text_width_in, names)) * len(names) > 0.8 * size_in(axes)[0]
    axes.set_xticks(range(len(names)), names, rotation=90 if crowded else 0)


def _draw_line(
    axes: Axes, look: Look, points: Mapping[float, "pd.Series[float]"], scale: float
) -> None:
    x = np.array(sorted(points))
    seeds = scale * pd.DataFrame([points[place].to_numpy() for place in x])
    never = (seeds == math.inf).any(axis=1).to_numpy()
    seeds[never] = np.nan
    axes.plot(x, seeds.mean(axis=1), color=look.colour, marker=look.marker, ls=look.dashes)
    # Every seed decides whether a target is met, so the whiskers reach the worst.
    axes.vlines(x, seeds.min(axis=1), seeds.max(axis=1), color=look.colour, lw=0.6)
    axes.update_datalim([(place, 0) for place in x], updatey=False)
    if never.any():
        above, where = [_NEVER_AT] * never.sum(), axes.get_xaxis_transform()
        axes.plot(
            x[never],
            above,
            look.marker,
            mec=look.colour,
            mfc="none",
            mew=0.7,
            transform=where,
            clip_on=False,
        )


def _mark_found(axes: Axes, study: Study, setting: Setting, look: Look) -> dict[str, Artist]:
    finding = study.findings.get(tuple(setting.values.values())[:-1])
    if not finding or finding.found is None:
        return {}
    axes.axvline(finding.found, color=look.colour, lw=2.5, alpha=0.3, zorder=1)
    return {"Value found": Line2D([], [], color=CHARCOAL, lw=2.5, alpha=0.3)}


def heatmap(study: Study, options: Options) -> Drawing:
    """The mean for each pair of values, on one scale, in a panel for each method and case."""
    if study.findings:
        raise NothingToDraw("the values that `find` tried make no grid; draw `sweep`")
    keys, measure = _keys(study, options, 2), _measure(study, options)
    others = [axis for axis in study.summary["axes"] if axis not in keys]
    groups = _grouped(study, study.settings, others, MOST_CONDITIONS)
    across, up = (list(_numbers(study, key) or study.labels.values[key]) for key in keys)
    table, about = _table(study, measure), MEASURES[measure]
    means = dict(zip(study.settings, table[f"{measure}_mean"], strict=True))
    finite = [about.scale * mean for mean in means.values() if math.isfinite(mean)] or [0]
    colours = mpl.colormaps[ORDERED if about.higher_is_better else f"{ORDERED}_r"]
    shades = ScalarMappable(Normalize(min(finite), max(finite)), colours)
    x_name, y_name = (capitalised(study.labels.key(key)) for key in keys)
    figure, grid = panels(study, options, list(groups), sum(map(len, groups.values())), y_name)
    figure.colorbar(shades, ax=grid, label=with_unit(measure), format=lambda v, _: rounded(v))
    for axes, group in zip(grid, groups.values(), strict=True):
        cells = np.full((len(up), len(across)), np.nan)
        for each in group:
            cells[up.index(each.values[keys[1]]), across.index(each.values[keys[0]])] = means[each]
        axes.set_yticks(range(len(up)), [shortened(study.labels.value(keys[1], t), 14) for t in up])
        _name_ticks(axes, [study.labels.value(keys[0], text) for text in across])
        axes.set_xlabel(wrapped(x_name, size_in(axes)[0]))
        _draw_cells(axes, cells, shades, measure)
    return Drawing(figure, lambda: table)


def _draw_cells(axes: Axes, cells: np.ndarray, shades: ScalarMappable, measure: str) -> None:
    """With each mean written in its cell, if there is room."""
    shown = np.ma.masked_invalid(MEASURES[measure].scale * cells)
    rows, columns = (range(count) for count in cells.shape)
    axes.pcolormesh(columns, rows, shown, shading="nearest", cmap=shades.cmap).set_norm(shades.norm)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    width_in, height_in = size_in(axes)
    if width_in < 0.3 * len(columns) or height_in < 0.15 * len(rows):
        return
    for (row, column), mean in np.ndenumerate(cells):
        dark = math.isfinite(mean) and shades.to_rgba(shown[row, column])[1] < 0.6
        text = NONE if math.isnan(mean) else number(mean, measure)
        colour = "white" if dark else "black"
        axes.text(column, row, text, ha="center", va="center", size="small", color=colour)
