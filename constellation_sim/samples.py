"""Read a saved run's inputs again, for the figures of its data. Its folder holds no rows."""

from pathlib import Path

import numpy as np
import pandas as pd

from constellation_sim.results.checksums import checksum
from constellation_sim.results.folder import Run
from constellation_sim.scenario.load import load_scenario
from learning.data.dataset import Dataset, Holder
from learning.data.settings import LiveSettings
from learning.inputs.errors import InputError

SAMPLE_ROWS = 30
MOST_SAMPLE_VALUES = 100_000


def read_samples(run: Run, scenario_file: Path | str | None = None) -> pd.DataFrame:
    """Sample rows of the very data that the run had, or an `InputError` that says what differs.

    They are read as the folder's scenario says, or `scenario_file`, which alone may run code.
    """
    try:
        return _samples(_dataset(run, scenario_file))
    except InputError as error:
        raise InputError(
            f"{run.folder}: the data figures read the run's inputs again, and cannot.\n{error}\n"
            "With --scenario, name a scenario that you trust and whose data are the run's."
        ) from error


def _dataset(run: Run, scenario_file: Path | str | None) -> Dataset:
    from constellation_sim.fleet.outputs.tables import classes_table
    from learning.data.load import input_files, load_dataset

    path = scenario_file or run.folder / "scenario.yaml"
    scenario = load_scenario(path)
    if (data := scenario.data) is None:
        raise InputError(f"{path}: has no `data`")
    if not scenario_file and (data.source == "python" or getattr(data, "trust_pickles", False)):
        raise InputError(f"{path}: reading its data runs code, which a folder alone never does")
    with scenario.explain():
        recorded = set(run.summary.get("inputs", {}).values())
        for file in input_files(data):
            if not file.is_file() or checksum(file) not in recorded:
                raise InputError(f"{file}: is not the file that the run read")
        if isinstance(data, LiveSettings) and not run.is_live:
            # Version 0.1 had no `arrival`, even where a table ran past `start`.
            data = data.model_copy(update={"arrival": "archive"})
        dataset = load_dataset(data, _holders(run), run.summary["seed"], scenario.start)
    if classes_table(dataset).to_numpy().tolist() != run.classes.to_numpy().tolist():
        raise InputError(f"{path}: gives the clients other rows than those in classes.csv")
    return dataset


def _holders(run: Run) -> list[Holder]:
    """From nodes.csv, so that the element files are not needed."""
    clients = run.nodes.loc[run.nodes["role"] == "client", ["node", "platform", "catalogue_number"]]
    return [
        Holder(name, platform, None if pd.isna(number) else int(number))
        for name, platform, number in clients.itertuples(index=False)
    ]


def _samples(dataset: Dataset) -> pd.DataFrame:
    """A few scaled test rows of each class, spread evenly."""
    parts = []
    for platform, data in dataset.platforms.items():
        labels, width = np.unique(data.test.y), len(data.channels)
        most = min(SAMPLE_ROWS, max(1, MOST_SAMPLE_VALUES // max(1, len(labels) * width)))
        for label in labels:
            members = np.flatnonzero(data.test.y == label)
            x = data.test.x[members[:: -(-len(members) // most)]]
            columns = {
                "platform": platform,
                "class": dataset.classes[label],
                "sample": np.arange(len(x)).repeat(width),
                "channel": np.tile(data.channels, len(x)),
                "value": x.ravel().astype(float),
            }
            parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True)
