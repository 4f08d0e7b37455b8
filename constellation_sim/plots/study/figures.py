"""Every figure of a study folder, by name."""

from functools import partial

from constellation_sim.plots.curves import COSTS
from constellation_sim.plots.registry import FolderKind
from constellation_sim.plots.study.bars import latency, pareto, side_by_side
from constellation_sim.plots.study.curves import study_accuracy
from constellation_sim.plots.study.spread import study_spread
from constellation_sim.plots.study.sweeps import heatmap, sweep
from constellation_sim.reports.study.report import CAPTIONS, study_report

STUDY = FolderKind(
    figures={
        "methods": side_by_side,
        "sweep": sweep,
        "heatmap": heatmap,
        "spread": study_spread,
        "pareto": pareto,
        **{f"accuracy_{cost}": partial(study_accuracy, cost=cost) for cost in COSTS},
        "latency": latency,
    },
    report_figures=tuple(CAPTIONS),
    report=study_report,
)
