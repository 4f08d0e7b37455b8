"""Federated fault diagnosis on satellite constellations, as a discrete-event simulation.

The names below are imported on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from constellation_sim.api import contact_table as contact_table
    from constellation_sim.api import figure as figure
    from constellation_sim.api import link_graph as link_graph
    from constellation_sim.api import open_run as open_run
    from constellation_sim.api import run_scenario as run_scenario
    from constellation_sim.api import run_study as run_study
    from constellation_sim.results.folder import Run as Run
    from constellation_sim.results.study_folder import Study as Study
    from constellation_sim.results.study_folder import open_study as open_study
    from constellation_sim.scenario.load import load_scenario as load_scenario
    from constellation_sim.scenario.model import Scenario as Scenario
    from learning.inputs.errors import InputError as InputError

_HOMES = {
    "contact_table": "constellation_sim.api",
    "figure": "constellation_sim.api",
    "link_graph": "constellation_sim.api",
    "open_run": "constellation_sim.api",
    "run_scenario": "constellation_sim.api",
    "run_study": "constellation_sim.api",
    "Study": "constellation_sim.results.study_folder",
    "open_study": "constellation_sim.results.study_folder",
    "Run": "constellation_sim.results.folder",
    "load_scenario": "constellation_sim.scenario.load",
    "Scenario": "constellation_sim.scenario.model",
    "InputError": "learning.inputs.errors",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
