"""The scenario: every part's settings in one validated, frozen record."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PrivateAttr, TypeAdapter, ValidationError
from ruamel.yaml import YAML

from constellation_sim.contacts.settings import MAX_HORIZON_H
from constellation_sim.network.settings import NetworkSettings
from constellation_sim.orbits.settings import Group
from constellation_sim.scenario import rules
from constellation_sim.scenario.error_text import validated
from constellation_sim.scenario.merge import Draft, Overrides, split_key
from constellation_sim.scenario.mistakes import MAX_MISTAKES, Key, Mistake, Place, refusal
from constellation_sim.scenario.study import Seed, Study
from learning.data.settings import DataSettings
from learning.inputs.errors import SettingError
from learning.inputs.settings import Located, resolved
from learning.settings import Platform, Training
from learning.units import HOUR_S

FIRST_YEAR, LAST_YEAR = 1957, 2100


def _utc(moment: object) -> datetime:
    """Only ISO 8601 will do: pydantic would read 2027 as seconds since 1970."""
    text = moment.isoformat() if isinstance(moment, date) else str(moment)
    try:
        parsed = datetime.fromisoformat(text.upper().removesuffix("UTC").strip())
    except ValueError:
        raise ValueError(f"`{text:.60}` is no ISO time; write it as 2027-01-31T12:00:00Z") from None
    if not FIRST_YEAR <= parsed.year <= LAST_YEAR:
        raise ValueError(f"the year is {parsed.year}; give one from {FIRST_YEAR} to {LAST_YEAR}")
    return parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)


class Scenario(NetworkSettings):
    """A constellation, its links and data, and the method that runs on them."""

    start: Annotated[datetime, BeforeValidator(_utc)] | None = None
    """ISO time, in UTC unless it names a zone. Without it, the newest epoch among the element
    files, or else a fixed date; never the present."""
    duration_h: float | None = Field(None, gt=0, le=MAX_HORIZON_H)
    """The horizon, at which a run stops if it has not finished. `network: ideal` needs none."""
    seed: Seed = 0
    """Sets the data, the split, the initial weights and every other random draw."""
    platforms: dict[str, Platform] = Field(default_factory=dict)
    """Kinds of satellite, by name."""
    groups: dict[str, Group] = Field(min_length=1)
    """The satellites and ground stations, in named groups."""
    data: DataSettings | None = None
    """The telemetry, and how it is dealt to the clients."""
    method: str | None = None
    """The method to run: a built-in one, or a key of `methods` that names a `file`."""
    methods: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """For each method, its own options, any key of `training`, and the `file` of your own."""
    training: Training = Field(default_factory=lambda: Training.model_validate({}))
    """Rounds, selection, waiting and optimisers, for every method."""
    study: Study | None = None
    """The runs that the `study` command makes. `run` ignores it."""

    _draft: Draft = PrivateAttr(default_factory=Draft)

    @property
    def name(self) -> str:
        """The stem of the file that the scenario came from."""
        return self._draft.name

    @property
    def horizon_s(self) -> float:
        return math.inf if self.duration_h is None else self.duration_h * HOUR_S

    def with_changes(self, changes: Overrides) -> "Scenario":
        """A validated copy with dotted keys changed, by the same merging as `--set`."""
        return from_draft(self._source().changed(changes))

    def check_runnable(self, clients: int | None = None) -> None:
        """Refuse what only training minds. Give `clients` once the element files are read."""
        draft = self._source()
        mistakes = [*rules.missing_for_training(draft.tree)]
        mistakes += rules.in_training(self, set(), clients)
        if mistakes:
            raise refusal(mistakes, draft.places)

    @property
    def method_file(self) -> str | None:
        """The chosen method's file as it was written, if the method is the user's own."""
        return self.methods.get(str(self.method), {}).get("file")

    @contextmanager
    def explain(self) -> Iterator[None]:
        """Give a part's `SettingError` the file and line of its key."""
        try:
            yield
        except SettingError as error:
            mistake = Mistake(split_key(error.key, self._draft.tree), error.problem)
            raise refusal([mistake], self._draft.places) from error

    def to_yaml(self) -> str:
        """One file, with defaults and absolute paths written out, that repeats the run."""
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
    """Values that YAML can write. Paths in free-form blocks are told by their key's name."""
    if isinstance(value, dict):
        return {str(name): _plain(item, (*key, name)) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, key) for item in value]
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, Located) and str(key[-1]).endswith(("file", "labels")):
        value = resolved(value)
    return str(value) if isinstance(value, Path | Located) else value
