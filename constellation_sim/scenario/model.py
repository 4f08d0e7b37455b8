"""The scenario: every part's settings in one validated, frozen record."""

import io
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import PrivateAttr, TypeAdapter, ValidationError
from ruamel.yaml import YAML

from constellation_sim.scenario import rules
from constellation_sim.scenario.error_text import validated
from constellation_sim.scenario.merge import Draft, Overrides, split_key
from constellation_sim.scenario.mistakes import MAX_MISTAKES, Key, Mistake, Place, refusal
from constellation_sim.scenario.settings import ScenarioSettings
from learning.inputs.errors import SettingError
from learning.inputs.settings import Located, resolved
from learning.units import HOUR_S

_PATH_KEYS = ("file", "labels", "initial_weights", "cache")


class Scenario(ScenarioSettings):
    """A constellation, its links and data, and the method that runs on them."""

    _draft: Draft = PrivateAttr(default_factory=Draft)

    @property
    def name(self) -> str:
        """The stem of the file that the scenario came from."""
        return self._draft.name

    @property
    def horizon_s(self) -> float:
        """`duration_h` in seconds, or infinity if there is none."""
        return math.inf if self.duration_h is None else self.duration_h * HOUR_S

    @property
    def method_name(self) -> str:
        """What a run's results call its method: `guard` if the data have no labels."""
        return str(self.method) if self.labelled else "guard"

    def with_changes(self, changes: Overrides) -> "Scenario":
        """A validated copy with dotted keys changed, by the same merging as `--set`.

        Parameters
        ----------
        changes
            Such as {"training.rounds": 5} or ["training.rounds=5"]. None removes a key.

        Returns
        -------
        Scenario
        """
        return from_draft(self._source().changed(changes))

    def check_runnable(self, clients: int | None = None) -> None:
        """Raise an `InputError` for what only training minds, such as a missing `data`.

        Parameters
        ----------
        clients
            How many there are, once the element files are read.
        """
        mistakes = [*rules.missing_for_training(self), *rules.in_training(self, set(), clients)]
        if mistakes:
            raise refusal(mistakes, self._source().places)

    @property
    def method_file(self) -> str | None:
        """The chosen method's file as it was written, if the method is the user's own."""
        return self.method_block.get("file")

    @contextmanager
    def explain(self) -> Iterator[None]:
        """Return a context in which a `SettingError` gets the file and line of its key."""
        try:
            yield
        except SettingError as error:
            mistake = Mistake(split_key(error.key, self._draft.tree), error.problem)
            raise refusal([mistake], self._draft.places) from error

    def to_yaml(self) -> str:
        """Return one file, with defaults and absolute paths written out, that repeats the run."""
        values = _plain(self.model_dump(exclude_none=True), ())
        order = dict.fromkeys(["start", "duration_h", "seed", "platforms", "groups", *values])
        writer, text = YAML(typ="safe", pure=True), io.StringIO()
        writer.representer.sort_base_mapping_type_on_output = False
        writer.allow_unicode, writer.width = False, 4096
        writer.dump({key: values[key] for key in order if key in values}, text)
        return text.getvalue()

    def _source(self) -> Draft:
        """The draft behind the scenario, or one made for a scenario that was built in Python."""
        if self._draft.tree:
            return self._draft
        tree = _plain(self.model_dump(exclude_unset=True, exclude_none=True), ())
        return Draft(tree=tree, places={(): Place("scenario")})


def from_draft(draft: Draft, *, thorough: bool = False) -> Scenario:
    """Validate, and report every mistake at once. `thorough` adds what training minds."""
    scenario, mistakes = validated(Scenario, draft.tree)
    broken = {str(mistake.key[0]) for mistake in mistakes if mistake.key}
    broken |= {"groups"} - draft.tree.keys()
    sound = scenario or _sound_blocks(draft.tree, broken)
    mistakes += draft.mistakes
    mistakes += islice(rules.in_any_scenario(sound, draft, broken), MAX_MISTAKES)
    if thorough and draft.tree.keys() & {"data", "method"}:
        mistakes += rules.in_training(sound, broken)
    if mistakes or scenario is None:
        raise refusal(mistakes, draft.places)
    scenario._draft = draft
    return scenario


def _sound_blocks(tree: dict[str, Any], broken: set[str]) -> Scenario:
    """A scenario of the blocks that are valid, so that the rules can still judge those."""
    blocks = {}
    for name in tree.keys() & Scenario.model_fields.keys() - broken:
        try:
            annotation = Scenario.model_fields[name].rebuild_annotation()
            blocks[name] = TypeAdapter(annotation).validate_python(tree[name])
        except ValidationError:
            broken.add(name)
    return Scenario.model_construct(**blocks)


def _plain(value: Any, key: Key) -> Any:
    """Values that YAML can write, with every path absolute."""
    if isinstance(value, dict):
        return {str(name): _plain(item, (*key, name)) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, key) for item in value]
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, Located) and _is_path(value, str(key[-1])):
        value = resolved(value)
    return str(value) if isinstance(value, Path | Located) else value


def _is_path(text: Located, key: str) -> bool:
    """For text under `study` or `methods`, which has no type yet.

    Only a user's own code knows the types of its options, so there a file's name must speak.
    """
    names_a_file = "." in text and os.path.isfile(text.folder / text)  # noqa: PTH113 (never raises)
    return names_a_file or key.rpartition(".")[2] in _PATH_KEYS
