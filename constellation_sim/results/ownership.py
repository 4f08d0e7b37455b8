"""The rule for every write: only a file that is still as we wrote it may be replaced or removed.

A ledger is a hidden file that holds the checksum of each file that we wrote in its folder. Any
other file is the user's. If one is in the way, it is renamed, or else the command is refused.
"""

import json
import logging
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from constellation_sim.results.checksums import checksum
from learning.atomic_write import replacing

SUMMARY = "summary.json"
"""Marks a whole result: the first file to go, and the last to arrive."""

RESULTS = ".constellation-sim.files"
"""The ledger of a run, a study or contacts, and of their figures. They are replaced together."""
EXPORTS = ".constellation-sim.exports"
"""The ledger of files that stand alone, such as a diagnosis, or figures in a paper's folder."""

_AFTER_THE_SUMMARY = ("figures/", "report.html", "timeline.png", "tables/", "failures/")


def read_ledger(ledger: Path) -> dict[str, str]:
    """The checksums, by path within the folder. A missing or damaged ledger claims no file."""
    try:
        entries = json.loads(ledger.read_bytes())
    except (FileNotFoundError, ValueError, RecursionError):
        return {}
    if isinstance(entries, list):
        return _from_names(ledger, map(str, entries))
    return entries if isinstance(entries, dict) else {}


def _from_names(ledger: Path, names: Iterable[str]) -> dict[str, str]:
    """Version 0.1 listed names alone, so a file counts as changed if it is newer than it should be.

    Logs were written before the summary, and all else before the list.
    """
    folder = ledger.parent
    drawn_ns = logged_ns = ledger.stat().st_mtime_ns
    with suppress(OSError):
        logged_ns = min(drawn_ns, (folder / SUMMARY).stat().st_mtime_ns)
    entries = {}
    for name in files_in(folder).intersection(names):
        latest_ns = drawn_ns if name.startswith(_AFTER_THE_SUMMARY) else logged_ns
        is_same = _is_plain(folder / name) and (folder / name).stat().st_mtime_ns <= latest_ns
        entries[name] = checksum(folder / name) if is_same else ""
    return entries


def write_ledger(ledger: Path, entries: Mapping[str, str]) -> None:
    with replacing(ledger) as draft:
        draft.write_text(json.dumps(entries, indent=0, sort_keys=True), "utf-8")


def files_in(folder: Path) -> set[str]:
    """Every file below the folder but its ledger of results. Links to folders are not followed."""
    return {
        (Path(parent) / name).relative_to(folder).as_posix()
        for parent, _, names in os.walk(folder)
        for name in names
    } - {RESULTS}


def is_users(path: Path, *ours: str | None) -> bool:
    """Whether something is at `path`, other than a file with one of the checksums `ours`."""
    return os.path.lexists(path) and not (_is_plain(path) and checksum(path) in ours)


def _is_plain(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def set_aside(path: Path) -> None:
    """Give a user's file the first free name that has -kept in it, and say so."""
    spare = path
    while os.path.lexists(spare):
        spare = spare.with_stem(f"{spare.stem}-kept")
    path.rename(spare)
    logging.getLogger(__name__).warning(
        "Kept %r as %r, since it may hold changes of yours.", str(path), spare.name
    )


def make_way(folder: Path, name: str, *ours: str | None) -> None:
    """Make the sub-folders of `name`, and set aside whatever of the user's is in its way."""
    for parent in reversed(Path(name).parents[:-1]):
        if not (folder / parent).is_dir():
            if is_users(folder / parent):
                set_aside(folder / parent)
            (folder / parent).mkdir()
    if is_users(folder / name, *ours):
        set_aside(folder / name)
