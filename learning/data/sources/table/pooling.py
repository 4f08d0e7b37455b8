"""Audit a table's rows, choose their inputs, and pool them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from learning.data.audit.copies import originals
from learning.data.audit.names import SATELLITE_NAME
from learning.data.audit.order import Succession, joined_episodes, succession
from learning.data.audit.timeline import Timeline
from learning.data.audit.undeclared_fills import refuse_fills
from learning.data.dataset import Holder, Ints
from learning.data.roster import Roster
from learning.data.settings import TableSettings
from learning.data.sources.table.inputs import choose_inputs, input_values
from learning.data.sources.table.ordered import OrderedRows, at, held_out
from learning.data.sources.table.roles import InputFile
from learning.data.splitting.partition import named_channels
from learning.data.splitting.pool import PooledRows
from learning.data.splitting.split import episodes
from learning.inputs.errors import InputError, SettingError
from learning.inputs.names import plain, quoted, spellings
from learning.inputs.tables import optional_column

MOST_SATELLITES = 10_000
FEWEST_ROWS = 10
"""For each value, on average, of a column that names satellites."""


def pool_of(
    files: Sequence[InputFile],
    rows: OrderedRows,
    settings: TableSettings,
    holders: Sequence[Holder],
) -> PooledRows:
    order, client, episode, y = rows.order, rows.client, rows.episode, rows.y
    classes, normal, notes = rows.classes, rows.normal, rows.notes
    test = held_out(files, rows, settings, Roster(holders))
    found = _succession(files, rows, settings)
    if found.takes_turns and settings.history > 1:
        raise SettingError(
            "data.history",
            "the rows of several satellites or units take turns, and each needs its own history; "
            "name the column that tells them apart as data.client or data.episode",
        )
    series = next(own for own in (found.series, client, np.zeros_like(y)) if own is not None)
    series = series if episode is None else episodes(episode, series)
    along = np.argsort(series, kind="stable")
    timeline = Timeline(order[along], y[along], series[along])
    inputs, unused = choose_inputs(files, settings, holders, timeline, at(client, along))

    channels = list({plain(name): name for own in inputs.values() for name in own}.values())
    x, whole = input_values(files, channels, inputs, holders, settings)
    kept = np.flatnonzero(whole[order])
    if not len(kept):
        raise InputError(f"{files[0].path}: every row has a gap; list empty columns as data.ignore")
    if dropped := len(order) - len(kept):
        unused.append(
            f"{dropped:,} of {len(order):,} rows were dropped for an empty or infinite value."
        )
    if len(kept) < len(x) or (np.diff(order) < 0).any():
        x = x.take(order[kept], axis=0)
    y, client = y[kept], at(client, kept)
    refuse_fills(x, channels, y, normal, named_channels(settings))
    episode, satellite = at(episode, kept), at(found.satellite, kept)
    if episode is not None and settings.split != "random":
        timed = rows.time is not None
        episode, chained = joined_episodes(episode, satellite, x, y, normal, timed=timed)
        notes = [*notes, *chained]
    platform = pd.factorize(np.array([holder.platform for holder in holders]))[0]
    spelling = spellings(channels)
    return PooledRows(
        x,
        y,
        tuple(channels),
        tuple(classes),
        normal,
        episode=episode,
        stated_episode=at(rows.episode, kept),
        client=client,
        test=test and replace(test, rows=test.rows[kept]),
        event=at(found.event, kept),
        series=at(found.series, kept),
        satellite=satellite,
        original=originals(x, y if client is None else platform[client] * len(classes) + y),
        platform_channels={
            platform: [spelling[plain(name)] for name in own] for platform, own in inputs.items()
        },
        notes=(*unused, *notes, *found.notes),
    )


def _succession(
    files: Sequence[InputFile], rows: OrderedRows, settings: TableSettings
) -> Succession:
    order, client, time = rows.order, rows.client, rows.time
    spare = [*settings.ignore, *files[0].suspects]
    satellite = client
    if client is None:
        named = [name for name in spare if SATELLITE_NAME.fullmatch(plain(name))]
        satellite = next((key for _, key in _keys(files, named, order)), None)
    if all(file.episode is not None for file in files):
        return Succession(satellite, None)
    is_vouched = bool(settings.test_rows) or settings.split == "random"
    needs_order = not (is_vouched or settings.test_clients)
    whole = [name for name in files[0].free.values() if files[0].table[name].dtype.kind in "iu"]
    keys = _keys(files, [*spare, *whole], order)
    found = succession(rows.y, rows.normal, satellite, time, keys, needs_order=needs_order)
    # The user has chosen this split, and nothing says that the file's order is that of time.
    return replace(found, event=None, notes=()) if is_vouched and time is None else found


def _keys(
    files: Sequence[InputFile], names: Sequence[str], order: Ints
) -> Iterator[tuple[str, Ints]]:
    """Those of these columns that have few enough values to name satellites."""
    for name in names:
        columns = [optional_column(file.table, name) for file in files]
        if all(columns):
            cells = pd.concat(file.table[own] for file, own in zip(files, columns, strict=True))
            codes, values = pd.factorize(cells, use_na_sentinel=False)
            if len(values) <= min(MOST_SATELLITES, len(order) // FEWEST_ROWS):
                yield f"the column {quoted(columns[0])}", codes[order]
