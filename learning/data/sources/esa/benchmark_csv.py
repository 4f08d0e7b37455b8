"""Read the table that the ESA benchmark's own script makes, a block at a time."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from learning.data.sources.esa.modes import CHANNELS, END, Mark, TimeSteps, label_rows
from learning.inputs.errors import InputError, first_line

TIME = "timestamp"
MARKS = tuple(f"is_anomaly_{name}" for name in CHANNELS)
COLUMNS = {TIME: pa.timestamp("ns")} | dict.fromkeys(CHANNELS + MARKS, pa.float32())
BLOCK_BYTES = 1 << 22
REMEDY = "name 10_months.train.csv as the benchmark's script wrote it, or ESA-Mission1.zip"


def read_benchmark_csv(path: Path) -> TimeSteps:
    """The rows of the first ten months. The benchmark's longer training tables start alike."""
    try:
        blocks = list(_blocks(path))
    except (pa.ArrowException, UnicodeDecodeError) as error:
        raise InputError(f"{path}: {first_line(error)!r}; {REMEDY}") from error
    if not any(len(block.y) for block in blocks):
        raise InputError(f"{path}: no row from January to October 2000; {REMEDY}")
    x, y = zip(*blocks, strict=True)
    return TimeSteps(np.concatenate(x), np.concatenate(y))


def _blocks(path: Path) -> Iterator[TimeSteps]:
    # Columns are taken by name: the file has them in string order, channel_10 before channel_2.
    reader = pyarrow.csv.open_csv(
        path,
        pyarrow.csv.ReadOptions(use_threads=False, block_size=BLOCK_BYTES),
        convert_options=pyarrow.csv.ConvertOptions(
            column_types=COLUMNS, include_columns=list(COLUMNS)
        ),
    )
    line = 2
    with reader:
        for batch in reader:
            times = batch[TIME].to_numpy(zero_copy_only=False)
            x, marks = (
                np.asarray(batch.select(names).to_tensor(null_to_nan=True))
                for names in (CHANNELS, MARKS)
            )
            good = np.column_stack([~np.isnat(times), np.isfinite(x), np.isin(marks, list(Mark))])
            if not good.all():
                row, column = np.argwhere(~good)[0]
                name = list(COLUMNS)[column]
                raise InputError(f"{path}:{line + row}: {name} is empty or out of range; {REMEDY}")
            wanted = times <= END
            yield label_rows(x[wanted], marks[wanted].astype(np.uint8))
            if not wanted.all():
                return
            line += len(batch)
