"""Write explore.html for saved runs."""

from collections.abc import Sequence
from pathlib import Path

from constellation_sim.explore.page import page
from constellation_sim.plots import draw
from constellation_sim.plots.run.figures import open_to_draw
from constellation_sim.reports.waits import EXPLORER as PAGE
from constellation_sim.results import staging
from constellation_sim.results.folder import Run
from constellation_sim.results.study_folder import RUNS, is_study
from learning.inputs.errors import InputError

MOST_RUNS = 12


def explore(folders: Sequence[Path], out: Path | None = None, overwrite: bool = False) -> Path:
    """Write the page into `out`. By default: a lone run's folder, or else the current one."""
    if not 1 <= len(folders) <= MOST_RUNS:
        raise InputError(f"a page shows 1 to {MOST_RUNS} runs, and {len(folders)} were named")
    files = {PAGE: page([_opened(folder) for folder in folders]).encode()}
    first = folders[0]
    target = out or (first if len(folders) == 1 else Path())
    if target.resolve() != first.resolve():
        staging.export(target, files, overwrite)
        return target / PAGE
    is_new = not (first / PAGE).exists()
    staging.add_to_results(first, files)
    if is_new and (first / f"{draw.REPORT}.html").exists():
        draw.plot(first, [draw.REPORT])  # which links to the page, now that there is one
    return first / PAGE


def _opened(folder: Path) -> Run:
    if is_study(folder):
        raise InputError(f"{folder}: holds a study; name some of the runs in {folder / RUNS}")
    return open_to_draw(folder)
