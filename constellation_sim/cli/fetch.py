"""The `fetch` command."""

from pathlib import Path

from constellation_sim.cli.terminal import complain, progress_bar, say


def fetch(
    name: str,
    /,
    *,
    out: Path | None = None,
    group: str | None = None,
    mirror: str | None = None,
) -> None:
    """Download a public data set, or CelesTrak's orbits. No other command downloads anything.

    After a failure or Ctrl-C, the same command goes on where it stopped.

    Parameters
    ----------
    name
        cwru, cwru-12k, uestc, opssat, mnist, esa (3.8 GB) or celestrak.
    out
        The folder to write. By default data/NAME, where the shipped scenarios look.
    group
        For celestrak, the group of satellites, such as iridium-NEXT.
    mirror
        A web folder that holds files of the same names.
    """
    from constellation_sim.fetch import data_sets as download

    with progress_bar(f"asking for {name}") as show:
        path = download.fetch(
            name,
            out,
            group=group,
            mirror=mirror,
            warn=complain,
            progress=lambda file, done, total: show(done, total, f"{file}, {done / 1e6:,.1f} MB"),
        )
    say(f"Ready. The file for a scenario to name is {path}")
