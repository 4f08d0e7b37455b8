"""Find the data files that a scenario names, and say how to get those that are missing."""

import glob
from collections.abc import Mapping, Sequence
from pathlib import Path

from learning.inputs.errors import SettingError
from learning.inputs.names import listed

FETCHABLE = ("cwru", "cwru-12k", "uestc", "opssat", "esa", "mnist")
NOTED_FILES = 3
HIDDEN = (".", "~$")
"""Excel keeps a lock file, ~$name.xlsx, beside each open workbook."""


def remedy_for_missing(path: Path) -> str:
    for folder in path.parents:
        if folder.name in FETCHABLE:
            return (
                f"download it with `constellation-sim fetch {folder.name}`, which writes to "
                f"data/{folder.name}/ under the working directory"
            )
    return "check the path, which is relative to the file that names it"


def require(path: Path, key: str) -> Path:
    """The path that the setting `key` names, if it exists."""
    if not path.exists():
        raise SettingError(key, f"{path} does not exist; {remedy_for_missing(path)}")
    return path


def file_notes(notes: Mapping[Path, Sequence[str]]) -> list[str]:
    """The notes on the first few files that have any, since a fleet's would fill the screen."""
    noted = [path for path, own in notes.items() if own]
    shown = [note for path in noted[:NOTED_FILES] for note in notes[path]]
    rest = [path.name for path in noted[NOTED_FILES:]]
    return [*shown, f"Such notes also apply to {listed(rest)}."] if rest else shown


def is_pattern(path: Path) -> bool:
    return not path.exists() and glob.has_magic(str(path))


def matching_files(pattern: Path, log: Path | None) -> list[Path]:
    """The one file of a path, or all files of a glob in the order of their names, but the log."""
    if not is_pattern(pattern):
        return [require(pattern, "data.file")]
    # A folder that exists is meant literally, even with brackets in its name.
    folder = next(parent for parent in pattern.parents if parent.is_dir())
    try:
        found = set(folder.glob(str(pattern.relative_to(folder)))) - {log}
    except ValueError as error:
        raise SettingError("data.file", f"{error}; correct the glob") from error
    files = sorted(path for path in found if path.is_file() and not path.name.startswith(HIDDEN))
    if not files:
        raise SettingError("data.file", f"no file matches {pattern}; {remedy_for_missing(pattern)}")
    return files
