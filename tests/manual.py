"""The code blocks of the manual's pages."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
_BLOCK = re.compile(r"(?ms)^(?:Save this as `(\S+)`:\n\n)?```(\w*)\n(.*?)^```$")


class Block(NamedTuple):
    file: str
    """The file that a reader is to save it as, if any."""
    language: str
    text: str


def pages():
    return sorted([*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")])


def blocks(page):
    return [Block(*found) for found in _BLOCK.findall((ROOT / page).read_text("utf-8"))]


def commands(text):
    """The lines of a shell block, each whole and without its prompt."""
    return [line.removeprefix("$ ") for line in text.replace("\\\n", "").splitlines() if line]


def save_files(page, folder):
    for block in blocks(page):
        if block.file:
            (folder / block.file).write_text(block.text, "utf-8")
