"""Turn one pool of labelled rows into a data set: split, partition and scale it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from learning.data.audit.caveats import event_caveats, satellite_caveats
from learning.data.audit.events import events
from learning.data.cuts import groups
from learning.data.dataset import Caveat, Dataset, Holder, Ints, Raw
from learning.data.features import depths, history_recipe, table_moments
from learning.data.settings import PoolSettings
from learning.data.splitting import partition
from learning.data.splitting.assembly import Placement, assemble, check_classes
from learning.data.splitting.holdout import HeldOut, check_held_out, future
from learning.data.splitting.split import Part, Split, episode_strata, episodes, needed_parts
from learning.data.splitting.stretches import keep_surroundings, short_history_notes, stretches
from learning.seeds import stream


@dataclass(frozen=True)
class PooledRows:
    """Raw rows, in order of time within each client. The arrays have one entry for each row."""

    x: Raw
    y: Ints
    channels: tuple[str, ...]
    classes: tuple[str, ...]
    normal: int | None
    episode: Ints | None = None
    """Rows with one number stay together. Without it, an event is an unbroken run of a fault."""
    stated_episode: Ints | None = None
    """The episodes before the audit joined any. A history never reaches from one into the next."""
    client: Ints | None = None
    """Each row's place among the holders, where the data say who holds it."""
    test: HeldOut | None = None
    """The test rows, where they are not drawn."""
    event: Ints | None = None
    """Each row's event, where the audit has found them. A normal row is an event of its own."""
    series: Ints | None = None
    """Rows with one number follow each other in time. Without it, those of one client do."""
    satellite: Ints | None = None
    """Which rows come from one satellite, whoever holds them. Without it, `client` says so."""
    original: Ints | None = None
    """The row that each is a copy of, or itself. A copy goes where its original does."""
    platform_channels: Mapping[str, Sequence[str]] | None = None
    """The channels of those platforms that have only some. `data.channels` picks among them."""
    platform_faults: Mapping[str, Sequence[str]] | None = None
    """The faults of those platforms that have only some, unless `data.faults` says otherwise."""
    notes: tuple[str, ...] = ()
    window: int = 1
    """Each run of so many columns is one channel, and is scaled as one."""
    is_archive: bool = False
    """More rows will arrive, or none has a label, so these may all be normal."""
    newcomers: Sequence[int] = ()
    """The clients whose training rows are all yet to come."""


def partition_rows(
    pool: PooledRows, settings: PoolSettings, holders: Sequence[Holder], seed: int
) -> Dataset:
    """The scaled data set. Which row goes where never depends on `pool.x`."""
    if settings.split == "time" and pool.test is None:
        pool = replace(pool, test=future(settings.test_fraction, None, None, _series(pool)))
    classes = _classes_by_platform(pool, settings, holders)
    columns = {platform: _columns(pool, settings, platform) for platform in classes}
    split = _split(pool, settings, holders, classes, seed)
    notes = [*pool.notes, *_notes(pool, settings, split)]
    if recipe := history_recipe(settings.history):
        order, series = _in_time(pool)
        depth, place = depths(stretches(split, order, series)), np.argsort(order)
        notes += short_history_notes(depth[split.part[order] != Part.UNUSED], recipe.samples)

    def values(rows: Ints, platform: str) -> Raw:
        own = columns[platform]
        if recipe:
            return table_moments(pool.x, own, order, depth, place[rows], recipe.samples)
        x = pool.x.take(rows, axis=0)
        return x if own == list(range(len(pool.channels))) else x.take(own, axis=1)

    placed = Placement(
        pool.y,
        split.part,
        split.client,
        pool.classes,
        pool.normal,
        classes,
        {platform: [pool.channels[i] for i in own] for platform, own in columns.items()},
        values,
        clients_own_rows=pool.client is not None,
        fixed_test=pool.test is not None,
        newcomers=pool.newcomers,
        window=pool.window,
        recipe=recipe,
        fewest_classes=1 if pool.is_archive else 2,
    )
    dataset = assemble(placed, settings, holders, seed, notes)
    return replace(dataset, caveats=(*_caveats(pool, settings, split), *dataset.caveats))


def _series(pool: PooledRows) -> Ints:
    known = (own for own in (pool.series, pool.client) if own is not None)
    return next(known, np.zeros(len(pool.y), np.int64))


def _in_time(pool: PooledRows) -> tuple[Ints, Ints]:
    """The rows by satellite, episode and time, and in that order a number for each such series."""
    series = pool.satellite if pool.series is None and pool.satellite is not None else _series(pool)
    episode = pool.episode if pool.stated_episode is None else pool.stated_episode
    if episode is not None:
        series = episodes(episode, series)
    order = np.argsort(series, kind="stable")
    return order, series[order]


def _columns(pool: PooledRows, settings: PoolSettings, platform: str) -> list[int]:
    offered = (pool.platform_channels or {}).get(platform, pool.channels)
    places = {name: place for place, name in enumerate(pool.channels)}
    return [places[offered[i]] for i in partition.platform_channels(settings, platform, offered)]


def _classes_by_platform(
    pool: PooledRows, settings: PoolSettings, holders: Sequence[Holder]
) -> dict[str, list[int]]:
    chosen = settings.model_copy(
        update={"faults": {**(pool.platform_faults or {}), **settings.faults}}
    )
    classes = {}
    for platform, own in partition.members(holders).items():
        y = pool.y if pool.client is None else pool.y[np.isin(pool.client, own)]
        counts = np.bincount(y, minlength=len(pool.classes))
        allowed = partition.platform_classes(chosen, platform, pool.classes, pool.normal)
        classes[platform] = [label for label in allowed if counts[label]]
    return classes


def _split(
    pool: PooledRows,
    settings: PoolSettings,
    holders: Sequence[Holder],
    classes: Mapping[str, Sequence[int]],
    seed: int,
) -> Split:
    """Give every row its part and its client."""
    client = np.zeros(len(pool.y), np.int64) if pool.client is None else pool.client.copy()
    series = _series(pool)
    order = np.lexsort((series, client))
    grouped = settings.split != "random"
    has_episodes = pool.episode is not None and grouped
    strata, unit = pool.y, np.empty_like(client)
    if pool.episode is not None and has_episodes:
        unit = episodes(pool.episode, client)
        strata = episode_strata(unit, pool.y, len(pool.classes), pool.normal)
        order = np.argsort(unit, kind="stable")
    elif grouped and pool.event is not None:
        unit = pool.event
    elif grouped:
        unit[order] = events(pool.y[order], series[order], pool.normal)
    else:
        unit[order] = np.arange(len(order))
    part = np.full(len(pool.y), Part.UNUSED, np.int8)
    has_events = grouped and not has_episodes
    split = Split(settings, pool.y, unit, has_events, pool.normal, client, part)
    shares = None
    if pool.client is None:
        shares = partition.class_shares(settings, holders, classes, pool.normal, seed, pool.classes)
    else:
        partition.refuse_partition_keys(settings, "the data say which client holds each row")
    needed = [Part.TRAIN, *needed_parts(settings, test=pool.test is None)]
    for lot, rows in _lots(pool, order, holders, classes):
        part[rows] = Part.TRAIN
        if pool.test is not None:
            part[rows] = pool.test.parts(rows, unit, pool.original)
            check_held_out(pool.y[rows], part[rows], pool.classes, pool.normal, pool.test)
        free = rows[part[rows] == Part.TRAIN]
        copies = free[:0]
        if pool.original is not None:
            is_copy = (pool.original[free] != free) & (part[pool.original[free]] == Part.TRAIN)
            free, copies = free[~is_copy], free[is_copy]
        for stratum, own in enumerate(groups(strata[free], len(pool.classes))):
            if len(own):
                rng = stream(seed, "split", lot, stratum)
                assigned = None if shares is None else _stratum_shares(shares, stratum)
                split.assign(stratum, free[own], assigned, pool.test is None, rng)
        if pool.original is not None:
            part[copies] = part[pool.original[copies]]
            if shares is not None:
                client[copies] = client[pool.original[copies]]
        if shares is not None and has_episodes:
            # An episode with several faults can bring a client one that it is not to hold.
            held = rows[part[rows] <= Part.VALIDATION]
            part[held[shares[client[held], pool.y[held]] == 0]] = Part.UNUSED
        if settings.history > 1 and has_events:
            in_time, numbers = _in_time(pool)
            movable = np.zeros(len(part), bool)
            movable[rows] = True
            if pool.original is not None:
                movable &= np.bincount(pool.original)[pool.original] == 1
            keep_surroundings(split, in_time, numbers, movable, settings.history, pool.test is None)
        counted = f"row(s){lot}" + (", kept together by episode," if has_episodes else "")
        check_classes(pool.y[rows], part[rows], pool.classes, needed, counted)
    return split


def _stratum_shares(shares: NDArray[np.float64], stratum: int) -> NDArray[np.float64]:
    """The episodes of a fault that no platform has still hold other rows, which all may get."""
    if stratum < shares.shape[1] and shares[:, stratum].any():
        return shares[:, stratum]
    return np.full(len(shares), 1 / len(shares))


def _lots(
    pool: PooledRows, order: Ints, holders: Sequence[Holder], classes: Mapping[str, Sequence[int]]
) -> Iterator[tuple[str, Ints]]:
    """The rows that are split together: all of them, or each platform's if clients own theirs."""
    y = pool.y[order]
    if pool.client is None:
        yield "", order[np.isin(y, [label for own in classes.values() for label in own])]
        return
    for platform, own in partition.members(holders).items():
        belongs = np.isin(pool.client[order], own) & np.isin(y, classes[platform])
        yield f" on platform {platform}", order[belongs]


def _notes(pool: PooledRows, settings: PoolSettings, split: Split) -> Iterator[str]:
    """What a reader must know about how the rows were split."""
    if settings.split == "random":
        yield "Rows were split at random, so test rows can have neighbours among the training rows."
    if pool.original is not None:
        is_copy = pool.original != np.arange(len(pool.y))
        if pool.test is not None:
            is_copy &= ~(pool.test.rows & pool.test.rows[pool.original])
        if copies := np.count_nonzero(is_copy):
            yield f"{copies:,} row(s) are copies of others, and stay on one side of the split."
    yield from split.notes(pool.classes, "event" if split.has_events else "episode")
    if pool.test is not None:
        yield from pool.test.notes(pool.y, split.part, pool.classes)
        if pool.episode is not None and len(_on_both_sides(split.unit, split)):
            yield "Some episodes have both test rows and other rows."
    if left_out := np.count_nonzero(split.part == Part.UNUSED):
        or_leak = "" if pool.test is None else ", or they would tie test rows to training rows"
        yield (
            f"{left_out:,} rows were left out, as their platform or client has no such "
            f"fault{or_leak}."
        )


def _caveats(pool: PooledRows, settings: PoolSettings, split: Split) -> Iterator[Caveat]:
    satellite = pool.client if pool.satellite is None else pool.satellite
    if satellite is not None:
        yield from satellite_caveats(pool.y, satellite, pool.classes, pool.normal)
    cut = split.cut_for_test(pool.classes)
    if pool.test is not None or settings.split == "random":
        unit = pool.event if pool.episode is None else episodes(pool.episode, _series(pool))
        cut = [] if unit is None else [pool.classes[i] for i in _on_both_sides(unit, split)]
    yield from event_caveats(cut, "event" if pool.episode is None else "episode")


def _on_both_sides(unit: Ints, split: Split) -> Ints:
    """The classes with test rows in a unit that also has training or reference rows."""
    learnt = np.zeros(unit.max() + 1, bool)
    learnt[unit[(split.part == Part.TRAIN) | (split.part == Part.REFERENCE)]] = True
    return np.unique(split.y[(split.part == Part.TEST) & learnt[unit]])
