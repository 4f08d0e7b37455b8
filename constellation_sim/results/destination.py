"""Choose and reserve the folder that results go to, and put them there once they are whole."""

import itertools
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from constellation_sim.results import staging
from constellation_sim.results.folder import parsed_summary
from constellation_sim.results.ownership import RESULTS, SUMMARY, read_ledger
from constellation_sim.results.study_folder import MARKER, RUNS, is_study
from learning.inputs.errors import InputError

DEFAULT_PARENT = Path("runs")
_LONGEST_NAME = 60

Kind = Literal["results", "contacts"]
_KINDS = {"results": "a run's results", "contacts": "a contact plan"}


@dataclass
class Claim:
    staging: Path
    """Where to write. Its files move to `final` when the block ends without an error."""
    final: Path
    """Read it after the block: an interrupted run is set aside rather than replace a result."""


@contextmanager
def claim(out: Path | None, name: str, overwrite: bool, kind: Kind = "results") -> Iterator[Claim]:
    """Reserve `out`, or a new folder under runs/ that is named after `name`, for one writer.

    `overwrite` replaces only what is of the same kind.
    """
    is_new = out is None or not out.exists()
    folder = _new_folder(DEFAULT_PARENT, name) if out is None else out
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: this is a file; name a folder")
    try:
        with staging.locked(folder):
            staging.settle(folder)
            _check_free(folder, overwrite, kind)
            claimed = Claim(folder / staging.STAGING, folder)
            try:
                claimed.staging.mkdir()
                yield claimed
                _publish(claimed)
            finally:
                staging.settle(folder)
    finally:
        if is_new:
            with suppress(OSError):  # which is raised unless the folder is still empty
                folder.rmdir()


def claim_outside_studies(
    out: Path | None, name: str, overwrite: bool, kind: Kind = "results"
) -> AbstractContextManager[Claim]:
    """Like `claim`. A study's run is refused too, since the study would take it for its own."""
    if out is not None and out.is_dir():
        parent = out.resolve().parent
        if is_study(out):
            raise InputError(
                f"{out}: holds a study, which only `study` writes; choose another folder"
            )
        if parent.name == RUNS and (parent.parent / MARKER).is_file():
            raise InputError(f"{out}: is one of a study's runs; choose a folder outside the study")
    return claim(out, name, overwrite, kind)


def safe_name(name: object) -> str:
    """Part of a file's name, from text that may hold anything."""
    return "-".join(re.findall(r"[A-Za-z0-9_]+", str(name)))[:_LONGEST_NAME] or "run"


def _new_folder(parent: Path, name: str) -> Path:
    stem = f"{safe_name(name)}-{datetime.now():%Y%m%d-%H%M%S}"
    try:
        parent.mkdir(exist_ok=True)
        attempts = itertools.count(2)
        folder = parent / stem
        while True:
            with suppress(FileExistsError):
                folder.mkdir()
                return folder
            folder = parent / f"{stem}-{next(attempts)}"
    except OSError as error:
        raise InputError(f"{parent}: {error.strerror}; name a folder with --out") from error


def _check_free(folder: Path, overwrite: bool, kind: Kind) -> None:
    if _holds_results(folder):
        if (found_kind := _kind_of(folder)) != kind:
            raise InputError(
                f"{folder}: holds {_KINDS[found_kind]}, which --overwrite does not replace with"
                f" {_KINDS[kind]}; choose another folder"
            )
        if not overwrite:
            raise InputError(
                f"{folder}: holds earlier results; choose another folder, or pass --overwrite"
            )
    elif found := staging.contents(folder):
        raise InputError(
            f"{folder}: holds other files, such as {found[0].name}, which are never overwritten;"
            " choose a new or empty folder"
        )


def _kind_of(folder: Path) -> Kind:
    written = read_ledger(folder / RESULTS)
    return "contacts" if "contacts.csv" in written and SUMMARY not in written else "results"


def _holds_results(folder: Path) -> bool:
    """A copy made with `cp -r run/*` has no ledger, and is known by its summary."""
    with suppress(InputError):
        return staging.holds_results(folder) or bool(parsed_summary(folder))
    return False


def _publish(claimed: Claim) -> None:
    staging.commit(claimed.staging)
    earlier = _holds_results(claimed.final) and not _was_interrupted(claimed.final)
    if earlier and _was_interrupted(claimed.staging):
        aside = _new_folder(claimed.final, "interrupted")
        claimed.staging.rename(aside / staging.STAGING)
        claimed.final = aside
    staging.settle(claimed.final)


def _was_interrupted(folder: Path) -> bool:
    try:
        return parsed_summary(folder).get("stop_reason") == "interrupted"
    except InputError:
        return False
