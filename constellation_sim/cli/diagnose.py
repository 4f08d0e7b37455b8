"""The `diagnose` command."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter
from cyclopts.validators import Number

from constellation_sim.cli.parameters import Flag
from constellation_sim.cli.terminal import say, say_table
from constellation_sim.reports.units import counted, percent
from learning.inputs.errors import InputError


def diagnose(
    folder: Path,
    file: Path,
    /,
    *,
    node: str | None = None,
    platform: str | None = None,
    network: Path | None = None,
    variable: str | None = None,
    sample_rate_hz: Annotated[float | None, Parameter(validator=Number(gt=0))] = None,
    out: Path | None = None,
    overwrite: Flag = False,
) -> None:
    """Label new telemetry with a run's trained model: a class and a confidence for each row.

    Parameters
    ----------
    folder
        The folder that `run` wrote.
    file
        A table whose columns are named as in training, or a recording.
    node
        Use this client's model. By default, the relay's.
    platform
        The platform that the telemetry is from, if its columns do not tell.
    network
        The Python file of your own network, if the run had one. It is run.
    variable
        The variable or column of a recording to read, if it is not named as in training.
    sample_rate_hz
        The rate at which a recording was sampled, if it is not that of training.
    out
        The CSV file to write. By default FILE's name with -diagnosis.csv, here.
    overwrite
        Replace an earlier diagnosis there. Any other file gets -kept in its name.
    """
    from constellation_sim.results.csv_files import csv_bytes
    from constellation_sim.results.folder import open_run
    from constellation_sim.results.staging import export

    run = open_run(folder)
    out = out or Path(f"{file.stem}-diagnosis.csv")
    _check_free(out, file, overwrite)

    from learning import diagnose as models

    rows = models.diagnose(
        run.folder / "models",
        file,
        node,
        platform,
        network,
        seed=run.summary.get("seed"),
        variable=variable,
        sample_rate_hz=sample_rate_hz,
    )
    export(out.parent, {out.name: csv_bytes(rows)}, overwrite)
    for caveat in run.caveats:
        say(caveat)
    confidence = rows.groupby("class", observed=True)["confidence"].mean()
    say_table(
        [
            ("class", "rows", "share", "mean confidence"),
            *(
                (name, f"{count:,}", percent(count / len(rows)), percent(confidence[str(name)]))
                for name, count in rows["class"].value_counts().items()
                if count
            ),
        ]
    )
    if gaps := int(rows["class"].isna().sum()):
        say(f"No class for {counted(gaps, 'row')} with a gap; the column `missing` says where.")
    say(f"Wrote {counted(len(rows), 'row')} to {out}")


def _check_free(out: Path, file: Path, overwrite: bool) -> None:
    if out.is_dir() or not out.parent.is_dir():
        raise InputError(f"{out}: name a file, in a folder that exists")
    if out.exists() and file.exists() and out.samefile(file):
        raise InputError(f"{out}: this is the telemetry itself; choose another file")
    if out.exists() and not overwrite:
        raise InputError(f"{out}: exists; choose another file with --out, or pass --overwrite")
