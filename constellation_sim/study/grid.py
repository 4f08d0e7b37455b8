"""Spread a scenario's `study` block into points, and refuse it unless every point is valid."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from constellation_sim.results.study_folder import CASE, label
from constellation_sim.scenario.mistakes import MAX_MISTAKES, OVERRIDE, ScenarioError, dotted
from constellation_sim.scenario.model import Scenario
from constellation_sim.scenario.study import StudySettings
from learning.inputs.errors import InputError, SettingError
from learning.inputs.names import quoted, suggestion


@dataclass(frozen=True)
class Point:
    """One case with one value of each key in `vary` and `tune`. It is run under every seed."""

    values: dict[str, Any]
    """The case's label, then each key's value."""
    scenario: Scenario


def study_block(scenario: Scenario) -> StudySettings:
    if scenario.study is None:
        raise SettingError(
            "study", "missing; add it, as in `study: {seeds: 3, vary: {method: [afdl, fedavg]}}`"
        )
    return scenario.study


def points(scenario: Scenario) -> list[Point]:
    """Every point, in the order of the file. One `InputError` lists the mistakes of them all."""
    study = study_block(scenario)
    _check_keys(study)
    grid = {**study.vary, **study.tune}
    found: list[Point] = []
    mistakes: dict[str, None] = {}
    for case, *values in product(study.cases or [None], *grid.values()):
        chosen = dict(zip(grid, values, strict=True))
        try:
            changed = scenario.with_changes({**study.cases.get(case, {}), **chosen})
            changed.check_runnable()
            found.append(Point({CASE: case, **chosen} if study.cases else chosen, changed))
        except InputError as error:
            mistakes |= dict.fromkeys(located(scenario, case, error))
            if len(mistakes) >= MAX_MISTAKES:
                break
    if mistakes:
        raise InputError("\n".join(mistakes))
    for point in found if study.tune else ():
        if point.scenario.data and not point.scenario.data.validation_fraction:
            raise SettingError(
                "study.tune", "chooses by validation rows; give data.validation_fraction above 0"
            )
    return found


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
        owner, name = next(owners, ("study", None))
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
    for block, changes in cases.items():
        for key in sorted(_dotted(changes) & {*study.vary, *study.tune}):
            raise SettingError(
                f"{block}.{key}", "`vary` or `tune` would replace this; set it in one place"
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
    axes = [CASE] * bool(study.cases) + list(study.vary)
    values = {
        axis: list(dict.fromkeys(label(point.values[axis]) for point in found))
        for axis in sorted(axes, key=lambda axis: axis != "method")
    }
    values = values or {"method": [str(found[0].scenario.method)]}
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
