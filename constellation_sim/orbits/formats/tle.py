"""Read two- and three-line element sets, and tell them from the text around them."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from sgp4.alpha5 import from_alpha5
from sgp4.io import compute_checksum

from constellation_sim.orbits.elements import (
    AGAIN,
    SGP4_EPHEMERIS_TYPES,
    BadSet,
    Catalogue,
    Elements,
    ElementSet,
    Entry,
)
from learning.inputs.errors import InputError
from learning.inputs.names import printable, quoted

LINE_LENGTH = 69
FIRST_YEAR = 57
"""Two-digit years run from 1957 to 2056."""
FIRST_LINE = r"1 [A-Z\d ]{4}\d[A-Z ] .{8} [ \d]{5}\.\d{4}"
"""How a line 1 begins, up to its epoch."""

_NUMBER = r"(?P<number>[A-HJ-NP-Z]\d{4}| *\d+)(?<=^.{7})"


def _decimal(name: str, last_column: int) -> str:
    """A number that ends in this column, with its point anywhere."""
    return rf"(?P<{name}> *\+?(?:\d+\.\d*|\.\d+) *)(?<=^.{{{last_column}}})"


# sgp4's own readers would not do: one takes letters for numbers, and the other refuses a point
# that is out of its usual column.
_LAYOUTS = {
    "1": re.compile(
        rf"1 {_NUMBER}[A-Z ] .{{8}} (?P<year>[ \d]\d){_decimal('day', 32)} [ +\-.\d]{{19}} "
        r"(?P<sign>[ +\-0]?)(?P<drag>[ \d]{5})(?P<power>[ +\-0][ \d]|-\d\d)(?<=^.{61}) "
        r"(?P<theory>[ \d]) [ \d]{4}\d?",
        re.ASCII,
    ),
    "2": re.compile(
        rf"2 {_NUMBER} {_decimal('inclination', 16)} {_decimal('raan', 25)} "
        rf"(?P<eccentricity>[ \d]{{7}}) {_decimal('perigee', 42)} {_decimal('anomaly', 51)} "
        rf"{_decimal('motion', 63)}[ \d]{{5}}\d?",
        re.ASCII,
    ),
}
# Looser than the layouts, so that a damaged line is not mistaken for a name such as "1 KUNS".
_DATA_LINE = re.compile(
    r"[12] +[A-Z]?\d+[A-Z]?(?: .*\d\.\d.*)?|[12] [A-Z\d]\d{4}\b.*|1 \d{5}U.*|[12] .*\d\.\d{8}.*",
    re.ASCII,
)


class _Line(NamedTuple):
    number: int
    text: str


class _Block(NamedTuple):
    """The one or two data lines of a set, and the line of text before them."""

    title: _Line | None
    data: list[_Line]


def parse_tle(text: str, path: Path) -> Catalogue:
    stripped = (_Line(number, line.strip()) for number, line in enumerate(text.split("\n"), 1))
    lines = [line for line in stripped if line.text and not line.text.startswith("#")]
    blocks = list(_blocks(lines, path))
    # Above a blank line and a list of unnamed sets, the text is a heading and not a name.
    if len(blocks) > 1 and not any(block.title for block in blocks[1:]):
        title, data = blocks[0]
        if title and title.number + 1 < data[0].number:
            blocks[0] = _Block(None, data)
    used = {line for title, data in blocks for line in (title, *data)}
    passed_over = dict(line for line in lines if line not in used)
    return Catalogue([_entry(block, path) for block in blocks], passed_over)


def _blocks(lines: list[_Line], path: Path) -> Iterator[_Block]:
    title, at = None, 0
    while at < len(lines):
        line = lines[at]
        if _DATA_LINE.fullmatch(line.text):
            following = lines[at + 1].text if at + 1 < len(lines) else ""
            is_pair = line.text[0] == "1" and following[:2] == "2 "
            yield _Block(title, lines[at : at + 1 + is_pair])
            title, at = None, at + 1 + is_pair
        elif re.search(FIRST_LINE, line.text):
            raise InputError(
                f"{path}:{line.number}: a two-line element set is wrapped in other text; keep only "
                "its name, line 1 and line 2, each on a line of its own, or download it as TLE"
            )
        else:
            title, at = line, at + 1


def _entry(block: _Block, path: Path) -> Entry:
    written = re.match(f". {_NUMBER}", block.data[0].text, re.ASCII)
    number = from_alpha5(written["number"].strip()) if written else None
    name = printable(block.title.text.removeprefix("0 ")).strip() if block.title else ""
    name = name or str("UNKNOWN" if number is None else number)
    where = f"{path}:{block.data[0].number}"
    try:
        first = _fields("1", block.data[0].text, where)
        if len(block.data) == 1:
            raise InputError(f"{where}: expected line 2 of the element set after this; {AGAIN}")
        second_where = f"{path}:{block.data[1].number}"
        second = _fields("2", block.data[1].text, second_where)
        if (other := from_alpha5(second["number"].strip())) != number:
            raise InputError(
                f"{second_where}: line 2 is of object {other}, but line 1 of {number}; lines are "
                f"missing or out of order, so {AGAIN}"
            )
        return ElementSet(name, number, _elements(first, second, where), where)
    except InputError as error:
        return BadSet(name, number, str(error))


def _fields(kind: str, line: str, where: str) -> re.Match[str]:
    if not line.startswith(f"{kind} "):
        raise InputError(
            f"{where}: expected line {kind} of an element set, found {quoted(line)}; {AGAIN}"
        )
    if line[LINE_LENGTH:].startswith(" "):  # Some programs add remarks of their own.
        line = line[:LINE_LENGTH].rstrip()
    # Without its checksum a line is one character shorter, and still holds every element.
    if len(line) not in (LINE_LENGTH - 1, LINE_LENGTH):
        raise InputError(
            f"{where}: the line has {len(line)} characters, not {LINE_LENGTH}; it was cut or its "
            f"spaces were changed, so {AGAIN} as plain text"
        )
    fields = _LAYOUTS[kind].fullmatch(line)
    if fields is None or not line.isascii():
        raise InputError(f"{where}: a field is not a number or has left its columns; {AGAIN}")
    if len(line) == LINE_LENGTH and int(line[-1]) != (checksum := compute_checksum(line)):
        raise InputError(
            f"{where}: the checksum is {line[-1]}, but the line adds up to {checksum}; download "
            f"the elements again or, if you edited the line, end it with {checksum}"
        )
    return fields


def _elements(first: re.Match[str], second: re.Match[str], where: str) -> Elements:
    if (theory := first["theory"]) not in (" ", *SGP4_EPHEMERIS_TYPES):
        raise InputError(
            f"{where}: the ephemeris type is {theory}{' (SGP4-XP)' * (theory == '4')}, not 0; "
            "use elements made for SGP4"
        )
    year, day = int(first["year"]), float(first["day"])
    if not 0 <= day < 368:
        raise InputError(f"{where}: the epoch falls on day {day:.0f} of its year; {AGAIN}")
    new_year = datetime(year + (1900 if year >= FIRST_YEAR else 2000), 1, 1, tzinfo=UTC)
    drag, power, eccentricity = (
        digits.replace(" ", "0")
        for digits in (first["drag"], first["power"], second["eccentricity"])
    )
    return Elements(
        epoch=new_year + timedelta(days=day - 1),
        mean_motion_rev_per_day=float(second["motion"]),
        eccentricity=float(f".{eccentricity}"),
        inclination_deg=float(second["inclination"]),
        raan_deg=float(second["raan"]),
        argument_of_perigee_deg=float(second["perigee"]),
        mean_anomaly_deg=float(second["anomaly"]),
        bstar=float(f"{first['sign']}.{drag}e{power}"),
    )
