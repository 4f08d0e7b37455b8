"""The `run` command."""

from constellation_sim.cli.parameters import (
    Assignments,
    Device,
    Flag,
    MethodName,
    OutFolder,
    Overwrite,
    ScenarioName,
    Workers,
    with_options,
)
from constellation_sim.cli.terminal import FAILED, progress_bar
from constellation_sim.run_format import SOUND_ENDINGS
from learning.inputs.code import blaming


def run(
    scenario: ScenarioName,
    /,
    *,
    method: MethodName = None,
    seed: int | None = None,
    assignments: Assignments = (),
    out: OutFolder = None,
    overwrite: Overwrite = False,
    workers: Workers = None,
    device: Device = "auto",
    no_figures: Flag = False,
) -> int:
    """Train one method on a scenario, and write its logs, timeline and report.

    Parameters
    ----------
    seed
        The seed, in place of the scenario's.
    no_figures
        Skip the timeline and the report. `plot` can draw them later.
    """
    with progress_bar("preparing the orbits and the data") as show:
        from constellation_sim.scenario.load import load_scenario

        changes = with_options(assignments, method=method, seed=seed)
        loaded = load_scenario(scenario, changes, thorough=True)

        from constellation_sim.api import run_scenario
        from constellation_sim.cli.run_summary import progress_words, say_summary

        with blaming(loaded.method_file):
            result = run_scenario(
                loaded,
                out,
                workers=workers,
                device=device,
                overwrite=overwrite,
                figures=not no_figures,
                progress=lambda now: show(now.round, now.rounds, progress_words(now)),
            )
    say_summary(result)
    return 0 if result.summary["stop_reason"] in SOUND_ENDINGS else FAILED
