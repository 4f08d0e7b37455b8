"""The `study` command."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from constellation_sim.cli.parameters import Assignments, Device, Flag, ScenarioName, Workers
from constellation_sim.cli.terminal import (
    FAILED,
    MOST_LISTED,
    complain,
    named,
    progress_bar,
    say,
    say_table,
    say_where,
)
from constellation_sim.reports.units import counted
from constellation_sim.run_format import SOUND_ENDINGS

if TYPE_CHECKING:
    from constellation_sim.results.study_folder import Study
    from constellation_sim.study.batches import StudyProgress


def study(
    scenario: ScenarioName,
    /,
    *,
    assignments: Assignments = (),
    out: Path | None = None,
    overwrite: Flag = False,
    workers: Workers = None,
    device: Device = "auto",
    scheduler: str | None = None,
    tls: Path | None = None,
    no_figures: Flag = False,
) -> int:
    """Run many settings and seeds, and compare them. Started again, it goes on where it stopped.

    Parameters
    ----------
    out
        The folder to write or to go on in. By default, runs/NAME-study.
    overwrite
        Use a folder that holds another study. Its runs stay, and its tables are replaced.
    scheduler
        A Dask scheduler's address, or its scheduler file, in place of this machine's cores.
    tls
        The PEM file with the key and certificate that the scheduler was started with.
    no_figures
        Skip the figures and the report. `plot` can draw them later.
    """
    with progress_bar("checking every point") as show:
        from constellation_sim.scenario.load import load_scenario

        loaded = load_scenario(scenario, assignments)

        from constellation_sim.study.study import run_study

        def progress(now: "StudyProgress") -> None:
            _say_progress(now)
            words = "running" if now.ended < now.runs else "writing the tables and figures"
            show(now.ended, now.runs, f"{now.ended:,}/{now.runs:,} runs, {words}")

        try:
            result = run_study(
                loaded,
                out,
                workers=workers,
                device=device,
                scheduler=scheduler,
                tls=tls,
                overwrite=overwrite,
                figures=not no_figures,
                progress=progress,
            )
        except KeyboardInterrupt:
            result = None
    if result is None:
        complain("Interrupted. The finished runs are kept, and the same command goes on from them.")
        return FAILED
    return _say_results(result)


def _say_progress(now: "StudyProgress") -> None:
    # In a terminal, the bar says how far the study is.
    if sys.stderr.isatty():
        return
    if now.starting:
        complain(f"{counted(now.runs, 'run')} in {now.folder}, of which {now.reused:,} are reused")
    else:
        complain(f"{now.ended}/{now.runs} {now.folder.name} {'failed' if now.error else 'done'}")


def _say_results(result: "Study") -> int:
    from constellation_sim.reports.study.answer import answer
    from constellation_sim.reports.study.cautions import cautions
    from constellation_sim.reports.study.notes import caveats, remarks
    from constellation_sim.reports.study.tables import brief_table

    for sentence in [*caveats(result), *answer(result)]:
        say(sentence)
    if result.settings:
        table = brief_table(result)
        say_table([table.header, *table.rows[:MOST_LISTED]], table.text_columns)
        if (more := len(table.rows) - MOST_LISTED) > 0:
            say(f"  and {counted(more, 'more row')}, in tables/")
    notes = remarks(result)
    if result.runs["synthetic"].any() and "synthetic" not in " ".join(notes):
        say("The data are synthetic; scores do not predict those in flight.")
    for caution in [*cautions(result), *notes]:
        say(caution)
    failed = result.runs.dropna(subset="error").drop_duplicates("folder")
    for error, rows in list(failed.groupby("error", sort=False))[:MOST_LISTED]:
        complain(f"{named([Path(folder).name for folder in rows['folder']])} failed: {error}")
    say_where(result.folder)
    reported = result.runs[result.runs["chosen"]]
    # A search is meant to try values that are too poor to work.
    sound = failed.empty and (result.findings or reported["stop_reason"].isin(SOUND_ENDINGS).all())
    return 0 if sound else FAILED
