"""Make a study's missing runs, one batch after another, and keep each as it ends."""

import io
import pickle
import zipfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice
from pathlib import Path

from constellation_sim.results import staging
from constellation_sim.results.destination import claim
from constellation_sim.study.gather import finished_run
from constellation_sim.study.plan import Planned
from constellation_sim.study.pool import RunArchive, Submit

_MOST_SUBMITTED = 2048
"""Enough to keep a cluster busy, without holding every run's scenario in memory."""


@dataclass(frozen=True)
class StudyProgress:
    ended: int
    """Runs that have ended, those that were reused or failed included."""
    runs: int
    """So far: each step of `find` adds some."""
    reused: int
    folder: Path
    """The study's at the start of a batch, and then that of the run which has just ended."""
    error: str = ""
    starting: bool = False
    """Whether a batch is starting."""


def unfinished(folder: Path, planned: Sequence[Planned]) -> list[Planned]:
    """Seed by seed, so that a study which is cut short still has pairs to compare."""
    different = {run.folder: run for run in planned}.values()
    missing = (run for run in different if not finished_run(folder / run.folder))
    return sorted(missing, key=lambda run: run.seed)


class RunMaker(ExitStack):
    """Starts the pool when a first run is missing, and ends it with the `with` block."""

    def __init__(
        self,
        folder: Path,
        pool: AbstractContextManager[Submit],
        progress: Callable[[StudyProgress], None],
    ) -> None:
        super().__init__()
        self.folder, self._pool, self._progress = folder, pool, progress
        self.failures: dict[str, RunArchive] = {}
        self._seen: set[str] = set()
        self._reused = 0

    @cached_property
    def _submit(self) -> Submit:
        return self.enter_context(self._pool)

    def make(self, batch: Sequence[Planned]) -> None:
        """Keep each missing run as it ends, or add it to `failures`."""
        new = {run.folder: run for run in batch if run.folder not in self._seen}
        pending = unfinished(self.folder, list(new.values()))
        self._seen |= new.keys()
        self._reused += len(new) - len(pending)
        total, reused = len(self._seen), self._reused
        before = total - len(pending)
        self._progress(StudyProgress(before, total, reused, self.folder, starting=True))
        if not pending:
            return
        for ended, (run, outcome) in enumerate(_outcomes(self._submit, pending), before + 1):
            path = self.folder / run.folder
            if outcome.error:
                self.failures[run.folder] = outcome
            else:
                _keep(outcome.archive, path)
            self._progress(StudyProgress(ended, total, reused, path, outcome.error))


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
