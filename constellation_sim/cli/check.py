"""The `check` command."""

from typing import Annotated

from cyclopts import Parameter

from constellation_sim.cli.parameters import (
    Assignments,
    Flag,
    MethodName,
    ScenarioName,
    with_options,
)
from learning.inputs.code import blaming


def check(
    scenario: ScenarioName,
    /,
    *,
    method: MethodName = None,
    assignments: Assignments = (),
    everything: Annotated[Flag, Parameter(name="--all")] = False,
) -> None:
    """Validate a scenario, and say who is reachable and whether the links are enough.

    Parameters
    ----------
    everything
        List every satellite and file, however many there are.
    """
    from constellation_sim.api import check_scenario
    from constellation_sim.cli.check_report import say_check
    from constellation_sim.scenario.load import load_scenario

    loaded = load_scenario(scenario, with_options(assignments, method=method), thorough=True)
    with blaming(loaded.method_file):
        found = check_scenario(loaded)
    say_check(found, everything)
