"""Federated fault diagnosis on satellite constellations, as a discrete-event simulation.

The names below are imported on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from constellation_sim.api import (
        check_scenario,
        contact_table,
        explore_runs,
        figure,
        link_graph,
        open_run,
        run_scenario,
        run_study,
    )
    from constellation_sim.check import Check
    from constellation_sim.results.folder import Run
    from constellation_sim.results.study_folder import Study, open_study
    from constellation_sim.scenario.load import load_scenario
    from constellation_sim.scenario.model import Scenario
    from learning.inputs.errors import InputError

__all__ = [
    "Check",
    "InputError",
    "Run",
    "Scenario",
    "Study",
    "check_scenario",
    "contact_table",
    "explore_runs",
    "figure",
    "link_graph",
    "load_scenario",
    "open_run",
    "open_study",
    "run_scenario",
    "run_study",
]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("constellation_sim.api"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
