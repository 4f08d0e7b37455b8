"""The `contacts` command."""

from constellation_sim.cli.parameters import Assignments, Flag, OutFolder, Overwrite, ScenarioName
from constellation_sim.cli.terminal import say


def contacts(
    scenario: ScenarioName,
    /,
    *,
    assignments: Assignments = (),
    out: OutFolder = None,
    overwrite: Overwrite = False,
    ion: Flag = False,
    czml: Flag = False,
) -> None:
    """Find every contact window up to the horizon, without training.

    Parameters
    ----------
    ion
        Also write contacts.ionrc, a contact plan for NASA's ION.
    czml
        Also write contacts.czml, for a 3-D globe such as Cesium's.
    """
    from constellation_sim.api import contact_plan
    from constellation_sim.check import windows_by_link
    from constellation_sim.cli.link_report import say_orbit_notes, say_windows
    from constellation_sim.contacts import exports
    from constellation_sim.network.rates import rate_function
    from constellation_sim.results.csv_files import write_csv
    from constellation_sim.results.destination import claim_outside_studies
    from constellation_sim.scenario.load import load_scenario

    loaded = load_scenario(scenario, assignments)
    with loaded.explain():
        plan = contact_plan(loaded)
        with claim_outside_studies(out, f"{loaded.name}-contacts", overwrite, "contacts") as folder:
            write_csv(plan.table(plan.horizon_s), folder.staging / "contacts.csv")
            write_csv(plan.constellation.table(), folder.staging / "nodes.csv")
            (folder.staging / "scenario.yaml").write_text(loaded.to_yaml(), "utf-8")
            if ion:
                rate_mbps = rate_function(loaded.links, plan.constellation.nodes)
                acquisition_s = {name: link.acquisition_s for name, link in loaded.links.items()}
                exports.write_ion(plan, folder.staging / "contacts.ionrc", rate_mbps, acquisition_s)
            if czml:
                exports.write_czml(plan, folder.staging / "contacts.czml")
            names = sorted(path.name for path in folder.staging.iterdir())
    say_windows(windows_by_link(plan))
    say_orbit_notes(plan.constellation, plan.horizon_s)
    say(f"Wrote {', '.join(names)} to {folder.final}")
