"""Write to the terminal. Users' text is never read as markup or as an escape sequence."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TextIO

from constellation_sim.reports.units import first_names

if TYPE_CHECKING:
    from rich.progress import Progress

FAILED = 1
BAD_INPUT = 2
MOST_LISTED = 40

_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
"""Control characters apart from the line feed, and the marks that reverse text."""


class ShowProgress(Protocol):
    def __call__(self, done: float, total: float | None, words: str) -> None: ...


def say(text: str = "") -> None:
    _write(text, sys.stdout)


def complain(text: str) -> None:
    _write(text, sys.stderr)


def say_table(rows: Iterable[Sequence[object]], text_columns: int = 1, indent: int = 2) -> None:
    """Aligned columns: the first hold text, to the left, and the others numbers, to the right."""
    cells = [[_harmless(str(cell)).replace("\n", r"\n") for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (
            cell.ljust(width) if column < text_columns else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        say(" " * indent + "  ".join(padded).rstrip())


def say_where(folder: Path) -> None:
    report = folder / "report.html"
    say(f"Results are in {folder}" + (f"; open {report.name} there." * report.exists()))


def named(names: Sequence[str], everything: bool = False) -> str:
    return first_names(names, len(names) if everything else MOST_LISTED)


@contextmanager
def progress_bar(words: str) -> Iterator[ShowProgress]:
    """A bar on standard error that vanishes at the end. Logs and pipes get none."""
    if not sys.stderr.isatty():
        yield lambda done, total, words: None
        return
    with _bar() as bar:
        task = bar.add_task(_harmless(words), total=None)
        yield lambda done, total, words: bar.update(
            task, completed=done, total=total, description=_harmless(words)
        )


def _bar() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    return Progress(
        BarColumn(bar_width=20),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
        console=Console(stderr=True, markup=False, emoji=False, highlight=False),
        transient=True,
        refresh_per_second=4,
        redirect_stdout=False,
    )


def _harmless(text: str) -> str:
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def _write(text: str, stream: TextIO) -> None:
    encoding = stream.encoding or "utf-8"
    print(_harmless(text).encode(encoding, "backslashreplace").decode(encoding), file=stream)
