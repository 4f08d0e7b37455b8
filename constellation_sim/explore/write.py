"""Write explore.html for saved runs."""

from collections.abc import Sequence
from pathlib import Path

from constellation_sim.explore.page import page
from constellation_sim.plots.run.figures import open_to_draw
from constellation_sim.reports.run import EXPLORER
from constellation_sim.results import staging
from constellation_sim.results.folder import Run
from constellation_sim.results.study_folder import RUNS, is_study
from learning.inputs.errors import InputError

MOST_RUNS = 12


def explore(folders: Sequence[Path], out: Path | None = None, overwrite: bool = False) -> Path:
    """Write the page into `out`. By default: a lone run's folder, or else the current one."""
    if not 1 <= len(folders) <= MOST_RUNS:
        raise InputError(f"a page shows 1 to {MOST_RUNS} runs, and {len(folders)} were named")
    files = {EXPLORER.file: page([_opened(folder) for folder in folders]).encode()}
    target = out or (folders[0] if len(folders) == 1 else Path())
    if target.resolve() == folders[0].resolve():
        staging.add_to_results(target, files)
    else:
        staging.export(target, files, overwrite)
    return target / EXPLORER.file


def _opened(folder: Path) -> Run:
    if is_study(folder):
        raise InputError(f"{folder}: holds a study; name some of the runs in {folder / RUNS}")
    return open_to_draw(folder)
