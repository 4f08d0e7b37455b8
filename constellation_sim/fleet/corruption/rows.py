"""Wrong labels and noisy sensors, in the rows that clients hold."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from constellation_sim.fleet.corruption.settings import Corruption
from constellation_sim.fleet.corruption.targets import Corrupted
from learning.data.dataset import SCALED_LIMIT, Dataset, Ints, Labelled, Scaler
from learning.seeds import stream


class WrongRows:
    """Changes the rows that clients learn from. Scoring goes on using the true data set."""

    def __init__(self, dataset: Dataset, corrupted: Sequence[Corrupted], seed: int) -> None:
        self._dataset = dataset
        self._causes: dict[str, list[tuple[Corruption, np.random.Generator]]] = defaultdict(list)
        for name, settings, clients in corrupted:
            for client in clients if settings.kind in ("labels", "noise") else ():
                self._causes[client].append((settings, stream(seed, "corrupt rows", name, client)))
        labels = defaultdict(list)
        for own in dataset.clients if self._causes else ():
            labels[own.platform].append(own.train.y)
        self._classes = {name: np.unique(np.concatenate(own)) for name, own in labels.items()}

    def archive(self) -> Dataset:
        """The data set as the nodes hold it at launch."""
        clients = tuple(
            replace(own, train=self.held(n, own.train), validation=self.held(n, own.validation))
            if own.name in self._causes
            else own
            for n, own in enumerate(self._dataset.clients)
        )
        return replace(self._dataset, clients=clients)

    def held(self, client: int, rows: Labelled) -> Labelled:
        """These rows as the client of this number stores them."""
        own = self._dataset.clients[client]
        scaler = self._dataset.platforms[own.platform].scaler
        for settings, random in self._causes.get(own.name, ()):
            rows = _corrupted(rows, settings, self._classes[own.platform], scaler, random)
        return rows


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
