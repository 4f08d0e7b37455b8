"""The share of the satellites that know a new fault, from its label on, for each contender."""

import pandas as pd

from constellation_sim.plots.options import Options
from constellation_sim.plots.registry import Drawing, NothingToDraw
from constellation_sim.plots.run.spread import (
    NO_SPREAD,
    SHARE_LABEL,
    draw_steps,
    share_axis,
    share_steps,
)
from constellation_sim.plots.study.layout import MOST_CONDITIONS, look_legend, looks, panels, shown
from constellation_sim.reports.mission import judged_spread
from constellation_sim.results.study_folder import Study


def _waits(study: Study) -> pd.DataFrame:
    """For each run, new fault and satellite: the time until it knew, and until the run ended."""
    parts = [
        own.assign(
            condition=condition,
            contender=setting.contender,
            wait_s=own["known_s"] - own["labelled_s"],
            watched_s=run.summary["sim_time_s"] - own["labelled_s"],
        )
        for condition, group in shown(study).items()
        for setting in group
        for run in setting.runs
        if run.is_live and len(own := judged_spread(run))
    ]
    if not parts:
        raise NothingToDraw(NO_SPREAD)
    return pd.concat(parts).astype({"fault": str})


def study_spread(study: Study, options: Options) -> Drawing:
    """A panel for each fault or, where conditions differ or faults are many, for all together."""
    waits, look = _waits(study), looks(study)
    if waits["condition"].nunique() > 1 or waits["fault"].nunique() > MOST_CONDITIONS:
        waits["panel"] = waits["condition"].replace("", "all new faults")
    else:
        waits["panel"] = waits["fault"]
    steps = {
        key: share_steps(own["wait_s"], 0, own["watched_s"].max())
        for key, own in waits.groupby(["panel", "contender"], sort=False)
    }
    titles, count = list(waits["panel"].unique()), sum(map(len, shown(study).values()))
    figure, grid = panels(study, options, titles, count, SHARE_LABEL)
    for axes, title in zip(grid, titles, strict=True):
        for place, name in enumerate(look):
            if (title, name) in steps:
                draw_steps(axes, steps[title, name], look[name], place, len(look))
        extra = share_axis(axes)
        axes.set_xlabel("Hours since its label")
    look_legend(figure, look, extra)
    names = ["panel", "contender"]
    return Drawing(figure, lambda: pd.concat(steps, names=names).reset_index(level=names))
