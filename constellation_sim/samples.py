"""Read a saved run's inputs again, for the figures of its data. Its folder holds no rows."""

from pathlib import Path

import numpy as np
import pandas as pd

from constellation_sim.results.checksums import checksum
from constellation_sim.results.folder import Run
from constellation_sim.scenario.load import load_scenario
from learning.data.dataset import Dataset, Float32s, Holder, PlatformData
from learning.data.settings import LiveSettings
from learning.inputs.errors import InputError

SAMPLE_ROWS = 30
MOST_SAMPLE_VALUES = 100_000
MOST_CLIENTS = 6


def read_samples(
    run: Run, scenario_file: Path | str | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Some of the run's very test and training rows, or an `InputError` that says what differs.

    They are read as the folder's scenario says, or `scenario_file`, which alone may run code.
    """
    try:
        dataset = _dataset(run, scenario_file)
    except InputError as error:
        raise InputError(
            f"{run.folder}: the data figures read the run's inputs again, and cannot.\n{error}\n"
            "With --scenario, name a scenario that you trust and whose data are the run's."
        ) from error
    return _test_samples(dataset), _client_samples(dataset)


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
    clients = run.nodes.loc[run.nodes["role"] == "client"]
    clients = clients[["node", "platform", "catalogue_number", "group"]]
    return [
        Holder(name, platform, None if pd.isna(number) else int(number), group)
        for name, platform, number, group in clients.itertuples(index=False)
    ]


def _test_samples(dataset: Dataset) -> pd.DataFrame:
    """A few scaled test rows of each class, spread evenly."""
    parts = []
    for platform, data in dataset.platforms.items():
        labels, width = np.unique(data.test.y), len(data.channels)
        most = min(SAMPLE_ROWS, max(1, MOST_SAMPLE_VALUES // max(1, len(labels) * width)))
        for label in labels:
            members = np.flatnonzero(data.test.y == label)
            x = _scaled(data.test.x[members[_evenly(len(members), most)]], data)
            columns = {
                "platform": platform,
                "class": dataset.classes[label],
                "sample": np.arange(len(x)).repeat(width),
                "channel": np.tile(data.channels, len(x)),
                "value": x.ravel().astype(float),
            }
            parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True)


def _client_samples(dataset: Dataset) -> pd.DataFrame:
    """The scaled training values of a few clients. Both clients and rows are spread evenly."""
    clients = [client for client in dataset.clients if len(client.train)]
    if len(clients) > MOST_CLIENTS:  # or platforms that alternate could all be stepped over but one
        clients.sort(key=lambda client: client.platform)
    parts = []
    for client in clients[_evenly(len(clients), MOST_CLIENTS)]:
        data, rows = dataset.platforms[client.platform], client.train
        width = len(data.channels)
        kept = _evenly(len(rows), max(1, MOST_SAMPLE_VALUES // width))
        columns = {
            "node": client.name,
            "class": np.array(dataset.classes, object)[rows.y[kept]].repeat(width),
            "value": _scaled(rows.x[kept], data).ravel().astype(float),
        }
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts or [pd.DataFrame(columns=["node", "class", "value"])], ignore_index=True)


def _evenly(count: int, most: int) -> slice:
    return slice(None, None, max(1, -(-count // most)))


def _scaled(x: Float32s, data: PlatformData) -> Float32s:
    return data.scaler.apply(x.reshape(len(x), -1)) if x.dtype == np.uint8 else x
