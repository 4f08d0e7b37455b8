"""Load a scenario from a file or by its shipped name."""

from pathlib import Path

from constellation_sim.scenario.merge import Overrides, read_draft
from constellation_sim.scenario.model import Scenario, from_draft


def load_scenario(
    path_or_name: str | Path, overrides: Overrides = (), *, thorough: bool = False
) -> Scenario:
    """Read, merge and validate a scenario. One `InputError` lists all of its mistakes.

    Parameters
    ----------
    path_or_name
        A file, or the name of a shipped scenario.
    overrides
        Dotted keys with their values, or texts such as "training.rounds=5".
    thorough
        Also check what training needs, which loads PyTorch and runs the method's file.

    Returns
    -------
    Scenario
    """
    return from_draft(read_draft(path_or_name).changed(overrides), thorough=thorough)
