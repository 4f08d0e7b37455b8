"""A scenario before validation: its files merged along `extends`, with overrides on top."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel

from constellation_sim.scenario.document import Document, parse_document, read_document
from constellation_sim.scenario.mistakes import OVERRIDE, Key, Mistake, Place, dotted
from constellation_sim.scenario.shipped import find_scenario, paths_start_in
from learning.inputs.errors import InputError
from learning.inputs.settings import Located

MAX_EXTENDS = 20

Overrides = Mapping[str, object] | Sequence[str]
"""Dotted keys with their values, or texts of the form KEY=VALUE."""

_NAME_DEPTHS: dict[Key, int] = {
    ("study", "vary"): 2,
    ("study", "tune"): 2,
    ("study", "labels"): 2,
    ("study", "cases"): 3,
}
"""The blocks whose keys are themselves dotted keys, and how deep those stand."""


class Removal(NamedTuple):
    """A key that was set to null."""

    key: Key
    place: Place
    blank: bool
    existed: bool


@dataclass
class Draft:
    """Merging replaces the blocks that it changes, so drafts can share the others."""

    name: str = "scenario"
    tree: dict[str, Any] = field(default_factory=dict)
    places: dict[Key, Place] = field(default_factory=dict)
    removals: list[Removal] = field(default_factory=list)
    mistakes: list[Mistake] = field(default_factory=list)

    def changed(self, overrides: Overrides) -> "Draft":
        draft = Draft(self.name, self.tree, {**self.places}, [*self.removals], [*self.mistakes])
        if isinstance(overrides, Mapping):
            for text, value in overrides.items():
                draft.set(text, Document(_as_written(value), {(): OVERRIDE}))
        else:
            for assignment in [overrides] if isinstance(overrides, str) else overrides:
                draft.set(*_parse_assignment(assignment))
        return draft

    def add(self, document: Document) -> None:
        self.places[()] = document.places[()]
        self.tree = self._merged(self.tree, document.value, (), document)
        self.mistakes += document.mistakes

    def set(self, text: str, document: Document) -> None:
        """Merge one value in at a dotted key."""
        key, place = split_key(text, self.tree), document.places[()]
        self.mistakes += [each._replace(key=key + each.key) for each in document.mistakes]
        moved = Document(document.value, {(): place})
        try:
            self.tree = self._set(self.tree, key, 0, moved)
        except IndexError as error:
            self.mistakes.append(Mistake(key, str(error), place))

    def _set(self, old: Any, key: Key, depth: int, document: Document) -> Any:
        name, here = key[depth], key[: depth + 1]
        if isinstance(old, list):
            if not isinstance(name, int) or name >= len(old):
                raise IndexError(
                    f"{dotted(here[:-1])} is a list; name an item from 0 to {len(old) - 1}"
                )
            if here != key:
                items = [self._set(old[name], key, depth + 1, document)]
            elif document.value is None:
                items = []
            else:
                items = [self._merged(old[name], document.value, key, document)]
            if here == key:
                self.places[key] = document.places[()]
            return [*old[:name], *items, *old[name + 1 :]]
        block = old if isinstance(old, dict) else {}
        if here == key or (document.value is None and name not in block):
            return self._merged(block, {name: document.value}, here[:-1], document)
        if not isinstance(block.get(name), dict | list):
            self.places[here] = document.places[()]
        return block | {name: self._set(block.get(name), key, depth + 1, document)}

    def _merged(self, old: Any, new: Any, key: Key, document: Document) -> Any:
        """Mappings merge key by key, null removes, and anything else replaces."""
        if not (isinstance(old, dict) and isinstance(new, dict)) and isinstance(old, dict | list):
            self.places = {k: p for k, p in self.places.items() if k[: len(key)] != key or k == key}
        if isinstance(new, list):
            for index in range(len(new)):
                self._place((*key, index), document)
            return [self._merged(None, item, (*key, i), document) for i, item in enumerate(new)]
        if not isinstance(new, dict):
            return new
        block = dict(old) if isinstance(old, dict) else {}
        for name, value in new.items():
            here = (*key, name)
            place = self._place(here, document)
            if value is None and not _is_deferred(here):
                self.removals.append(Removal(here, place, here in document.blanks, name in block))
                block.pop(name, None)
            else:
                block[name] = self._merged(block.get(name), value, here, document)
        return block

    def _place(self, key: Key, document: Document) -> Place:
        place = self.places[key] = document.places.get(key, document.places[()])
        return place


def read_draft(path_or_name: str | Path) -> Draft:
    file = find_scenario(path_or_name, Path.cwd())
    draft = Draft(file.stem)
    for document in reversed(_lineage(file)):
        draft.add(document)
    return draft


def _lineage(file: Path) -> list[Document]:
    """The file's document, then those that it extends."""
    files, documents = [file], []
    while True:
        document = read_document(files[-1], paths_start_in(files[-1]))
        if not isinstance(document.value, dict):
            raise InputError(
                f"{Place(files[-1])}: holds no `key: value` lines, so it is no scenario; "
                "`constellation-sim new` writes one to start from"
            )
        documents.append(document)
        if (parent := document.value.pop("extends", None)) is None:
            return documents
        try:
            files.append(_parent_file(parent, files))
        except InputError as error:
            raise InputError(f"{document.places[('extends',)]}: extends: {error}") from None


def _parent_file(parent: object, files: list[Path]) -> Path:
    if not isinstance(parent, str):
        raise InputError("give one path, or one shipped scenario's name")
    file = find_scenario(parent, files[-1].parent)
    if file in files:
        circle = " -> ".join(each.name for each in [*files[files.index(file) :], file])
        raise InputError(f"the files extend each other in a circle ({circle}); break it")
    if len(files) > MAX_EXTENDS:
        raise InputError(f"more than {MAX_EXTENDS} files extend each other; merge some")
    return file


def split_key(text: str, tree: object) -> Key:
    """Split a dotted key. A name that has dots of its own stays whole if the tree holds it."""
    words = re.sub(r"\[(\d+)\]", r".\1", text.strip()).split(".")
    key: list[str | int] = []
    while words:
        block = tree if isinstance(tree, dict) else {}
        known = (n for n in range(len(words), 1, -1) if ".".join(words[:n]) in block)
        count = next(known, 1)
        if count == 1 and words[0] not in block and _NAME_DEPTHS.get((*key[:2],)) == len(key):
            count = len(words)
        name, words = ".".join(words[:count]), words[count:]
        if isinstance(tree, list) and name.isdecimal() and len(name) < 10:
            key.append(int(name))
            tree = tree[int(name)] if int(name) < len(tree) else None
        else:
            key.append(name)
            tree = block.get(name)
    return tuple(key)


def _is_deferred(key: Key) -> bool:
    """Whether the key is inside one of a study's overrides, where null is kept for its runs."""
    return key[:2] in _NAME_DEPTHS and len(key) > 3


def _parse_assignment(assignment: str) -> tuple[str, Document]:
    text, _, value = assignment.partition("=")
    if not text.strip() or not value.strip():
        raise InputError(
            f"--set {assignment}: write KEY=VALUE, as in training.rounds=5; KEY=null removes a key"
        )
    return text, parse_document(value, "command line", Path.cwd())


def _as_written(value: Any) -> Any:
    """A Python value in the form that a file gives: dicts, lists, and text with its folder."""
    if isinstance(value, BaseModel):
        value = value.model_dump(exclude_unset=True)
    elif hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(name): _as_written(item) for name, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_as_written(item) for item in value]
    if isinstance(value, str | Path) and not isinstance(value, Located):
        return Located.at(str(value), Path.cwd())
    return value
