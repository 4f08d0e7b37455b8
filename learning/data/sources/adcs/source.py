"""Decide how many rows of each class every split needs, and fly the episodes that supply them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from learning.data.dataset import ClientData, Dataset, Holder, Ints, Labelled, with_test_rows
from learning.data.features import history_recipe, saved_features
from learning.data.live import with_spares
from learning.data.scaling import RawPlatform, model_inputs, scaled_dataset
from learning.data.settings import AdcsSettings
from learning.data.sources.adcs.design import LARGE, SMALL, Design
from learning.data.sources.adcs.episodes import draw_satellites
from learning.data.sources.adcs.faults import FAULTS, HEALTHY
from learning.data.sources.adcs.sampling import Demand, draw_rows
from learning.data.sources.adcs.stream import AdcsStream, StreamedPlatform, script
from learning.data.sources.adcs.telemetry import Recorder, channels
from learning.data.splitting.partition import (
    class_shares,
    members,
    platform_channels,
    platform_classes,
)
from learning.inputs.errors import SettingError
from learning.inputs.names import positions
from learning.memory import require_memory
from learning.seeds import stream

NORMAL = 0
FAULT_SHARE = 1 / 3
MAX_ROWS = 30_000_000
"""For the whole fleet. With history, a quarter of that."""
MAX_BYTES = 8e9
"""What so many rows take while they are scaled."""
# Rows of one episode share a fault size and wheel speeds, so even a few rows need several.
FEWEST_TRAINING_EPISODES = 4
FEWEST_PLATFORM_EPISODES = 12
FEWEST_NEW_EPISODES = 40
"""So that one test episode moves the recall of a new fault by no more than 2.5 points."""


def input_files(settings: AdcsSettings) -> list[Path]:
    return []


def load(
    settings: AdcsSettings, holders: Sequence[Holder], seed: int, start: datetime | None
) -> Dataset:
    """Simulate every client's telemetry. No episode serves two splits or two clients."""
    most = MAX_ROWS if settings.history == 1 else MAX_ROWS // 4
    if (rows := settings.rows_per_client * len(holders)) > most:
        raise SettingError(
            "data.rows_per_client",
            f"{len(holders):,} clients would need {rows:,} rows, over the limit of {most:,}; "
            f"lower it to {most // len(holders):,} or less",
        )
    require_memory(rows * MAX_BYTES / most, "data.rows_per_client", f"{rows:,} rows")
    fleet = members(holders)
    faults = {platform: _fault_indices(settings, platform) for platform in fleet}
    offered = [f.name for each in FAULTS.values() for f in each]
    offered = [name for name in offered if any(name in own for own in faults.values())]
    new = [offered[i] for i in positions(settings.new_faults, offered, "data.new_faults", "fault")]
    classes = ["normal", *(name for name in offered if name not in new)]
    known = {p: {n: i for n, i in own.items() if n not in new} for p, own in faults.items()}
    labels = {p: [NORMAL, *map(classes.index, own)] for p, own in known.items()}
    scripted = script(settings, holders, {platform: list(own) for platform, own in faults.items()})
    shares = class_shares(settings, holders, labels, NORMAL, seed, classes)

    clients: dict[int, ClientData] = {}
    platforms, flown = {}, {}
    for platform, indices in fleet.items():
        design = _design(platform)
        columns = platform_channels(settings, platform, channels(design))
        demands = _demands(settings, shares[np.ix_(indices, labels[platform][1:])])
        states = np.array([HEALTHY, *known[platform].values()])
        recorder = Recorder(design, columns, settings.history)
        rng = stream(seed, "adcs", platform)
        satellites = draw_satellites(design, len(indices), rng)
        flown[platform] = satellites, recorder
        drawn = draw_rows(recorder, satellites, states, demands, rng)
        test, reference, *held = (
            Labelled(rows.x, np.take(labels[platform], rows.y)) for rows in drawn
        )
        names = tuple(channels(design)[column] for column in columns)
        platforms[platform] = RawPlatform(names, test, reference)
        for index, train, validation in zip(indices, held[::2], held[1::2], strict=True):
            clients[index] = ClientData(holders[index].name, platform, train, validation)

    notes = ["The telemetry is synthetic, from a simulated attitude control system."]
    notes += [
        f"Platform {platform} has the channels and faults of the synthetic type small."
        for platform in fleet
        if platform != _design(platform).name
    ]
    in_order = [clients[index] for index in range(len(holders))]
    archive = scaled_dataset(
        classes,
        NORMAL,
        in_order,
        platforms,
        scaling=settings.scaling,
        synthetic=True,
        notes=notes,
        recipe=history_recipe(settings.history),
    )

    if settings.arrival != "live":
        return archive
    features = saved_features(archive.reading)
    streamed = [
        StreamedPlatform(
            name, fleet[name], *flown[name], faults[name], features.get(name), data.scaler
        )
        for name, data in archive.platforms.items()
    ]
    by_label = [event.fault for event in sorted(scripted, key=lambda e: (e.end, e.first, e.client))]
    new = list(dict.fromkeys([*(name for name in by_label if name in new), *new]))
    widened = with_spares(classes, new, settings.spare_classes)
    live = AdcsStream(settings, streamed, scripted, widened, seed)
    tests = (
        (own.name, rows)
        for own in streamed
        for rows in _new_tests(settings, own, widened, new, seed)
    )
    return with_test_rows(replace(archive, classes=widened, live=live), tests)


def _new_tests(
    settings: AdcsSettings,
    platform: StreamedPlatform,
    classes: Sequence[str],
    new: Sequence[str],
    seed: int,
) -> Iterator[Labelled]:
    """Test rows of each new fault, from satellites of the type that are not in the fleet."""
    if not (own := [name for name in platform.states if name in new]):
        return
    rows = settings.test_fraction * settings.rows_per_client * len(platform.clients)
    each = max(round(rows * FAULT_SHARE / len(platform.states)), FEWEST_NEW_EPISODES)
    demand = Demand(np.full(len(own), each), None, FEWEST_NEW_EPISODES)
    rng = stream(seed, "new faults", platform.name)
    others = draw_satellites(platform.recorder.design, FEWEST_NEW_EPISODES, rng)
    states = np.array([platform.states[name] for name in own])
    [drawn] = draw_rows(platform.recorder, others, states, [demand], rng)
    x = model_inputs(drawn.x, platform.features, platform.scaler)
    yield Labelled(x, np.take([classes.index(name) for name in own], drawn.y))


def _design(platform: str) -> Design:
    return LARGE if platform == LARGE.name else SMALL


def _fault_indices(settings: AdcsSettings, platform: str) -> dict[str, int]:
    """The platform's faults, each with its place among those of its type."""
    names = [fault.name for fault in FAULTS[_design(platform)]]
    return {names[index]: index for index in platform_classes(settings, platform, names, None)}


def _demands(settings: AdcsSettings, shares: NDArray[np.float64]) -> list[Demand]:
    """A platform's test and reference rows, then each client's training and validation rows.

    `shares` is [clients, faults].
    """
    rows, (clients, faults) = settings.rows_per_client, shares.shape
    demands = []
    for fraction in (settings.test_fraction, settings.reference_fraction):
        counts = _class_counts(round(fraction * rows * clients), np.ones(faults))
        covering = np.maximum(counts, fraction > 0)
        demands.append(Demand(covering, None, FEWEST_PLATFORM_EPISODES))
    for client, weights in enumerate(shares):
        train = _class_counts(max(round(settings.train_fraction * rows), 1), weights)
        validation = _class_counts(round(settings.validation_fraction * rows), weights)
        demands += [Demand(train, client, FEWEST_TRAINING_EPISODES), Demand(validation, client, 1)]
    return demands


def _class_counts(rows: int, weights: NDArray[np.float64]) -> Ints:
    """Normal rows, then each fault's by its weight. With no fault to hold, all are normal."""
    edges = np.round(rows * FAULT_SHARE * weights.cumsum() / (weights.sum() or 1)).astype(np.int64)
    faulty = np.diff(edges, prepend=0)
    return np.concatenate([[rows - faulty.sum()], faulty])
