"""The `recordings` source: split signals in time, and only then cut them into windows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from learning.data.audit.caveats import event_caveats
from learning.data.audit.channels import passed_over_notes
from learning.data.cuts import groups, run_lengths, run_starts, thin
from learning.data.dataset import Dataset, Holder, Ints
from learning.data.features import Recipe
from learning.data.files import require
from learning.data.layout import FileLayout
from learning.data.settings import RecordingsSettings
from learning.data.sources.recordings import signals
from learning.data.sources.recordings.joined_signal import (
    JoinedSignal,
    common_rate,
    rate_caveats,
    rate_notes,
    read_joined,
)
from learning.data.sources.recordings.manifest import Entry, read_manifest
from learning.data.splitting import partition
from learning.data.splitting.assembly import Placement, assemble, check_classes
from learning.data.splitting.holdout import HeldOut, check_held_out
from learning.data.splitting.split import Part, Split, needed_parts
from learning.inputs.errors import InputError, SettingError
from learning.inputs.names import listed, natural_order, plain, positions, quoted
from learning.seeds import stream


def input_files(settings: RecordingsSettings) -> list[Path]:
    entries = read_manifest(require(settings.file, "data.file"))
    return [settings.file, *dict.fromkeys(entry.file for entry in entries)]


def load(
    settings: RecordingsSettings, holders: Sequence[Holder], seed: int, start: datetime | None
) -> Dataset:
    entries = read_manifest(require(settings.file, "data.file"))
    classes, normal = partition.ordered_classes([e.label for e in entries], settings.normal)
    conditions = sorted({entry.condition for entry in entries}, key=natural_order)
    labels = np.array([classes.index(entry.label) for entry in entries])
    places = {name: place for place, name in enumerate(conditions)}
    cells = labels * len(conditions) + [places[entry.condition] for entry in entries]
    by_platform = {
        platform: partition.platform_classes(settings, platform, classes, normal)
        for platform in partition.members(holders)
    }
    shares = partition.class_shares(settings, holders, by_platform, normal, seed, classes)
    own_classes, own_conditions = _client_choices(settings, len(holders), classes, conditions)
    shares = np.pad(shares, [(0, 0), (0, len(classes) - shares.shape[1])])
    in_use = shares.sum(axis=0) > 0
    tested = positions(settings.test_conditions, conditions, "data.test_conditions", "condition")

    audited = any(platform not in settings.channels for platform in by_platform)
    rate_hz = common_rate(settings, entries)
    joined = read_joined(settings, entries, rate_hz, labels, normal, audited)
    slot_cell = cells[joined.slot_recording]
    notes = [*passed_over_notes(joined.passed_over), *rate_notes(entries, rate_hz, settings.window)]
    if copies := [entries[place].file.name for place in joined.repeated]:
        notes.append(f"Left out as copies of other recordings: {listed(copies)}.")
    split = _unassigned(settings, joined, slot_cell)
    for cell, slots in enumerate(groups(slot_cell)):
        label, place = divmod(cell, len(conditions))
        if in_use[label] and place in tested:
            split.part[slots] = Part.TEST
        elif len(slots) and in_use[label]:
            assigned = shares[:, label] * own_classes[:, label] * own_conditions[:, place]
            _assign(split, cell, slots, assigned, not tested, stream(seed, "split", cell))
    held = np.unique(slot_cell[split.part == Part.TRAIN] // len(conditions))

    starts, slot = _window_starts(settings, joined, split)
    part, client = split.part[slot], split.client[slot]
    y, condition = np.divmod(slot_cell[slot], len(conditions))
    if tested:
        description = f"the windows of {listed(conditions[place] for place in tested)}"
        test = HeldOut(part == Part.TEST, "data.test_conditions", description)
        check_held_out(y[in_use[y]], part[in_use[y]], classes, normal, test)
        notes += test.notes(y, part, classes)
    needed = needed_parts(settings, test=not tested)
    check_classes(y[in_use[y]], part[in_use[y]], classes, needed, "window(s)")
    _keep_rows_per_class(settings, holders, classes, y, condition, part, client, seed)

    read = {name: _inputs(settings, name, joined) for name in by_platform}
    samples = {name: joined.samples[:, own] for name, own in read.items()}
    names = {name: [joined.signals[place] for place in own] for name, own in read.items()}
    recipe = Recipe("spectrum", settings.window) if settings.features == "spectrum" else None
    placed = Placement(
        y,
        part,
        client,
        classes,
        normal,
        by_platform,
        {
            name: own if recipe else signals.window_channels(own, settings.window)
            for name, own in names.items()
        },
        lambda rows, name: signals.windows(samples[name], starts[rows], settings.window),
        fixed_test=bool(tested),
        window=1 if recipe else settings.window,
        recipe=recipe,
        condition=condition,
        client_conditions=[
            () if tested or own.all() else tuple(np.flatnonzero(own).tolist())
            for own in own_conditions
        ],
    )
    strata = [name for name in classes for _ in conditions]
    notes += split.notes(strata, "recording")
    if len(unheld := np.setdiff1d(np.flatnonzero(in_use), held)):
        notes.append(f"No client holds {listed(classes[label] for label in unheld)}.")
    dataset = assemble(placed, settings, holders, seed, [*joined.notes, *notes])
    return replace(
        dataset,
        files=dict.fromkeys([settings.file, *(entry.file for entry in entries)]),
        reading={**_reading(settings, entries, joined, rate_hz), **dataset.reading},
        caveats=(
            *rate_caveats(entries, rate_hz),
            *event_caveats(split.cut_for_test(strata), "recording"),
            *dataset.caveats,
        ),
    )


def _inputs(settings: RecordingsSettings, platform: str, joined: JoinedSignal) -> list[int]:
    """The places of the signals that a platform reads."""
    own = partition.platform_channels(settings, platform, joined.signals)
    if platform not in settings.channels:
        own = [place for place in own if joined.signals[place] not in joined.passed_over]
    if not own:
        raise InputError(f"{settings.file}: no signal is left as an input; add a channel")
    return own


def _client_choices(
    settings: RecordingsSettings, clients: int, classes: Sequence[str], conditions: Sequence[str]
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Which classes, and which conditions, each client may hold."""
    if len(settings.clients) not in (0, clients):
        raise SettingError(
            "data.clients",
            f"{len(settings.clients)} are listed, but the scenario has {clients} clients; "
            "list one for each, or set it to null",
        )
    if any(choice.classes for choice in settings.clients):
        partition.refuse_partition_keys(
            settings, "data.clients says which classes each client holds"
        )

    def chosen(key: str, kind: str, known: Sequence[str]) -> NDArray[np.bool_]:
        allowed = np.ones((clients, len(known)), bool)
        for index, choice in enumerate(settings.clients):
            if wanted := getattr(choice, key):
                places = positions(wanted, known, f"data.clients.{index}.{key}", kind)
                allowed[index] = np.isin(np.arange(len(known)), places)
        return allowed

    return chosen("classes", "class", classes), chosen("conditions", "condition", conditions)


def _unassigned(settings: RecordingsSettings, joined: JoinedSignal, cell: Ints) -> Split:
    """A split in which each pair of class and condition is a stratum, and a recording a unit."""
    part = np.full(len(cell), Part.UNUSED, np.int8)
    return Split(settings, cell, joined.slot_recording, False, None, np.zeros_like(cell), part)


def _assign(
    split: Split,
    cell: int,
    slots: Ints,
    shares: NDArray[np.float64],
    draw_test: bool,
    rng: np.random.Generator,
) -> None:
    """Split one class at one condition. It is tested on even if no client holds it."""
    split.part[slots] = Part.TRAIN
    split.assign(cell, slots, shares / shares.sum() if shares.any() else None, draw_test, rng)
    if not shares.any():
        split.part[slots[split.part[slots] <= Part.VALIDATION]] = Part.UNUSED


def _window_starts(
    settings: RecordingsSettings, joined: JoinedSignal, split: Split
) -> tuple[Ints, Ints]:
    """The first sample of every window, and a slot of the run that it lies in."""
    clients = split.client.max() + 1
    run = (joined.slot_recording * clients + split.client) * len(Part) + split.part
    first_slots, stride = run_starts(run), settings.stride or settings.window
    room = run_lengths(run) * joined.slot_samples - 2 * joined.guard - settings.window
    counts = room // stride + 1
    slot = np.repeat(first_slots, counts)
    within = np.arange(len(slot)) - np.repeat(np.cumsum(counts) - counts, counts)
    return slot * joined.slot_samples + joined.guard + within * stride, slot


def _keep_rows_per_class(
    settings: RecordingsSettings,
    holders: Sequence[Holder],
    classes: Sequence[str],
    y: Ints,
    condition: Ints,
    part: NDArray[np.int8],
    client: Ints,
    seed: int,
) -> None:
    """Drop all but `rows_per_class` training windows, and the others but test ones in step."""
    if settings.rows_per_class is None:
        return
    before_split = settings.rows_per_class / settings.train_fraction
    wanted = {
        Part.TRAIN: settings.rows_per_class,
        Part.VALIDATION: round(before_split * settings.validation_fraction),
        Part.REFERENCE: round(before_split * settings.reference_fraction * len(holders)),
    }
    for kind, count in wanted.items():
        rows = np.flatnonzero(part == kind)
        owner = client[rows] * (kind != Part.REFERENCE)
        for key, own in enumerate(groups(owner * len(classes) + y[rows])):
            holder, label = divmod(key, len(classes))
            if kind == Part.TRAIN and 0 < len(own) < count:
                raise SettingError(
                    "data.rows_per_class",
                    f"only {len(own)} training windows of {quoted(classes[label])} fit in the "
                    f"share of {holders[holder].name}; lower it, or shorten data.stride",
                )
            kept = thin(condition[rows[own]], count, stream(seed, "windows", kind.name, key))
            part[np.delete(rows[own], kept)] = Part.UNUSED


def _reading(
    settings: RecordingsSettings,
    entries: Sequence[Entry],
    joined: JoinedSignal,
    rate_hz: float | None,
) -> Mapping[str, object]:
    """What it takes to cut a new file into the same rows."""
    # A new file need not have the signals that no model reads, unless places alone name them.
    unread = {
        name for name in joined.passed_over if plain(name) not in partition.named_channels(settings)
    }
    if joined.signals == signals.numbered_signals(len(joined.signals)):
        unread = set()
    return {
        "window": settings.window,
        "stride": settings.stride or settings.window,
        "sample_rate_hz": rate_hz,
        "recorded_rates_hz": sorted({entry.sample_rate_hz or 0 for entry in entries} - {0}),
        "signals": [name for name in joined.signals if name not in unread],
        "variables": list(entries[0].variables),
        "manifest": settings.file.name,
        **settings.model_dump(mode="json", include=set(FileLayout.model_fields), exclude_none=True),
    }
