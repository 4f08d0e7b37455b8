"""Write files all at once or not at all, under a lock, and by the rule of `ownership`.

A result's files wait in a hidden sub-folder. Writing their ledger there is the moment of
commitment: before it they are thrown away, and after it whoever next holds the lock finishes moving
them into place.
"""

import hashlib
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from constellation_sim.results.checksums import checksum
from constellation_sim.results.ownership import (
    EXPORTS,
    RESULTS,
    files_in,
    is_users,
    make_way,
    read_ledger,
    set_aside,
    write_ledger,
)
from constellation_sim.results.ownership import SUMMARY as SUMMARY
from learning.atomic_write import replacing
from learning.inputs.errors import InputError

STAGING = ".constellation-sim.partial"
_LOCK = ".constellation-sim.lock"
_EXPORT_WAIT_S = 10
"""Exports take a moment each, so those that share a folder wait their turn."""


@contextmanager
def locked(folder: Path, wait_s: float = 0) -> Iterator[None]:
    """Make `folder` and keep other writers out. The lock dies with its process."""
    lock = filelock.FileLock(folder / _LOCK, timeout=wait_s)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise InputError(
            f"{folder}: another process is writing this folder; wait for it, or choose another"
        ) from None
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}; choose another folder") from error
    try:
        yield
    finally:
        # Removed while still held, so that nobody can lock a file that is about to vanish.
        with suppress(OSError):
            (folder / _LOCK).unlink()
        lock.release()


def contents(folder: Path) -> list[Path]:
    """What the folder holds, apart from hidden files, such as a lock or .DS_Store."""
    return sorted(path for path in folder.iterdir() if not path.name.startswith("."))


def holds_results(folder: Path) -> bool:
    return (folder / RESULTS).is_file()


def commit(staging: Path) -> None:
    """Declare the staged files complete."""
    write_ledger(staging / RESULTS, {name: checksum(staging / name) for name in files_in(staging)})


def settle(folder: Path) -> None:
    """Move committed files into place, or drop uncommitted ones. Safe to repeat after a kill."""
    staging = folder / STAGING
    if holds_results(staging):
        _remove_results(folder)
        staged = read_ledger(staging / RESULTS)
        for name in sorted(files_in(staging), key=lambda name: name == SUMMARY):
            make_way(folder, name, staged.get(name))
            (staging / name).replace(folder / name)
        (staging / RESULTS).replace(folder / RESULTS)
    shutil.rmtree(staging, ignore_errors=True)


def _remove_results(folder: Path) -> None:
    """A changed file is set aside, since under its own name it would pass for a new result."""
    written = read_ledger(folder / RESULTS)
    # The ledger may have come with someone else's folder: it can only pick among the files inside.
    names = written.keys() & files_in(folder)
    for name in sorted(names, key=lambda name: name != SUMMARY):
        if is_users(folder / name, written[name]):
            set_aside(folder / name)
        else:
            (folder / name).unlink()
    for parent in sorted({p for name in names for p in Path(name).parents[:-1]}, reverse=True):
        with suppress(OSError):
            (folder / parent).rmdir()
    (folder / RESULTS).unlink(missing_ok=True)


def add_to_results(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write files that were made from a result, such as its figures, and that go when it does."""
    with locked(folder):
        _write(folder / (RESULTS if holds_results(folder) else EXPORTS), files)


def check_file(out: Path, overwrite: bool) -> None:
    """Refuse a file to export before the work that makes it, and not after."""
    if out.is_dir() or not out.parent.is_dir():
        raise InputError(f"{out}: name a file, in a folder that exists")
    if out.exists() and not overwrite:
        raise InputError(f"{out}: exists; choose another file with --out, or pass --overwrite")


def export(folder: Path, files: Mapping[str, bytes], overwrite: bool) -> None:
    """Write files among the user's own. Without `overwrite`, one in the way stops all writing."""
    with locked(folder, _EXPORT_WAIT_S):
        written, results = read_ledger(folder / EXPORTS), read_ledger(folder / RESULTS)
        for name, content in files.items():
            path = folder / name
            if name in results:
                raise InputError(f"{path}: is part of the results there; choose another --out")
            if not overwrite and is_users(path, written.get(name), _checksum_of(content)):
                raise InputError(
                    f"{path}: is your own file, or has changed since it was written; choose another"
                    " --out, or pass --overwrite, which keeps it under a name with -kept"
                )
        _write(folder / EXPORTS, files)


def _write(ledger: Path, files: Mapping[str, bytes]) -> None:
    folder, written = ledger.parent, read_ledger(ledger)
    try:
        for name, content in files.items():
            new = _checksum_of(content)
            make_way(folder, name, written.get(name), new)
            with replacing(folder / name) as draft:
                draft.write_bytes(content)
            written[name] = new
    finally:
        write_ledger(ledger, written)


def _checksum_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
