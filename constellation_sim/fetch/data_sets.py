"""Download a public data set, on request only."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from constellation_sim.fetch.catalogue import MANIFEST, Derived, Recording, find_package
from constellation_sim.fetch.download import Progress, download
from learning.atomic_write import replacing
from learning.inputs.errors import InputError
from learning.inputs.names import quoted


def fetch(
    name: str,
    folder: Path | None = None,
    *,
    group: str | None = None,
    progress: Progress | None = None,
    mirror: str | None = None,
    warn: Callable[[str], None] | None = None,
) -> Path:
    """Download what `folder` (data/NAME) lacks, and return the file for a scenario to name.

    `group` picks CelesTrak's satellites. `mirror` is a web folder with files of the same names.
    `warn` is told the cause and the length of each pause between attempts.
    """
    package = find_package(name, group)
    if mirror is not None and not mirror.startswith(("http://", "https://")):
        raise InputError(f"the mirror {quoted(mirror)} is no web address; begin it with https://")
    folder = Path("data", name) if folder is None else folder
    made = _manifest(name, package.recordings) if package.recordings else package.derived
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # What is in the way is found before the first download, and is never overwritten.
        missing = [r for r in package.files if _lacks(folder / r.name, r.is_good, r.expected)]
        unmade = made and _lacks(folder / made.name, made.is_good, made.expected)
        for remote in missing:
            if mirror:
                remote = remote._replace(
                    address=f"{mirror.rstrip('/')}/{remote.name}", retried=True
                )
            with _alone(folder / f".{remote.name}.lock"):
                download(remote, folder, progress or (lambda *_: None), warn or (lambda _: None))
        if made and unmade:
            with replacing(folder / made.name) as draft:
                made.write(folder, draft)
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror or error}; choose another folder") from error
    return folder / (made or package.files[0]).name


@contextmanager
def _alone(lock: Path) -> Iterator[None]:
    """Two downloads that add to one file would spoil it."""
    try:
        held = FileLock(lock, timeout=0).acquire()
    except Timeout:
        raise InputError(f"{lock.parent}: another fetch is writing here; let it finish") from None
    with held:
        try:
            yield
        finally:
            with suppress(OSError):  # while it is held, or the next holder would lose its lock
                lock.unlink()


def _manifest(name: str, recordings: Sequence[Recording]) -> Derived:
    rows = [Recording._fields, *recordings]
    text = "".join(",".join(map(str, row)) + "\n" for row in rows).encode()
    return Derived(
        MANIFEST,
        lambda _, file: file.write_bytes(text),
        lambda file: file.read_bytes() == text,
        f"{name}'s manifest",
    )


def _lacks(path: Path, is_good: Callable[[Path], bool], expected: str) -> bool:
    if path.exists() and not is_good(path):
        raise InputError(f"{path}: this is not {expected}; move it away, or choose another folder")
    return not path.exists()
