"""Choose the guard that is saved with each node's model, fitting one where it deployed none."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import torch

from learning.data.dataset import Dataset
from learning.guard import FEWEST_VALIDATION_ROWS, HELD_OUT_EVERY, Guard
from learning.jobs import Compute
from learning.rows import Rows
from learning.training.trainer import Trainer

FEWEST_CLASS_ROWS = 10
"""The density of fewer rows would come close to disclosing them, and saved models hold no row."""
FEWEST_OWN_ROWS = 200
"""With fewer, a node's own guard would take much that is known for unknown."""
MOST_VALUES = 1_000_000
"""In the rows to which one guard is fitted, and again in those that set its limit."""
MOST_OWN_GUARDS = 100
MOST_OWN_FLOPS = 2e10
"""For all clients together."""


class FinalClient(NamedTuple):
    """What a client has when the run ends."""

    platform: str
    rows: Rows
    validation: Rows
    guard: Guard | None


class Guards(NamedTuple):
    relay: Mapping[str, Guard | None]
    """By platform."""
    clients: Sequence[Guard | None]


def final_guards(
    dataset: Dataset,
    relay: Mapping[str, Guard | None],
    nodes: Sequence[FinalClient],
    trainer: Trainer,
) -> Guards:
    """A node keeps the guard that it deployed, or else gets one that is fitted to its own rows.

    `relay` has what the relay deployed, for each platform for which it has a model. A node with too
    few rows gets its platform's guard, which like the scaler comes from all its clients' rows. So
    do all clients of a fleet so large that guards of their own would be dear to fit and to save.
    """

    @cache
    def pooled(platform: str) -> tuple[Sequence[Rows], Rows]:
        """All clients' rows, and those that set every limit: one node's few episodes show too
        little of what it will meet."""
        parts = [(node.rows, node.validation) for node in nodes if node.platform == platform]
        if sum(len(validation) for _, validation in parts) < FEWEST_VALIDATION_ROWS:
            parts = [rows.hold_out(HELD_OUT_EVERY) for rows, _ in parts]
        return [rows for rows, _ in parts], _sample([validation for _, validation in parts])

    def fitting(rows: Sequence[Rows], platform: str, fewest: int) -> Compute | None:
        if sum(map(len, rows)) < fewest:
            return None
        sample = _sample(rows)
        sample = sample.of_classes((sample.y.bincount() >= FEWEST_CLASS_ROWS).nonzero()[:, 0])
        if not len(sample):
            return None
        return Guard.fit(sample, pooled(platform)[1], len(dataset.classes), dataset.normal)

    jobs: dict[str | int, Compute | None] = {}
    lacking = [place for place, node in enumerate(nodes) if node.guard is None]
    for place in lacking if len(lacking) <= MOST_OWN_GUARDS else ():
        jobs[place] = fitting([nodes[place].rows], nodes[place].platform, FEWEST_OWN_ROWS)
        if sum(job.flops for job in jobs.values() if job) > MOST_OWN_FLOPS:
            jobs.clear()
            break
    shared = {nodes[place].platform for place in lacking if not jobs.get(place)}
    for name, data in dataset.platforms.items():
        if name in relay and relay[name] is None:
            reference = Rows.of(data.reference, data.channels, data.scaler)
            jobs[f"relay {name}"] = fitting([reference], name, FEWEST_OWN_ROWS)
            if not jobs[f"relay {name}"]:
                shared.add(name)
        if name in shared:
            jobs[f"all {name}"] = fitting(pooled(name)[0], name, 1)

    work = {key: job.function for key, job in jobs.items() if job}
    fitted: dict[str | int, Guard] = dict(zip(work, trainer.map(work.values()), strict=True))
    return Guards(
        {
            name: guard or fitted.get(f"relay {name}") or fitted.get(f"all {name}")
            for name, guard in relay.items()
        },
        [
            node.guard or fitted.get(place) or fitted.get(f"all {node.platform}")
            for place, node in enumerate(nodes)
        ],
    )


def _sample(parts: Sequence[Rows]) -> Rows:
    """Scaled rows, evenly spaced. The largest classes are thinned first, to fit `MOST_VALUES`."""
    y, channels = torch.cat([part.y for part in parts]), parts[0].channels
    most_rows = MOST_VALUES // len(channels)
    by_class = sorted(((y == label).nonzero()[:, 0] for label in y.unique()), key=len)
    kept = torch.zeros(len(y), dtype=torch.bool)
    for done, own in enumerate(by_class):
        count = min(len(own), max(2 * FEWEST_CLASS_ROWS, most_rows // (len(by_class) - done)))
        kept[own[np.linspace(0, len(own) - 1, count).round().astype(int)]] = True
        most_rows -= count
    pieces = zip(parts, kept.split([len(part) for part in parts]), strict=True)
    return Rows(torch.cat([part[own].inputs for part, own in pieces]), y[kept], channels=channels)
