"""The `table` source: telemetry in one CSV or Parquet file, or in one for each satellite."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from learning.data.audit.channels import Timeline
from learning.data.audit.copies import originals
from learning.data.audit.fills import refuse_fills
from learning.data.audit.names import SATELLITE_NAME
from learning.data.audit.order import Succession, succession
from learning.data.dataset import Dataset, Holder, Ints
from learning.data.files import file_notes, is_pattern, matching_files, require
from learning.data.roster import Roster
from learning.data.settings import TableSettings
from learning.data.sources.table.anomaly_log import episode_names, label_rows
from learning.data.sources.table.inputs import choose_inputs, input_values
from learning.data.sources.table.sheet import Kind, Sheet, joined, read_sheet, time_order
from learning.data.sources.table.telemetry import read_telemetry, saved_reading
from learning.data.splitting.holdout import HeldOut, future, held_out_clients
from learning.data.splitting.partition import named_channels, ordered_classes
from learning.data.splitting.pool import Pool, deal
from learning.data.splitting.split import episodes
from learning.inputs.errors import InputError, SettingError
from learning.inputs.names import plain, positions, quoted
from learning.inputs.tables import MAX_FILE_BYTES, Times, categories, optional_column

MOST_SATELLITES = 10_000
FEWEST_ROWS = 10
"""For each value, on average, of a column that names satellites."""


def load(settings: TableSettings, holders: Sequence[Holder], seed: int) -> Dataset:
    roster = Roster(holders)
    files = matching_files(settings.file, settings.labels)
    if sum(file.stat().st_size for file in files) > MAX_FILE_BYTES:
        raise SettingError("data.file", f"more than {MAX_FILE_BYTES / 1e9:g} GB; keep fewer rows")
    owners: dict[Path, int | None] = dict.fromkeys(files)
    if is_pattern(settings.file) and not settings.client:
        owners = dict(zip(files, roster.of_files(files), strict=True))
    read = [read_telemetry(file, settings) for file in files]
    sheets = [read_sheet(one.table, one.path, owners[one.path], settings, roster) for one in read]
    pool = pool_of(sheets, settings, holders)
    pool = replace(pool, notes=(*file_notes({one.path: one.notes for one in read}), *pool.notes))
    given = {file: None if who is None else holders[who].name for file, who in owners.items()}
    log = {settings.labels: None} if settings.labels else {}
    reading = saved_reading(read)
    return replace(deal(pool, settings, holders, seed), files=given | log, reading=reading)


def pool_of(
    sheets: Sequence[Sheet],
    settings: TableSettings,
    holders: Sequence[Holder],
) -> Pool:
    """The rows of all tables, labelled, audited and in order of time."""
    roster = Roster(holders)
    _check_names(sheets, settings)
    client, time = joined(sheet.client for sheet in sheets), joined(sheet.time for sheet in sheets)
    if client is not None:
        roster.require_all(client, "data.client", "row")
    order = time_order(sum(len(sheet.table) for sheet in sheets), client, time)
    client, time, episode = _at(client, order), _at(time, order), _at(_episodes(sheets), order)
    y, classes, normal, notes = _labels(sheets, settings, roster, order, client, time)
    test = _held_out(sheets, settings, roster, order, client, time)

    found = _succession(sheets, settings, order, y, normal, client, time)
    series = next(own for own in (found.series, client, np.zeros_like(y)) if own is not None)
    series = series if episode is None else episodes(episode, series)
    along = np.argsort(series, kind="stable")
    timeline = Timeline(order[along], y[along], series[along])
    inputs, unused = choose_inputs(sheets, settings, holders, timeline, _at(client, along))

    channels = list({plain(name): name for own in inputs.values() for name in own}.values())
    x, whole = input_values(sheets, channels, inputs, holders, settings)
    kept = np.flatnonzero(whole[order])
    if not len(kept):
        raise InputError(
            f"{sheets[0].path}: every row has a gap; list empty columns as data.ignore"
        )
    if dropped := len(x) - len(kept):
        unused.append(
            f"{dropped:,} of {len(x):,} rows were dropped for an empty or infinite value."
        )
    if dropped or (np.diff(order) < 0).any():
        x = x.take(order[kept], axis=0)
    y, client = y[kept], _at(client, kept)
    healthy = np.full(len(y), normal is None) | (y == normal)
    refuse_fills(x, channels, healthy, named_channels(settings))
    platform = pd.factorize(np.array([holder.platform for holder in holders]))[0]
    spelling = {plain(name): name for name in channels}
    return Pool(
        x,
        y,
        tuple(channels),
        tuple(classes),
        normal,
        episode=_at(episode, kept),
        client=client,
        test=test and replace(test, rows=test.rows[kept]),
        event=_at(found.event, kept),
        series=_at(found.series, kept),
        satellite=_at(found.satellite, kept),
        original=originals(x, y if client is None else platform[client] * len(classes) + y),
        platform_channels={
            platform: [spelling[plain(name)] for name in own] for platform, own in inputs.items()
        },
        notes=(*unused, *notes, *found.notes),
    )


def _at(cells: NDArray[Kind] | None, rows: Ints) -> NDArray[Kind] | None:
    return None if cells is None else cells[rows]


def _labels(
    sheets: Sequence[Sheet],
    settings: TableSettings,
    roster: Roster,
    order: Ints,
    client: Ints | None,
    time: Times | None,
) -> tuple[Ints, list[str], int | None, list[str]]:
    """The class of each row in `order`, the classes, the normal one, and notes."""
    if settings.labels and time is not None:
        log = require(settings.labels, "data.labels")
        named = episode_names([sheet.table for sheet in sheets], settings.episode, order)
        logged = label_rows(log, time, client, roster, settings.normal or "normal", named)
        codes, names, notes = logged.codes, logged.names, logged.notes
    else:
        codes, names = _label_cells(sheets)
        codes, notes = codes[order], []
    classes, normal = ordered_classes(names, settings.normal)
    places = {plain(name): place for place, name in enumerate(classes)}
    return np.array([places[plain(name)] for name in names])[codes], classes, normal, notes


def _held_out(
    sheets: Sequence[Sheet],
    settings: TableSettings,
    roster: Roster,
    order: Ints,
    client: Ints | None,
    time: Times | None,
) -> HeldOut | None:
    if (marked := joined(sheet.test for sheet in sheets)) is not None:
        return HeldOut(marked[order], "data.test_rows", "those that the data mark")
    if settings.test_clients:
        return held_out_clients(settings.test_clients, client, roster)
    if settings.split == "time" or settings.test_from is not None:
        series = np.zeros_like(order) if client is None else client
        return future(settings.test_fraction, settings.test_from, time, series)
    return None


def _succession(
    sheets: Sequence[Sheet],
    settings: TableSettings,
    order: Ints,
    y: Ints,
    normal: int | None,
    client: Ints | None,
    time: Times | None,
) -> Succession:
    spare = [*settings.ignore, *sheets[0].suspects]
    satellite = client
    if client is None:
        named = [name for name in spare if SATELLITE_NAME.fullmatch(plain(name))]
        satellite = next((key for _, key in _keys(sheets, named, order)), None)
    if all(sheet.episode is not None for sheet in sheets):
        return Succession(satellite, None)
    is_vouched = bool(settings.test_rows) or settings.split == "random"
    needs_order = not (is_vouched or settings.test_clients)
    keys = _keys(sheets, spare, order)
    found = succession(y, normal, satellite, time, keys, needs_order=needs_order)
    # The user has chosen this split, and nothing says that the file's order is that of time.
    return replace(found, event=None, notes=()) if is_vouched and time is None else found


def _keys(sheets: Sequence[Sheet], names: Sequence[str], order: Ints) -> Iterator[tuple[str, Ints]]:
    """Those of these columns that have few enough values to name satellites."""
    for name in names:
        columns = [optional_column(sheet.table, name) for sheet in sheets]
        if all(columns):
            cells = pd.concat(sheet.table[own] for sheet, own in zip(sheets, columns, strict=True))
            codes, values = pd.factorize(cells, use_na_sentinel=False)
            if len(values) <= min(MOST_SATELLITES, len(order) // FEWEST_ROWS):
                yield f"the column {quoted(columns[0])}", codes[order]


def _check_names(sheets: Sequence[Sheet], settings: TableSettings) -> None:
    columns = list(dict.fromkeys(column for sheet in sheets for column in sheet.table.columns))
    positions(settings.ignore, columns, "data.ignore", "column")
    for column, wanted in (settings.test_rows or {}).items():
        values = [value for sheet in sheets for value in sheet.test_values]
        positions(wanted, values, f"data.test_rows.{column}", "value")


def _label_cells(sheets: Sequence[Sheet]) -> tuple[Ints, list[str]]:
    codes, names = [], list[str]()
    for sheet in sheets:
        own_codes, own_names = categories(sheet.table, str(sheet.label), sheet.path)
        codes.append(own_codes + len(names))
        names += own_names
    return np.concatenate(codes), names


def _episodes(sheets: Sequence[Sheet]) -> Ints | None:
    """Each row's episode. An episode lies within one file."""
    return joined(
        None if sheet.episode is None else sheet.episode * len(sheets) + index
        for index, sheet in enumerate(sheets)
    )
