"""Tidy the lines that Arrow cannot parse: aligned columns, and a header that recurs."""

import mmap
import re
from collections.abc import Set
from pathlib import Path

import pyarrow as pa

from learning.inputs.header import NUMBER, Header

BLOCK_BYTES = 4 * 2**20


def opened(path: Path, is_aligned: bool, repeated: Set[str]) -> pa.NativeFile:
    """The file as Arrow can parse it. Every line keeps its number."""
    if not (is_aligned or repeated):
        return pa.OSFile(str(path))
    tidied = pa.BufferOutputStream()
    with path.open(encoding="utf-8-sig", newline="") as file:
        while lines := file.readlines(BLOCK_BYTES):
            kept = ("\r\n" if _bare(line) in repeated else line for line in lines)
            tidied.write("".join(map(single_spaced, kept) if is_aligned else kept).encode())
    return pa.BufferReader(tidied.getvalue())


def _bare(line: str) -> str:
    return line.strip("\ufeff \r\n")


def single_spaced(line: str) -> str:
    return " ".join(re.findall(r'(?:"[^"]*"|\S)+', line)) + "\n"


def repeated_lines(path: Path, above: list[str], header: Header) -> frozenset[str]:
    """The lines `above` the values, if the header among them recurs further down."""
    if all(NUMBER.fullmatch(name) for name in header.names if name):
        return frozenset()
    names = _bare(above[header.line - 1]).encode()
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
        recurs = text.find(names, text.find(names) + 1) >= 0
    return frozenset(map(_bare, above) if recurs else ())
