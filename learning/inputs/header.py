"""Find the header among the first rows of a table: titles stand above it, and units below."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile
from pathlib import Path

from learning.inputs.errors import InputError
from learning.inputs.names import listed

SAMPLE_LINES = 60
MAX_COLUMNS = 20_000

NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
NOT_A_NUMBER = r"(?i)^(n/?a|#n/a|#div/0!|nan|null|none|-+|\?|[-+]?inf(inity)?)$"
DATE = re.compile(r"\d+[-./]\d+[-./]\d+([T ]\d.*)?")
QUANTITY = re.compile(r"\W{0,2}(?!1/\D)\d")
"""The start of a number or a date, and not of a unit such as 1/s."""

Row = tuple[int, list[str]]
"""The line on which a row ends, and its cells."""


@dataclass(frozen=True)
class Dialect:
    """What is known of how a table was saved. What is None is judged from the file."""

    separator: str | None = None
    decimal: str | None = None
    header_row: int | None = None
    header_optional: bool = False
    """A first row of numbers is data, and the columns are unnamed."""
    has_channels: bool = False
    """The user chooses the columns: numbers may name them, and units may stand below the names."""

    @property
    def sample_lines(self) -> int:
        return SAMPLE_LINES + (self.header_row or 0)


@dataclass(frozen=True)
class Header:
    names: list[str]
    """A column without a name has an empty one."""
    line: int
    lines_above: int
    """Lines above the first row of values."""
    values: list[list[str]]
    """The first rows of values."""


def find_header(rows: list[Row], dialect: Dialect, path: Path) -> Header:
    """The header among the first rows that are not empty."""
    if not rows:
        raise InputError(f"{path}: the file holds no table; it needs a header and rows")
    lines = [line for line, _ in rows]
    if dialect.header_row and dialect.header_row not in lines:
        raise InputError(
            f"{path}:{dialect.header_row}: this line is empty; set data.header_row to the line "
            "of the column names, counting from 1"
        )
    place = lines.index(dialect.header_row) if dialect.header_row else _header_place(rows)
    line, names = rows[place]
    if len(names) > MAX_COLUMNS:
        raise InputError(f"{path}:{line}: more than {MAX_COLUMNS:,} columns; keep fewer")
    values = [cells for _, cells in rows[place + 1 :]]
    if not all(map(NUMBER.fullmatch, names)):
        # Files that were joined repeat the header, and only the first says what stands below it.
        values = list(takewhile(lambda cells: cells[1:] != names[1:] or len(names) < 2, values))
    if dialect.header_optional and all(map(NUMBER.fullmatch, names)):
        return Header([""] * len(names), line - 1, line - 1, [names, *values])
    if not dialect.has_channels or not (dialect.header_row or _numbers_ascend(names)):
        refuse_values_as_names(names, f"{path}:{line}")
    if dialect.has_channels and values and _are_units(values[0], values[1:]):
        return Header(names, line, lines[place + 1], values[1:])
    return Header(names, line, line, values)


def refuse_values_as_names(names: Sequence[str], where: str) -> None:
    """Refuse a header in which half of the names are numbers or dates."""
    values = [name for name in names if NUMBER.fullmatch(name) or DATE.fullmatch(name)]
    if len(values) >= max(2, sum(map(bool, names)) / 2):
        raise InputError(
            f"{where}: the table has no header, since its first row holds the values "
            f"{listed(values[:3])}; add a row of column names above it"
        )


def _numbers_ascend(names: Sequence[str]) -> bool:
    """Whether the numbers could name channels, as the bins of a spectrum do."""
    numbers = [float(name.replace(",", ".")) for name in names if NUMBER.fullmatch(name)]
    return all(a < b for a, b in pairwise(numbers)) or all(n.is_integer() for n in numbers)


def _header_place(rows: list[Row]) -> int:
    """The first row that is no title. A title is a comment, or leaves most columns empty."""
    filled = [sum(map(bool, cells)) for _, cells in rows]
    usual = Counter(reversed(filled)).most_common(1)[0][0]
    for place, (_, cells) in enumerate(rows[:-1]):
        below = rows[place + 1][1]
        names_below = not any(NUMBER.fullmatch(cell) for cell in below)
        names_an_index = filled[place] == usual - 1 and not cells[0]
        is_title = (
            (cells[0].startswith("#") and (names_below or len(cells) != len(below)))
            or (2 * filled[place] <= usual and not names_an_index)
            or (names_below and filled[place] < filled[place + 1] and not names_an_index)
        )
        if not is_title:
            return place
    return 0


def _are_units(cells: list[str], below: list[list[str]]) -> bool:
    """Whether a row has only dashes, or words above numbers and nothing like a value."""
    above_numbers = not "".join(cells).strip("-")
    for place, cell in enumerate(cells):
        if not cell or re.match(NOT_A_NUMBER, cell):
            continue
        column = [row[place] for row in below if place < len(row)]
        if QUANTITY.match(cell) or cell in column:
            return False
        above_numbers |= any(map(NUMBER.fullmatch, column))
    return above_numbers
