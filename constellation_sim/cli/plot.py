"""The `plot` command."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from constellation_sim.cli.parameters import Flag
from constellation_sim.cli.terminal import say
from constellation_sim.plots.options import Options

_DEFAULTS = Options()


def plot(
    folder: Path,
    /,
    *figures: str,
    formats: Annotated[tuple[str, ...], Parameter(name="--format")] = ("png",),
    out: Path | None = None,
    overwrite: Flag = False,
    scenario: str | None = None,
    options: Annotated[Options, Parameter(name="*")] = _DEFAULTS,
) -> None:
    """Draw the figures of a saved run or study, each with its numbers as CSV.

    Parameters
    ----------
    folder
        The folder that `run` or `study` wrote.
    figures
        The figures to draw, such as timeline, or report. By default, all but those that would
        put rows of your data into FOLDER: signals, projection and densities.
    formats
        png, pdf or svg. Repeat it for more.
    out
        The folder to write. By default, figures/ inside FOLDER.
    overwrite
        Go on if a file of yours is in the way there. It gets -kept in its name.
    scenario
        Read the rows for those three figures as this scenario says, if the inputs have moved
        or are Python code. That code is run.
    """
    from constellation_sim.plots import draw
    from constellation_sim.samples import read_samples

    written = draw.plot(
        folder,
        figures,
        formats=formats,
        out=out,
        overwrite=overwrite,
        read_samples=partial(read_samples, scenario_file=scenario),
        **asdict(options),
    )
    for parent in dict.fromkeys(path.parent for path in written):
        names = dict.fromkeys(path.stem for path in written if path.parent == parent)
        say(f"Wrote {', '.join(names)} to {parent}")
