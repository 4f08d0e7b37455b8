"""The `explore` command."""

from pathlib import Path

from constellation_sim.cli.parameters import Flag
from constellation_sim.cli.terminal import say


def explore(run: Path, /, *others: Path, out: Path | None = None, overwrite: Flag = False) -> None:
    """Write explore.html, a page on which to zoom into runs and ask what they waited for.

    Parameters
    ----------
    run
        The folder that `run` wrote.
    others
        More runs, to lie below it on the same time axis.
    out
        The folder to write. By default that of a lone run, or else the current one.
    overwrite
        Go on if a file of yours is in the way there. It gets -kept in its name.
    """
    from constellation_sim.explore import write

    say(f"Wrote {write.explore([run, *others], out, overwrite)}; open it in a browser.")
