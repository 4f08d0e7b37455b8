"""Part a table at the scenario's start into an archive, and rows that arrive during the run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from learning.data.cuts import groups
from learning.data.dataset import Dataset, Holder, Ints, Labelled, with_test_rows
from learning.data.features import saved_features
from learning.data.live import with_spares
from learning.data.roster import Roster
from learning.data.settings import TableSettings
from learning.data.sources.table.inputs import input_values
from learning.data.sources.table.ordered import OrderedRows, at, held_out
from learning.data.sources.table.pooling import pool_of
from learning.data.sources.table.roles import InputFile
from learning.data.sources.table.stream import StreamedClient, TableStream
from learning.data.sources.table.stream_labels import Labelling, Series, label_stream
from learning.data.splitting.holdout import as_stamp
from learning.data.splitting.partition import members, platform_classes
from learning.data.splitting.pool import PooledRows, partition_rows
from learning.data.splitting.split import episodes
from learning.inputs.errors import SettingError
from learning.inputs.names import listed, positions
from learning.units import HOUR_S

FEWEST_ARCHIVE_ROWS = 30
COMMISSIONING_ROWS = 200
OR_ARCHIVE = "or set `arrival: archive` to have every row on board at launch"


class _Parting(NamedTuple):
    is_archived: NDArray[np.bool_]
    """The rows from before the start, and stand-ins where a platform has next to none."""
    newcomers: list[int]
    """The clients that start with no rows, since others of their platform have an archive."""
    ready_s: dict[str, float]
    """For each platform, when its last stand-in has its label."""
    notes: list[str]


def seconds_from_start(
    rows: OrderedRows, settings: TableSettings, start: datetime | None
) -> NDArray[np.float64] | None:
    """Each row's time on the run's clock, or None if all rows are on board at launch."""
    time, has_dates = rows.time, rows.time is not None and rows.time.dtype.kind == "M"
    if settings.arrival == "archive" or not (settings.arrival or (has_dates and start)):
        return None
    if time is None:
        raise SettingError("data.arrival", "the rows have no time; name its column as data.time")
    if has_dates and start is None:
        raise SettingError("data.arrival", "the rows have dates, so state the scenario's `start`")
    time_s = (time - as_stamp(start)) / np.timedelta64(1, "s") if has_dates and start else time
    if time_s.max() > 0:
        return np.asarray(time_s, float)
    if settings.arrival:
        raise SettingError(
            "data.arrival",
            f"the last row, at {time.max()}, is no later than `start`; start earlier, {OR_ARCHIVE}",
        )
    return None


def live_dataset(
    files: Sequence[InputFile],
    rows: OrderedRows,
    time_s: NDArray[np.float64],
    settings: TableSettings,
    holders: Sequence[Holder],
    seed: int,
) -> Dataset:
    """The archive is audited, split and scaled as if the tables had no later rows."""
    if rows.client is None and len(holders) > 1:
        raise SettingError(
            "data.client",
            "rows from `start` on reach their own satellite, but the data do not say whose each "
            f"is; name that column, {OR_ARCHIVE}",
        )
    client = np.zeros_like(rows.y) if rows.client is None else rows.client
    rows = replace(rows, client=client)
    delay_s = settings.label_delay_h * HOUR_S
    allowed = {
        name: platform_classes(settings, name, rows.classes, rows.normal)
        for name in members(holders)
    }
    # With `split: time`, the test rows are the end of the archive.
    chosen = settings.model_copy(update={"split": "grouped"})
    test = held_out(files, rows, chosen, Roster(holders))
    is_test = np.zeros(len(client), bool) if test is None else test.rows
    is_archived, newcomers, ready_s, notes = _parted(rows, time_s, is_test, delay_s, holders)
    early, arrives = np.flatnonzero(is_archived), ~is_archived & (time_s >= 0)
    if test and not test.rows[early].any():
        raise SettingError(
            test.key,
            f"the test rows, {test.description}, all come after `start`, and the archive needs "
            f"some too; choose earlier ones, {OR_ARCHIVE}",
        )
    pool, dataset = _archive(files, rows, early, newcomers, allowed, settings, holders, seed)

    inputs = pool.platform_channels or {}
    x, whole = input_values(files, pool.channels, inputs, holders, settings)
    may_have = np.array([np.isin(range(len(rows.classes)), allowed[h.platform]) for h in holders])
    later = np.flatnonzero(arrives & whole[rows.order] & may_have[client, rows.y])
    episode = at(rows.episode, later)
    series = client[later] if episode is None else episodes(episode, client[later])
    arriving = Series(client[later], series, time_s[later], rows.y[later], is_test[later])

    steps_s = np.diff(time_s[early])[np.diff(client[early]) == 0]
    period_s = float(np.median(steps_s[steps_s > 0])) if (steps_s > 0).any() else 1
    usual_rows = len(early) / (len(holders) - len(newcomers))
    thinning = max(1, round(usual_rows / (settings.rows_per_client or np.inf)))
    is_new = ~np.isin(rows.classes, dataset.classes)
    platform = np.unique([holder.platform for holder in holders], return_inverse=True)[1]
    rule = Labelling(period_s, delay_s, thinning, settings.history)
    label_s, is_tested, events = label_stream(arriving, is_new, platform, rule)
    by_label = sorted(events, key=lambda event: (event.labelled_s, event.start_s, event.client))
    new = list(dict.fromkeys(rows.classes[e.label] for e in by_label if is_new[e.label]))
    classes = with_spares(dataset.classes, new, settings.spare_classes)
    number = np.array([classes.index(name) if name in classes else -1 for name in rows.classes])

    features, clients, tested = saved_features(dataset.reading), [], []
    for holder, own in zip(holders, groups(arriving.client, len(holders)), strict=True):
        one = StreamedClient(
            x,
            [pool.channels.index(name) for name in inputs[holder.platform]],
            features.get(holder.platform),
            dataset.platforms[holder.platform].scaler,
            rows.order[later[own]],
            series[own],
            arriving.time_s[own],
            number[arriving.y[own]],
            label_s[own],
        )
        clients.append(one)
        held = np.flatnonzero(is_tested[own])
        tested.append((holder.platform, Labelled(one.inputs(held), one.y[held])))
    events = [event._replace(label=int(number[event.label])) for event in events]
    live = TableStream(clients, events, tuple(range(len(dataset.classes), len(classes))), period_s)
    notes.append(f"{len(later):,} rows arrive during the run, each at its own time.")
    if left_out := np.count_nonzero(arrives) - len(later):
        notes.append(f"{left_out:,} later rows have a gap, or no fault of their platform's.")
    if untested := sorted(set(new) - {rows.classes[label] for label in arriving.y[is_tested]}):
        notes.append(f"No event of {listed(untested)} is held out, so no test row has that class.")
    notes = [*dataset.notes, *notes]
    platforms = {k: replace(own, ready_s=ready_s[k]) for k, own in dataset.platforms.items()}
    dataset = replace(dataset, classes=classes, platforms=platforms, live=live, notes=tuple(notes))
    return with_test_rows(dataset, tested)


def _archive(
    files: Sequence[InputFile],
    rows: OrderedRows,
    early: Ints,
    newcomers: Sequence[int],
    allowed: Mapping[str, Sequence[int]],
    settings: TableSettings,
    holders: Sequence[Holder],
    seed: int,
) -> tuple[PooledRows, Dataset]:
    """The data set of the `early` rows. `allowed` are each platform's classes."""
    archive = rows.only(early)
    if archive.normal is None:
        raise SettingError(
            "data.normal",
            "rows arrive from `start` on, and their alarms need normal rows from before it; name "
            f"the normal class, start later, {OR_ARCHIVE}",
        )
    unlearnt = positions(settings.new_faults, rows.classes[1:], "data.new_faults", "fault")
    known = set(archive.classes) - {rows.classes[1 + place] for place in unlearnt}
    faults = {
        name: [rows.classes[label] for label in own if rows.classes[label] in known]
        for name, own in allowed.items()
    }
    pool = replace(pool_of(files, archive, settings, holders), is_archive=True, newcomers=newcomers)
    return pool, partition_rows(pool, settings.model_copy(update={"faults": faults}), holders, seed)


def _parted(
    rows: OrderedRows,
    time_s: NDArray[np.float64],
    is_test: NDArray[np.bool_],
    delay_s: float,
    holders: Sequence[Holder],
) -> _Parting:
    """Scaling needs an archive of each platform, but not of each satellite."""
    assert rows.client is not None
    is_archived, by_client = time_s < 0, groups(rows.client)
    scalable = {
        holder.platform
        for holder, own in zip(holders, by_client, strict=True)
        if np.count_nonzero(is_archived[own] & ~is_test[own]) >= FEWEST_ARCHIVE_ROWS
    }
    newcomers, commissioned, notes = [], [], []
    ready_s = dict.fromkeys(members(holders), 0.0)
    for number, (holder, own) in enumerate(zip(holders, by_client, strict=True)):
        if (count := np.count_nonzero(is_archived[own])) >= FEWEST_ARCHIVE_ROWS:
            continue
        if holder.platform in scalable:
            is_archived[own] &= is_test[own]  # a guard of so few rows would never fall silent
            newcomers.append(number)
        else:
            first = own[count:COMMISSIONING_ROWS]
            is_archived[first] = np.logical_and.accumulate(rows.y[first] == rows.normal)
            if len(stand_ins := first[is_archived[first]]):
                commissioned.append(holder.name)
                labelled_s = float(time_s[stand_ins].max() + delay_s)
                ready_s[holder.platform] = max(ready_s[holder.platform], labelled_s)
    if newcomers:
        notes.append(
            f"With under {FEWEST_ARCHIVE_ROWS} rows before `start`, "
            f"{listed(holders[number].name for number in newcomers)} begin(s) with no training "
            "row and no guard, and raise(s) no alarm until the method brings a model."
        )
    if commissioned:
        notes.append(
            f"There is next to no archive of {listed(commissioned)}, so the first normal rows "
            "stand in for one. The method waits for their labels, until hour "
            f"{max(ready_s.values()) / HOUR_S:.1f}, and so do the alarms of those satellites. A "
            "later `start` avoids this."
        )
    return _Parting(is_archived, newcomers, ready_s, notes)
