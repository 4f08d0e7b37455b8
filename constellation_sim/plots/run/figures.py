"""Every figure of a run folder, by name."""

from functools import partial
from pathlib import Path

from constellation_sim.plots.curves import COSTS, run_accuracy
from constellation_sim.plots.registry import FolderKind
from constellation_sim.plots.run.densities import densities
from constellation_sim.plots.run.globe import globe
from constellation_sim.plots.run.matrices import client_classes, confusion
from constellation_sim.plots.run.samples import projection, signals
from constellation_sim.plots.run.spread import spread
from constellation_sim.plots.run.timeline import timeline
from constellation_sim.plots.run.traffic import latency, throughput
from constellation_sim.reports.run import CAPTIONS, run_report
from constellation_sim.results.damage import check_summary
from constellation_sim.results.folder import Run, SampleReader, open_run


def open_to_draw(folder: Path, read_samples: SampleReader | None = None) -> Run:
    run = open_run(folder, read_samples)
    check_summary(folder, run.summary)
    return run


RUN = FolderKind(
    figures={
        "timeline": timeline,
        "spread": spread,
        **{f"accuracy_{cost}": partial(run_accuracy, cost=cost) for cost in COSTS},
        "latency": latency,
        "throughput": throughput,
        "confusion": partial(confusion, model="server"),
        "confusion_clients": partial(confusion, model="clients"),
        "classes": client_classes,
        "signals": signals,
        "projection": projection,
        "densities": densities,
        "constellation": globe,
    },
    # Every run waits for these, so the report says the rest in tables.
    report_figures=tuple(CAPTIONS),
    report=run_report,
    data_figures=("signals", "projection", "densities"),
)
