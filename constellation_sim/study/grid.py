"""Spread a scenario's `study` block into points, and refuse it unless every point is valid."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from constellation_sim.results.labels import CASE, label
from constellation_sim.scenario.mistakes import MAX_MISTAKES, OVERRIDE, ScenarioError, dotted
from constellation_sim.scenario.model import Scenario
from constellation_sim.scenario.study import StudySettings
from constellation_sim.study.search import SearchRange
from learning.inputs.errors import InputError, SettingError
from learning.inputs.names import quoted, suggestion
from learning.methods.registry import load_method


@dataclass(frozen=True)
class Point:
    """One case with one value of each key in `vary`, `tune` and `find`, for every seed."""

    values: dict[str, Any]
    """The case's label, then each key's value."""
    scenario: Scenario

    def value(self, key: str) -> Any:
        """Also of `method`, where the study does not vary it."""
        return self.scenario.method_name if key == "method" else self.values[key]


def study_block(scenario: Scenario) -> StudySettings:
    if scenario.study is None:
        raise SettingError(
            "study", "missing; add it, as in `study: {seeds: 3, vary: {method: [afdl, fedavg]}}`"
        )
    return scenario.study


def axes(study: StudySettings) -> list[str]:
    """The keys whose values tell settings apart, without the one that `find` searches."""
    return [CASE] * bool(study.cases) + list(study.vary) or ["method"]


def points(scenario: Scenario) -> list[Point]:
    """Every point, in the order of the file, and with `find` at each value of its scan.

    One `InputError` lists the mistakes of them all.
    """
    study = study_block(scenario)
    _check_keys(study)
    choices = _combinations(study)
    if study.find:
        values = search_range(scenario).first_values()
        choices = (chosen | {study.find.key: value} for chosen in choices for value in values)
    found = points_at(scenario, choices)
    for point in found if study.tune else ():
        if point.scenario.data and not point.scenario.data.validation_fraction:
            raise SettingError(
                "study.tune", "chooses by validation rows; give data.validation_fraction above 0"
            )
    return found


def _combinations(study: StudySettings) -> Iterator[dict[str, Any]]:
    grid = ({CASE: tuple(study.cases)} if study.cases else {}) | study.vary | study.tune
    return (dict(zip(grid, values, strict=True)) for values in product(*grid.values()))


def points_at(scenario: Scenario, choices: Iterable[dict[str, Any]]) -> list[Point]:
    """A point for each choice of a case and of the keys' values."""
    found: list[Point] = []
    mistakes: dict[str, None] = {}
    for values in choices:
        try:
            found.append(Point(values, _changed(scenario, values)))
        except InputError as error:
            mistakes |= dict.fromkeys(located(scenario, values.get(CASE), error))
            if len(mistakes) >= MAX_MISTAKES:
                break
    if mistakes:
        raise InputError("\n".join(mistakes))
    return found


def _changed(scenario: Scenario, values: Mapping[str, Any]) -> Scenario:
    cases, changes = study_block(scenario).cases, dict(values)
    changed = scenario.with_changes((cases[changes.pop(CASE)] if cases else {}) | changes)
    changed.check_runnable()
    return changed


def search_range(scenario: Scenario) -> SearchRange:
    """The ends are checked. A key takes only whole numbers if some point refuses a half."""
    study = study_block(scenario)
    assert study.find
    key, (low, high) = study.find.key, study.find.between
    ends = [int(end) if end.is_integer() else end for end in (low, high)]
    points_at(scenario, (chosen | {key: end} for chosen in _combinations(study) for end in ends))
    try:
        for chosen in _combinations(study):
            halved = _changed(scenario, chosen | {key: min(low + 0.5, high)})
            if halved.method_file:  # only its code knows its options
                load_method(str(halved.method), halved.method_block, halved.training)
    except InputError:
        return SearchRange(ends[0], ends[1], True, study.find.scan, study.find.tolerance)
    return SearchRange(low, high, False, study.find.scan, study.find.tolerance)


def located(scenario: Scenario, case: str | None, error: InputError) -> Iterator[str]:
    """The error's lines, those about a changed key with the study's line that changed it."""
    study = study_block(scenario)
    blocks = {f"study.cases.{case}": study.cases[case]} if case is not None else {}
    blocks |= {"study.vary": study.vary, "study.tune": study.tune}
    if not isinstance(error, ScenarioError):
        yield from str(error).splitlines()
        return
    for mistake in error.args[:MAX_MISTAKES]:
        if mistake.place != OVERRIDE:
            yield str(ScenarioError(mistake))
            continue
        key, problem = dotted(mistake.key), mistake.problem
        owners = (
            (f"{block}.{name}", name)
            for block, names in blocks.items()
            for name in names
            if _overlap(name, key)
        )
        searched = study.find and _overlap(study.find.key, key)
        owner, name = next(owners, ("study.find" if searched else "study", None))
        try:
            with scenario.explain():
                raise SettingError(owner, problem if name == key else f"{key}: {problem}")
        except InputError as placed:
            yield str(placed)


def _overlap(one: str, other: str) -> bool:
    return f"{one}.".startswith(f"{other}.") or f"{other}.".startswith(f"{one}.")


def _check_keys(study: StudySettings) -> None:
    grids = {"study.vary": study.vary, "study.tune": study.tune}
    cases = {f"study.cases.{case}": changes for case, changes in study.cases.items()}
    for block, changes in (grids | cases).items():
        for key in changes:
            if key.partition(".")[0] in ("seed", "study"):
                raise SettingError(
                    f"{block}.{key}", "cannot differ between points; list seeds in study.seeds"
                )
    searched = [study.find.key] if study.find else []
    if any(key.partition(".")[0] in ("seed", "study") for key in searched):
        raise SettingError("study.find", f"cannot search `{searched[0]}`; name another key")
    for block, changes in cases.items():
        for key in sorted(_dotted(changes) & {*study.vary, *study.tune, *searched}):
            raise SettingError(
                f"{block}.{key}", "`vary`, `tune` or `find` would replace this; set it in one place"
            )
    for block, grid in grids.items():
        for key, values in grid.items():
            if len({label(value) for value in values}) < len(values):
                raise SettingError(f"{block}.{key}", "lists a value twice; keep one")
    if any(not case.strip() for case in study.cases):
        raise SettingError("study.cases", "a case has no label; give it one")


def _dotted(changes: Mapping[str, Any]) -> set[str]:
    inner = ((key, _dotted(value)) for key, value in changes.items() if isinstance(value, dict))
    return {*changes, *(f"{key}.{name}" for key, names in inner for name in names)}


def comparison(study: StudySettings, found: Sequence[Point]) -> tuple[str, str]:
    """The column of runs.csv whose values are compared, and the baseline among them."""
    values = {
        axis: list(dict.fromkeys(label(point.value(axis)) for point in found))
        for axis in sorted(axes(study), key=lambda axis: axis != "method")
    }
    if study.baseline is None:
        axis = next((axis for axis in values if len(values[axis]) > 1), next(iter(values)))
        return axis, values[axis][0]
    for axis, labels in values.items():
        if study.baseline in labels:
            return axis, study.baseline
    cases = {p.values.get(CASE) for p in found if p.scenario.method == study.baseline} - {None}
    if len(cases) == 1:
        return CASE, str(cases.pop())
    known = [name for labels in values.values() for name in labels]
    problem = "is the method of several cases" if cases else "is none of the things compared"
    raise SettingError(
        "study.baseline", f"{quoted(study.baseline)} {problem}; {suggestion(study.baseline, known)}"
    )
