"""A mistake in a scenario: at which key it is, where that key was written, and what to do."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from learning.inputs.errors import InputError

MAX_MISTAKES = 50

Key = tuple[str | int, ...]
"""The way to a value: names in mappings, positions in lists."""


class Place(NamedTuple):
    """A file and a line in it, or only the words for where a value came from."""

    file: Path | str
    line: int = 0

    def __str__(self) -> str:
        name = short_path(self.file) if isinstance(self.file, Path) else self.file
        return f"{name}:{self.line}" if self.line else name


OVERRIDE = Place("override")
"""Of a key that came from `with_changes`."""


class Mistake(NamedTuple):
    key: Key
    problem: str
    """The cause, then the remedy."""
    place: Place | None = None
    """Given where the key alone does not tell it, as for a key that is repeated or removed."""


def short_path(path: Path) -> str:
    """The path from the working directory, unless the full one is shorter."""
    return min(os.path.relpath(path), str(path), key=len)


def dotted(key: Key) -> str:
    return ".".join(map(str, key))


def place_of(key: Key, places: Mapping[Key, Place]) -> Place:
    """Where the key was last written, or else the nearest block around it."""
    while key and key not in places:
        key = key[:-1]
    return places.get(key, Place("scenario"))


class ScenarioError(InputError):
    """Its arguments are the mistakes, each with its place. Its text has a line for each."""

    def __str__(self) -> str:
        parts = ((str(each.place), dotted(each.key), each.problem) for each in self.args)
        lines = [": ".join(filter(None, line)) for line in parts]
        if len(lines) >= MAX_MISTAKES:
            lines[MAX_MISTAKES:] = ["There may be more; mend these first."]
        return "\n".join(lines)


def refusal(mistakes: Iterable[Mistake], places: Mapping[Key, Place]) -> ScenarioError:
    """One error for all the mistakes, in the order of files and lines."""
    found = [(each.place or place_of(each.key, places), each) for each in mistakes]
    found.sort(key=lambda pair: (str(pair[0].file), pair[0].line))
    return ScenarioError(*dict.fromkeys(each._replace(place=place) for place, each in found))
