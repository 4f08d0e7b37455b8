"""A study's accuracy against MB, hours or rounds: a panel for each condition, with seed bands."""

import pandas as pd

from constellation_sim.plots.curves import (
    COSTS,
    Curve,
    cost_axis,
    curve_points,
    draw_curve,
    fit_score_axis,
)
from constellation_sim.plots.options import Options
from constellation_sim.plots.registry import Drawing, NothingToDraw
from constellation_sim.plots.study.layout import (
    chosen_score,
    look_legend,
    looks,
    panels,
    show_two_decades,
    shown,
    target_lines,
)
from constellation_sim.reports.study.cells import with_unit
from constellation_sim.results.study_folder import Setting, Study
from learning.scoring.names import SCORES


def study_accuracy(study: Study, options: Options, cost: str) -> Drawing:
    # A mission's own scores have no curve.
    default = study.score if study.score in SCORES else "client_balanced_accuracy"
    score, look, groups = chosen_score(study, options, SCORES, default), looks(study), shown(study)

    def points(setting: Setting) -> pd.DataFrame:
        name = ", ".join(setting.values.values())
        return curve_points(Curve(name, look[setting.contender], setting.runs, score), cost)

    settings = [each for group in groups.values() for each in group]
    curves = {each: table for each in settings if len(table := points(each))}
    if not any(ends := [table[cost].iloc[-1] for table in curves.values()]):
        raise NothingToDraw(f"no model was scored after any {cost.replace('mb', 'MB')}")
    figure, grid = panels(study, options, list(groups), len(settings), with_unit(score))
    logarithmic = cost_axis(grid[0], ends, whole=cost == "rounds")
    for axes, group in zip(grid, groups.values(), strict=True):
        for each in filter(curves.__contains__, group):
            draw_curve(axes, look[each.contender], curves[each], cost, logarithmic)
        extra = target_lines(axes, study, score, cost)
        axes.set_xlabel(COSTS[cost].label)
        axes.grid(True)
    show_two_decades(grid[0])
    fit_score_axis(grid[0])
    look_legend(figure, look, extra)
    return Drawing(
        figure, lambda: pd.concat(curves[s] if s in curves else points(s) for s in study.settings)
    )
