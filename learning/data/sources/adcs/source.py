"""Decide how many rows of each class every split needs, and fly the episodes that supply them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from learning.data.dataset import ClientData, Dataset, Holder, Ints, Labelled
from learning.data.scaling import RawPlatform, scaled_dataset
from learning.data.settings import AdcsSettings
from learning.data.sources.adcs.design import LARGE, SMALL, Design
from learning.data.sources.adcs.faults import FAULTS, HEALTHY
from learning.data.sources.adcs.sampling import Demand, draw_rows
from learning.data.sources.adcs.telemetry import channels
from learning.data.splitting.partition import (
    class_shares,
    members,
    platform_channels,
    platform_classes,
)
from learning.inputs.errors import SettingError
from learning.seeds import stream

NORMAL = 0
FAULT_SHARE = 1 / 3
MAX_ROWS = 30_000_000
"""For the whole fleet: about 8 GB while they are scaled."""
# Rows of one episode share a fault size and wheel speeds, so even a few rows need several.
FEWEST_TRAINING_EPISODES = 4
FEWEST_PLATFORM_EPISODES = 12


def input_files(settings: AdcsSettings) -> list[Path]:
    return []


def load(settings: AdcsSettings, holders: Sequence[Holder], seed: int) -> Dataset:
    """Simulate every client's telemetry. No episode serves two splits or two clients."""
    if (rows := settings.rows_per_client * len(holders)) > MAX_ROWS:
        raise SettingError(
            "data.rows_per_client",
            f"{len(holders):,} clients would need {rows:,} rows, over the limit of {MAX_ROWS:,}; "
            f"lower it to {MAX_ROWS // len(holders):,} or less",
        )
    fleet = members(holders)
    faults = {platform: _fault_indices(settings, platform) for platform in fleet}
    named = {name for by_name in faults.values() for name in by_name}
    classes = ["normal", *(f.name for each in FAULTS.values() for f in each if f.name in named)]
    labels = {p: [NORMAL, *map(classes.index, by_name)] for p, by_name in faults.items()}
    shares = class_shares(settings, holders, labels, NORMAL, seed)

    clients: dict[int, ClientData] = {}
    platforms = {}
    for platform, indices in fleet.items():
        design = _design(platform)
        columns = platform_channels(settings, platform, channels(design))
        demands = _demands(settings, shares[np.ix_(indices, labels[platform][1:])])
        states = np.array([HEALTHY, *faults[platform].values()])
        drawn = draw_rows(design, len(indices), states, demands, stream(seed, "adcs", platform))
        test, reference, *held = (
            Labelled(rows.x.take(columns, axis=1), np.take(labels[platform], rows.y))
            for rows in drawn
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
    return scaled_dataset(classes, NORMAL, in_order, platforms, synthetic=True, notes=notes)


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
