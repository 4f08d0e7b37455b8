"""The `export` command."""

import json
from pathlib import Path

from constellation_sim.cli.parameters import Flag
from constellation_sim.cli.terminal import say
from constellation_sim.reports.units import counted
from learning.inputs.errors import InputError
from learning.inputs.names import listed


def export(
    folder: Path,
    /,
    *,
    node: str | None = None,
    platform: str | None = None,
    network: Path | None = None,
    no_guard: Flag = False,
    out: Path = Path("model.onnx"),
    overwrite: Flag = False,
) -> None:
    """Write a run's trained model as ONNX, from raw telemetry to a class, for flight software.

    Parameters
    ----------
    folder
        The folder that `run` wrote.
    node
        Take this client's model. By default, the relay's.
    platform
        The platform whose telemetry it is to read, if the relay has models for several.
    network
        The Python file of your own network, if the run had one. It is run.
    no_guard
        Leave out the guard, so that the answer is never unknown.
    out
        The file to write. A JSON file of the same name describes its input and outputs.
    overwrite
        Replace an earlier export there. Any other file gets -kept in its name.
    """
    from constellation_sim.results import staging
    from constellation_sim.results.folder import open_run

    run = open_run(folder)
    if out.suffix.lower() != ".onnx":
        raise InputError(f"{out}: name a file that ends in .onnx")
    staging.check_file(out, overwrite)

    from learning.deployed import load_deployed, platforms_of
    from learning.export import description, onnx_bytes, require_onnx
    from learning.saved import read_index

    require_onnx()
    models = run.folder / "models"
    index = read_index(models)
    if len(names := platforms_of(index, node, platform)) > 1:
        raise InputError(f"the relay has models for {listed(names)}; say which with --platform")
    seed = run.summary.get("seed")
    model = load_deployed(models, index, node, names[0], network, seed, guarded=not no_guard)
    described, beside = description(model), out.with_suffix(".json")
    files = {out.name: onnx_bytes(model), beside.name: json.dumps(described, indent=1).encode()}
    staging.export(out.parent, files, overwrite)
    for caveat in run.caveats:
        say(caveat)
    given = described["input"]
    shape = " x ".join(map(counted, given["shape"][1:], (a[:-1] for a in given["axes"][1:])))
    guard = "with its guard" if model.guard else "without a guard"
    say(f"Wrote the model of {node or 'the relay'} to {out}, {guard}. It reads rows of {shape}.")
    say(f"{beside} names the channels and the classes.")
