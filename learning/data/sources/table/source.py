"""The `table` source: telemetry in one CSV or Parquet file, or in one for each satellite."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from learning.data.dataset import Dataset, Holder
from learning.data.files import file_notes, is_pattern, matching_files, require
from learning.data.roster import Roster
from learning.data.settings import TableSettings
from learning.data.sources.table.arrival import live_dataset, seconds_from_start
from learning.data.sources.table.ordered import ordered_rows
from learning.data.sources.table.pooling import pool_of
from learning.data.sources.table.reading import read_telemetry, saved_reading
from learning.data.sources.table.roles import InputFile, assign_roles
from learning.data.splitting.partition import named_channels
from learning.data.splitting.pool import partition_rows
from learning.inputs.errors import SettingError
from learning.inputs.names import positions, quoted
from learning.inputs.tables import MAX_FILE_BYTES

LABEL_NAME = re.compile(
    r"(is)?(label|class|fault|faulty|failure|anomaly|target)(s|id|code|type|name)?"
)


def input_files(settings: TableSettings) -> list[Path]:
    log = [require(settings.labels, "data.labels")] if settings.labels else []
    return [*matching_files(settings.file, settings.labels), *log]


def load(
    settings: TableSettings, holders: Sequence[Holder], seed: int, start: datetime | None
) -> Dataset:
    roster = Roster(holders)
    paths = matching_files(settings.file, settings.labels)
    if sum(path.stat().st_size for path in paths) > MAX_FILE_BYTES:
        raise SettingError("data.file", f"more than {MAX_FILE_BYTES / 1e9:g} GB; keep fewer rows")
    owners: dict[Path, int | None] = dict.fromkeys(paths)
    if is_pattern(settings.file) and not settings.client:
        owners = dict(zip(paths, roster.of_files(paths), strict=True))
    read = [read_telemetry(path, settings) for path in paths]
    files = [assign_roles(one.table, one.path, owners[one.path], settings, roster) for one in read]
    if not settings.labelled:
        _refuse_labels(files, settings)
        # No relay uses reference rows, and a guard sets its limit on its latest rows.
        settings = settings.model_copy(update={"reference_fraction": 0, "validation_fraction": 0})
    dataset = replace(dataset_of(files, settings, holders, seed, start), labelled=settings.labelled)
    notes = (*file_notes({one.path: one.notes for one in read}), *dataset.notes)
    given = {path: None if who is None else holders[who].name for path, who in owners.items()}
    log = {settings.labels: None} if settings.labels else {}
    return replace(
        dataset, notes=notes, files=given | log, reading={**saved_reading(read), **dataset.reading}
    )


def dataset_of(
    files: Sequence[InputFile],
    settings: TableSettings,
    holders: Sequence[Holder],
    seed: int,
    start: datetime | None,
) -> Dataset:
    """The data set of these tables, whose rows are on board at launch or arrive in their time."""
    _check_names(files, settings)
    rows = ordered_rows(files, settings, Roster(holders))
    if (time_s := seconds_from_start(rows, settings, start)) is not None:
        return live_dataset(files, rows, time_s, settings, holders, seed)
    if settings.new_faults:
        raise SettingError("data.new_faults", "needs rows that arrive; set `arrival: live`")
    pool = replace(pool_of(files, rows, settings, holders), is_archive=not settings.labelled)
    return partition_rows(pool, settings, holders, seed)


def _refuse_labels(files: Sequence[InputFile], settings: TableSettings) -> None:
    """A forgotten `label` must not make faults count as normal, nor their code a channel."""
    named = named_channels(settings)
    for file in files:
        for key, column in file.free.items():
            if LABEL_NAME.fullmatch(key) and key not in named:
                raise SettingError(
                    "data.label",
                    f"missing, though {file.path.name} has the column {quoted(column)}; name it "
                    "here or, to train without labels, list it under data.ignore",
                )


def _check_names(files: Sequence[InputFile], settings: TableSettings) -> None:
    columns = list(dict.fromkeys(column for file in files for column in file.table.columns))
    positions(settings.ignore, columns, "data.ignore", "column")
    for column, wanted in (settings.test_rows or {}).items():
        values = [value for file in files for value in file.test_values]
        positions(wanted, values, f"data.test_rows.{column}", "value")
