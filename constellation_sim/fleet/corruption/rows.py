"""Wrong labels and noisy sensors, in the rows that clients hold."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from constellation_sim.fleet.corruption.settings import Corruption
from constellation_sim.fleet.corruption.targets import Corrupted
from learning.data.dataset import SCALED_LIMIT, Dataset, Ints, Labelled, Scaler
from learning.seeds import stream


def on_board(dataset: Dataset, corrupted: Sequence[Corrupted], seed: int) -> Dataset:
    """The data set as the nodes hold it. Scoring goes on using the true one."""
    if not (of_rows := [each for each in corrupted if each.settings.kind in ("labels", "noise")]):
        return dataset
    clients = {client.name: client for client in dataset.clients}
    classes = {
        platform: np.unique(
            np.concatenate([c.train.y for c in dataset.clients if c.platform == platform])
        )
        for platform in dataset.platforms
    }
    for name, settings, struck in of_rows:
        for client in map(clients.__getitem__, struck):
            random = stream(seed, "corrupt rows", name, client.name)
            scaler = dataset.platforms[client.platform].scaler
            train, validation = (
                _corrupted(rows, settings, classes[client.platform], scaler, random)
                for rows in (client.train, client.validation)
            )
            clients[client.name] = replace(client, train=train, validation=validation)
    return replace(dataset, clients=tuple(clients.values()))


def _corrupted(
    rows: Labelled, settings: Corruption, classes: Ints, scaler: Scaler, random: np.random.Generator
) -> Labelled:
    if settings.kind == "labels":
        return replace(rows, y=_mislabelled(rows.y, settings.wrong_fraction, classes, random))
    noise = settings.noise_std * random.standard_normal(rows.x.shape, np.float32)
    if rows.x.dtype == np.uint8:  # unscaled, and a sensor saturates
        noise *= scaler.scale.reshape(rows.x.shape[1:])
        return replace(rows, x=np.rint(rows.x + noise).clip(0, 255).astype(np.uint8))
    return replace(rows, x=(rows.x + noise).clip(-SCALED_LIMIT, SCALED_LIMIT))


def _mislabelled(y: Ints, share: float, classes: Ints, random: np.random.Generator) -> Ints:
    """Symmetric label noise: each chosen row gets any of the other classes, with equal chance."""
    chosen, y = random.permutation(len(y))[: round(share * len(y))], y.copy()
    steps = random.integers(1, max(len(classes), 2), len(chosen))
    y[chosen] = classes[(classes.searchsorted(y[chosen]) + steps) % len(classes)]
    return y
