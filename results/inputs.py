"""Cut the downloaded data sets to the parts that the results use."""

import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.io

from examples.plant import streams
from learning.data.sources.recordings.signals import read_signal
from learning.inputs.errors import InputError

DATA = Path("data")
"""Where `constellation-sim fetch` puts its downloads."""
CUT = DATA / "results"
CWRU = DATA / "cwru-12k/recordings.csv"
OPSSAT = DATA / "opssat/dataset.csv"
UESTC = CUT / "uestc/recordings.csv"
DIGITS = CUT / "digits.npz"
PLANT = CUT / "plant.parquet"
PLANT_STREAMS = CUT / "plant-streams.parquet"
UESTC_SAMPLES = 131_072


def _uestc(file: Path) -> None:
    """The start of each recording."""
    manifest = DATA / "uestc/recordings.csv"
    for name in pd.read_csv(manifest)["file"]:
        samples = read_signal(manifest.parent / name, ["Data"]).samples[:UESTC_SAMPLES]
        scipy.io.savemat(file.parent / name, {"Data": samples.astype(np.float32)})
    shutil.copyfile(manifest, file)


def _digits(file: Path) -> None:
    """MNIST's test digits alone."""
    with np.load(DATA / "mnist/mnist.npz") as mnist:
        np.savez_compressed(file, x=mnist["x_test"], y=mnist["y_test"])


def _plant(file: Path) -> None:
    runs = [
        streams.read_run(DATA / "plant", fault, test=split == "test").assign(split=split)
        for fault in (0, *streams.FAULTS)
        for split in ("train", "test")
    ]
    pd.concat(run.assign(time=run.index * streams.PERIOD_S) for run in runs).to_parquet(
        file, index=False
    )


def _plant_streams(file: Path) -> None:
    streams.streams(DATA / "plant").to_parquet(file)


_PLANT_RUNS = "copy d00.dat to d21_te.dat there from camaramm/tennessee-eastman-profBraatz"
_PARTS: dict[Path, tuple[str, Callable[[Path], None]]] = {
    UESTC: ("uestc", _uestc),
    DIGITS: ("mnist", _digits),
    PLANT: ("plant", _plant),
    PLANT_STREAMS: ("plant", _plant_streams),
}
"""Each part, with the data set that it is cut from."""


def prepare(file: Path) -> None:
    """Write `file` if it is one of the parts, or say which download is missing."""
    name, write = _PARTS.get(file, (file.parent.name, None))
    if not (DATA / name).is_dir():
        remedy = _PLANT_RUNS if name == "plant" else f"run `constellation-sim fetch {name}`"
        raise InputError(f"{DATA / name}: no such folder; {remedy}")
    if write and not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        write(file)
