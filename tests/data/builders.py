"""Small tables and settings for the data tests."""

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from learning.data.dataset import Holder
from learning.data.load import load_dataset
from learning.data.settings import DataSettings

SETTINGS = TypeAdapter(DataSettings)


def holders(count, platforms=("bus",)):
    return [Holder(f"sat-{i}", platforms[i % len(platforms)], 41000 + i) for i in range(count)]


def load(source, file, fleet=2, seed=0, **keys):
    settings = SETTINGS.validate_python({"source": source, "file": file, **keys})
    return load_dataset(settings, holders(fleet) if isinstance(fleet, int) else fleet, seed)


def telemetry(events=12, seed=0):
    """Twenty normal rows, then five of a fault, over and over. The two faults alternate."""
    labels = [
        label
        for event in range(events)
        for label in ["normal"] * 20 + [("wheel_stuck", "gyro_bias")[event % 2]] * 5
    ]
    values = np.random.default_rng(seed).normal(size=(len(labels), 2)).round(4)
    return pd.DataFrame(
        {"bus_v": 28 + values[:, 0], "temp_c": values[:, 1], "fault": labels}
    ).round(4)


def parts(dataset):
    """Every set of rows, as (part, owner) -> (rows, platform)."""
    found = {}
    for client in dataset.clients:
        found["train", client.name] = client.train, client.platform
        found["validation", client.name] = client.validation, client.platform
    for name, platform in dataset.platforms.items():
        found["test", name] = platform.test, name
        found["reference", name] = platform.reference, name
    return found


def raw(dataset):
    """Every set of rows with the scaling undone."""
    return {
        key: rows.x * dataset.platforms[name].scaler.scale + dataset.platforms[name].scaler.mean
        for key, (rows, name) in parts(dataset).items()
    }


def row_ids(dataset):
    """The rows of every set, for data whose first channel is a whole number that names the row."""
    return {key: x[:, 0].round().astype(int) for key, x in raw(dataset).items()}


def same_rows(one, other, but=None):
    ones, others = parts(one), parts(other)
    return ones.keys() == others.keys() and all(
        np.array_equal(rows.x, others[key][0].x) and np.array_equal(rows.y, others[key][0].y)
        for key, (rows, _) in ones.items()
        if key[0] != but
    )


def load_frame(folder, table, **keys):
    table.to_parquet(folder / "telemetry.parquet", index=False)
    return load("table", folder / "telemetry.parquet", **{"label": "fault"} | keys)


def load_signals(folder, recordings, **keys):
    """`recordings` are (label, condition, table) for one CSV file each."""
    lines = ["file,label,condition"]
    for number, (label, condition, table) in enumerate(recordings):
        table.to_csv(
            folder / f"{number}.csv", index=False, header=isinstance(table.columns[0], str)
        )
        lines.append(f"{number}.csv,{label},{condition}")
    (folder / "recordings.csv").write_text("\n".join(lines))
    return load("recordings", folder / "recordings.csv", **{"window": 8} | keys)
