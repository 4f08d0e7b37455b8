"""The `python` source: a table that a function in the user's own file returns."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import pandas as pd

from learning.data.dataset import Dataset, Holder
from learning.data.files import require
from learning.data.roster import Roster
from learning.data.settings import PythonSettings, TableSettings
from learning.data.sources.table.reading import arrange, saved_reading
from learning.data.sources.table.roles import assign_roles
from learning.data.sources.table.source import dataset_of
from learning.inputs.code import described, load_module
from learning.inputs.errors import InputError
from learning.inputs.tables import find_column, from_frame, optional_column


def input_files(settings: PythonSettings) -> list[Path]:
    return [require(settings.file, "data.file")]


def load(
    settings: PythonSettings, holders: Sequence[Holder], seed: int, start: datetime | None
) -> Dataset:
    path = require(settings.file, "data.file")
    module = load_module(path, "load")
    try:
        frame = module.load(tuple(holders), seed, **settings.options)
    except Exception as error:
        raise InputError(described(error, path)) from error
    if not isinstance(frame, pd.DataFrame):
        raise InputError(
            f"{path}: `load` returned a {type(frame).__name__}; return a pandas DataFrame with "
            "a column `label` and one column for each channel"
        )
    table = from_frame(frame, path)
    test = optional_column(table, "test")
    if test and not pd.api.types.is_bool_dtype(table[test]):
        raise InputError(f"{path}: the column `test` must hold True and False; convert it to bool")
    as_table = TableSettings.model_validate(
        settings.model_dump(exclude={"options"})
        | {role: optional_column(table, role) for role in ("client", "episode", "time")}
        | {"source": "table", "label": find_column(table, "label", path)}
        | {"test_rows": {test: True} if test else None}
    )
    read = arrange(table, path, as_table)
    file = assign_roles(read.table, path, None, as_table, Roster(holders))
    dataset = dataset_of([file], as_table, holders, seed, start)
    dataset = replace(dataset, notes=(*read.notes, *dataset.notes))
    synthetic = bool(getattr(module, "SYNTHETIC", False))
    reading = {**saved_reading([read]), **dataset.reading}
    return replace(dataset, synthetic=synthetic, files={path: None}, reading=reading)
