"""Run a study into its folder, going on from whatever finished runs are there."""

import io
import pickle
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from itertools import count, islice
from pathlib import Path
from typing import Any

from constellation_sim.reports.study.tables import study_tables
from constellation_sim.reports.table_files import write_table
from constellation_sim.results import staging
from constellation_sim.results.csv_files import read_csv, write_csv
from constellation_sim.results.folder import (
    DEFAULT_PARENT,
    claim,
    read_summary,
    safe_name,
    write_summary,
)
from constellation_sim.results.study_folder import CASE, MARKER, RUNS, Study, open_study
from constellation_sim.scenario.model import Scenario
from constellation_sim.study import grid
from constellation_sim.study.cluster import dask_cluster
from constellation_sim.study.gather import finished_run, runs_table
from constellation_sim.study.plan import Planned, plan, try_inputs
from constellation_sim.study.pool import RunArchive, Submit, local_pool
from learning.inputs.errors import InputError
from learning.training.cores import worker_count
from learning.training.devices import check_device, usable_gpus

_MOST_SUBMITTED = 2048
"""Enough to keep a cluster busy, without holding every run's scenario in memory."""


@dataclass(frozen=True)
class StudyProgress:
    ended: int
    """Runs that have ended, those that were reused or failed included."""
    runs: int
    reused: int
    folder: Path
    """The study's at the start, and then that of the run which has just ended."""
    error: str = ""


def run_study(
    scenario: Scenario,
    out: Path | None = None,
    *,
    workers: int | None = None,
    device: str = "auto",
    scheduler: str | None = None,
    tls: Path | str | None = None,
    overwrite: bool = False,
    figures: bool = True,
    progress: Callable[[StudyProgress], None] = lambda now: None,
) -> Study:
    """Make the runs that `out` lacks, then write its tables, figures and report.

    After Ctrl-C the finished runs are kept, and the `KeyboardInterrupt` is passed on.
    """
    pool, device = _pool(workers, device, scheduler, tls)
    with scenario.explain():
        points = grid.points(scenario)
        summary = _summary(scenario, points)
    planned = plan(scenario, points, device)
    # The name has no time in it, so that the same command finds its runs again.
    folder = out or DEFAULT_PARENT / f"{safe_name(scenario.name)}-study"
    _check_free(folder, scenario.name, planned, overwrite)
    pending = _pending(folder, planned)
    try_inputs(scenario, pending)

    failures: dict[str, RunArchive] = {}
    with staging.locked(folder):
        (folder / MARKER).write_text(scenario.name, "utf-8")
        for unsettled in [*folder.glob(f"{RUNS}/*/{staging.STAGING}"), folder / staging.STAGING]:
            staging.settle(unsettled.parent)
        try:
            _make_runs(folder, planned, _pending(folder, pending), pool, failures, progress)
        except (KeyboardInterrupt, ConnectionError):
            if not _holds_whole_study(folder):
                summary["stop_reason"] = "interrupted"
                _publish(folder, scenario, summary, planned, failures)
            raise
        _publish(folder, scenario, summary, planned, failures)
    if figures and not (folder / "report.html").exists():
        from constellation_sim.plots.draw import plot

        plot(folder)
    return open_study(folder)


def _pool(
    workers: int | None, device: str, scheduler: str | None, tls: Path | str | None
) -> tuple[AbstractContextManager[Submit], str]:
    """The pool, not yet started, and the one kind of device on which all its runs train."""
    if scheduler is None:
        if tls:
            raise InputError("--tls is the key to a cluster; give its --scheduler too")
        gpus = usable_gpus(device)
        return local_pool(worker_count(workers), gpus), "cuda" if gpus else "cpu"
    if workers is not None:
        raise InputError("a scheduler brings its own workers; leave out --workers")
    check_device(device)
    # Runs are named before any worker has joined, and not all of those need have a GPU.
    device = "cpu" if device == "auto" else device
    return dask_cluster(scheduler, device, Path(tls) if tls else None), device


def _summary(scenario: Scenario, points: Sequence[grid.Point]) -> dict[str, Any]:
    study = grid.study_block(scenario)
    compared, baseline = grid.comparison(study, points)
    return {
        "name": scenario.name,
        "stop_reason": "finished",
        "axes": [CASE] * bool(study.cases) + list(study.vary) or [compared],
        "tuned": list(study.tune),
        "seeds": study.seed_list(scenario.seed),
        "compared": compared,
        "baseline": baseline,
        "target": study.target,
        "versions": {"constellation-sim": version("constellation-sim")},
    }


def _check_free(folder: Path, name: str, planned: Sequence[Planned], overwrite: bool) -> None:
    if not folder.exists():
        return
    if not folder.is_dir():
        raise InputError(f"{folder}: this is a file; name a folder")
    if any(finished_run(folder / run.folder) for run in planned):
        return
    if (folder / MARKER).is_file():
        other = (folder / MARKER).read_text("utf-8")
        if other != name and (folder / staging.SUMMARY).exists() and not overwrite:
            raise InputError(
                f"{folder}: holds the study {other!r}; choose another folder, or pass --overwrite,"
                " which keeps its runs and replaces its tables"
            )
    elif found := staging.contents(folder):
        raise InputError(
            f"{folder}: holds other files, such as {found[0].name}, and no study;"
            " choose a new or empty folder"
        )


def _pending(folder: Path, planned: Sequence[Planned]) -> list[Planned]:
    """Seed by seed, so that a study which is cut short still has pairs to compare."""
    different = {run.folder: run for run in planned}.values()
    unfinished = (run for run in different if not finished_run(folder / run.folder))
    return sorted(unfinished, key=lambda run: run.seed)


def _make_runs(
    folder: Path,
    planned: Sequence[Planned],
    pending: Sequence[Planned],
    pool: AbstractContextManager[Submit],
    failures: dict[str, RunArchive],
    progress: Callable[[StudyProgress], None],
) -> None:
    """Keep each missing run as it ends, or add it to `failures`."""
    total = len({run.folder for run in planned})
    reused = total - len(pending)
    progress(StudyProgress(reused, total, reused, folder))
    if not pending:
        return
    with pool as submit:
        for ended, (run, outcome) in enumerate(_outcomes(submit, pending), reused + 1):
            if outcome.error:
                failures[run.folder] = outcome
            else:
                _keep(outcome.archive, folder / run.folder)
            progress(StudyProgress(ended, total, reused, folder / run.folder, outcome.error))


def _outcomes(submit: Submit, pending: Sequence[Planned]) -> Iterator[tuple[Planned, RunArchive]]:
    waiting = iter(pending)
    under_way: dict[Future[RunArchive], Planned] = {}
    while True:
        for run in islice(waiting, _MOST_SUBMITTED - len(under_way)):
            under_way[submit(pickle.dumps(run.order))] = run
        if not under_way:
            return
        for future in wait(under_way, return_when=FIRST_COMPLETED).done:
            if future.cancelled():
                raise ConnectionError("the scheduler is gone; the same command goes on from here")
            try:
                outcome = future.result()
            except Exception as error:
                outcome = RunArchive(
                    error=f"no worker returned it ({type(error).__name__}: {error})"
                )
            yield under_way.pop(future), outcome


def _keep(archive: bytes, folder: Path) -> None:
    if folder.is_dir() and staging.contents(folder):
        # What is left of a damaged run may hold files of the user's, so it is only set aside.
        names = (folder.with_name(f"{folder.name}-damaged{number}") for number in count(1))
        folder.rename(next(name for name in names if not name.exists()))
    with claim(folder, folder.name, overwrite=True) as claimed:
        zipfile.ZipFile(io.BytesIO(archive)).extractall(claimed.staging)


def _holds_whole_study(folder: Path) -> bool:
    with suppress(InputError):
        return read_summary(folder).get("stop_reason") == "finished"
    return False


def _publish(
    folder: Path,
    scenario: Scenario,
    summary: Mapping[str, Any],
    planned: Sequence[Planned],
    failures: Mapping[str, RunArchive],
) -> None:
    """Replace all that describes the runs at once. If nothing changed, the figures stay."""
    draft = folder / staging.STAGING
    draft.mkdir()
    try:
        write_csv(runs_table(folder, planned, failures, summary), draft / f"{RUNS}.csv")
        (draft / "scenario.yaml").write_text(scenario.to_yaml(), "utf-8")
        write_summary(draft, summary)
        for name, failure in failures.items():
            (draft / "failures").mkdir(exist_ok=True)
            text = failure.traceback or failure.error
            (draft / "failures" / f"{Path(name).name}.txt").write_text(text, "utf-8")
        study = Study(folder, read_summary(draft), read_csv(draft / f"{RUNS}.csv"))
        for name, table in study_tables(study).items():
            write_table(table, draft / "tables", name)
        if not all(_same(path, folder / path.relative_to(draft)) for path in draft.rglob("*.*")):
            staging.commit(draft)
    finally:
        staging.settle(folder)


def _same(one: Path, other: Path) -> bool:
    return other.is_file() and one.read_bytes() == other.read_bytes()
