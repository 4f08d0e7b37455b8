"""The `diagnose` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter
from cyclopts.validators import Number

from constellation_sim.cli.parameters import Flag
from constellation_sim.cli.terminal import say, say_table
from constellation_sim.reports.units import counted, percent
from learning.inputs.errors import InputError
from learning.inputs.names import listed

if TYPE_CHECKING:
    from learning.diagnose import Diagnosis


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
    label: str | None = None,
    no_guard: Flag = False,
    out: Path | None = None,
    overwrite: Flag = False,
) -> None:
    """Label new telemetry with a run's trained model: a class or unknown for each row, and alarms.

    Parameters
    ----------
    folder
        The folder that `run` wrote.
    file
        A table whose columns are named as in training, a recording, an NPZ file, or images.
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
    label
        The column of true classes to score against, if it is not named as in training.
    no_guard
        Never answer unknown: give the model's own class for every row.
    out
        The CSV file to write. By default FILE's name with -diagnosis.csv, here. Any alarms go
        beside it, with -alarms in the name.
    overwrite
        Replace an earlier diagnosis there. Any other file gets -kept in its name.
    """
    from constellation_sim.results.csv_files import csv_bytes
    from constellation_sim.results.folder import open_run
    from constellation_sim.results.staging import check_file, export

    run = open_run(folder)
    out = out or Path(f"{file.stem}-diagnosis.csv")
    alarms_out = out.parent / f"{out.stem}-alarms.csv"
    for path in (out, alarms_out):
        if path.exists() and file.exists() and path.samefile(file):
            raise InputError(f"{path}: this is the telemetry itself; choose another --out")
    check_file(out, overwrite)

    from learning import diagnose as models

    found = models.diagnose(
        run.folder / "models",
        file,
        node,
        platform,
        network,
        seed=run.summary.get("seed"),
        variable=variable,
        sample_rate_hz=sample_rate_hz,
        label=label,
        guard=not no_guard,
    )
    files = {out.name: csv_bytes(found.rows)}
    # An empty table replaces the alarms of an earlier diagnosis.
    if found.alarms is not None and (len(found.alarms) or alarms_out.exists()):
        files[alarms_out.name] = csv_bytes(found.alarms)
    export(out.parent, files, overwrite)
    for caveat in run.caveats:
        say(caveat)
    _say_classes(found)
    if not (found.model.guard or no_guard):
        say("This model was saved without a guard, so it never answers unknown.")
    _say_scores(found, label)
    say(f"Wrote {counted(len(found.rows), 'row')} to {out}")
    if found.alarms is not None:
        count = len(found.alarms)
        say(f"Wrote {counted(count, 'alarm')} to {alarms_out}" if count else "No alarm was raised.")


def _say_classes(found: "Diagnosis") -> None:
    rows, index = found.rows, found.model.index
    table = [["class", "rows", "share", *["mean confidence"] * index.labelled]]
    for name, count in rows["class"].value_counts().items():
        if count:
            table.append([str(name), f"{count:,}", percent(count / len(rows))])
            if index.labelled:
                mean = rows["confidence"][rows["class"] == name].mean()
                table[-1].append("" if name == index.unknown else percent(mean))
    say_table(table)
    if gaps := int(rows["class"].isna().sum()):
        say(f"No class for {counted(gaps, 'row')} with a gap; the column `missing` says where.")


def _say_scores(found: "Diagnosis", label: str | None) -> None:
    from learning.scoring.scores import figures

    index, counts = found.model.index, found.counts
    if counts is None:
        if label:
            say(f"Not scored: no label is a class of the model, which has {listed(index.classes)}.")
        return
    scores = figures(counts, index.normal)
    assert scores
    words = f"{percent(scores.accuracy)} accuracy, {percent(scores.balanced_accuracy)} balanced"
    if scores.false_alarm_rate is not None:
        words += f", {percent(scores.false_alarm_rate)} false alarms"
    say(f"Against the labels of {counted(int(counts.sum()), 'row')}: {words}.")
    if new := int(counts[-1].sum()):
        say(
            f"The model has no class for the label of {counted(new, 'row')}. Unknown is right for "
            f"those, and {percent(counts[-1, -1] / new)} got it."
        )
