"""Fill the report template: one page, with its figures inside, in which all text stays text."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2


@dataclass(frozen=True)
class Picture:
    png: bytes
    caption: str

    @property
    def address(self) -> str:
        return f"data:image/png;base64,{base64.b64encode(self.png).decode()}"


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    text_columns: int = 1
    """How many of the first columns are words, set left. The rest are numbers, set right."""
    folded_as: str | None = None
    """If given, the table is hidden until this label is clicked."""


@dataclass(frozen=True)
class Link:
    """A sentence that ends with the name of a file beside the page."""

    text: str
    file: str


@dataclass(frozen=True)
class Section:
    title: str
    parts: Sequence[str | Picture | Table | Link]
    """Strings are paragraphs. A section without parts is left out."""


@dataclass(frozen=True)
class Page:
    title: str
    subtitle: str
    answer: str
    headlines: Sequence[tuple[str, str]]
    """A few large figures, each as its value and its label."""
    facts: Sequence[str]
    """What must be quoted with the answer: where the data came from, and what travelled."""
    warnings: Sequence[str]
    sections: Sequence[Section]
    caveats: Sequence[str] = ()
    """Why the answer means little. They come before it."""


def render(page: Page) -> str:
    return filled(Path(__file__).with_name("report.html"), page=page)


def filled(template: Path, **values: object) -> str:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.from_string(template.read_text("utf-8")).render(values)
