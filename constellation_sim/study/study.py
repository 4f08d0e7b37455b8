"""Run a study into its folder, going on from whatever finished runs are there."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from constellation_sim.reports.study.tables import study_tables
from constellation_sim.reports.table_files import write_table
from constellation_sim.results import staging
from constellation_sim.results.csv_files import read_csv, write_csv
from constellation_sim.results.destination import DEFAULT_PARENT, safe_name
from constellation_sim.results.findings import findings
from constellation_sim.results.folder import read_summary, write_summary
from constellation_sim.results.labels import label
from constellation_sim.results.study_folder import MARKER, RUNS, Study, open_study
from constellation_sim.scenario.model import Scenario
from constellation_sim.scenario.study import WITHIN
from constellation_sim.study import grid
from constellation_sim.study.batches import RunMaker, StudyProgress, unfinished
from constellation_sim.study.cluster import dask_cluster
from constellation_sim.study.gather import finished_run, runs_table
from constellation_sim.study.plan import Planned, plan, try_inputs
from constellation_sim.study.pool import RunArchive, Submit, local_pool
from learning.inputs.errors import InputError
from learning.training.cores import worker_count
from learning.training.devices import check_device, usable_gpus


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
    try_inputs(scenario, unfinished(folder, planned))

    with staging.locked(folder):
        (folder / MARKER).write_text(scenario.name, "utf-8")
        for unsettled in [*folder.glob(f"{RUNS}/*/{staging.STAGING}"), folder / staging.STAGING]:
            staging.settle(unsettled.parent)
        maker = RunMaker(folder, pool, progress)
        failures = maker.failures
        try:
            with maker:
                maker.make(planned)
                while more := _next_points(scenario, summary, planned, maker):
                    batch = plan(scenario, more, device)
                    planned = _in_order(summary, [*planned, *batch])
                    maker.make(batch)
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
        "axes": grid.axes(study) + ([study.find.key] if study.find else []),
        "tuned": list(study.tune),
        "seeds": study.seed_list(scenario.seed),
        "compared": compared,
        "baseline": baseline,
        "target": study.score_target,
        "within_h": (study.target or {}).get(WITHIN),
        "find": study.find
        and {"smallest": bool(study.find.smallest), "share_of_seeds": study.find.share_of_seeds},
        "start_within_h": study.start_within_h,
        "labels": study.labels,
        "columns": study.columns,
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


def _next_points(
    scenario: Scenario, summary: Mapping[str, Any], planned: Sequence[Planned], maker: RunMaker
) -> list[grid.Point]:
    """The next step of every search of `find`, with every value of `tune`."""
    if not summary["find"]:
        return []
    key, searched = summary["axes"][-1], grid.search_range(scenario)
    so_far = findings(runs_table(maker.folder, planned, maker.failures, summary), summary)
    # Each search tried the lowest value once with each value of `tune`.
    starts = {id(run.point): run.point for run in planned if run.point.values[key] == searched.low}
    return grid.points_at(
        scenario,
        (
            point.values | {key: value}
            for point in starts.values()
            for value in searched.next_values(so_far[_search_of(point, summary)])
        ),
    )


def _search_of(point: grid.Point, summary: Mapping[str, Any]) -> tuple[str, ...]:
    return tuple(label(point.value(axis)) for axis in summary["axes"][:-1])


def _in_order(summary: Mapping[str, Any], planned: Sequence[Planned]) -> list[Planned]:
    """Search by search, each by rising value."""
    searches = dict.fromkeys(_search_of(run.point, summary) for run in planned)
    place, key = {search: n for n, search in enumerate(searches)}, summary["axes"][-1]
    return sorted(
        planned, key=lambda run: (place[_search_of(run.point, summary)], run.point.values[key])
    )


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
