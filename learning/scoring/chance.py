"""Test whether a final model's balanced accuracy is more than guessing could score."""

from collections.abc import Mapping

import numpy as np

from learning.data.dataset import Caveat, Dataset, Ints
from learning.scoring.scores import Counts
from learning.seeds import stream

SIGNIFICANCE = 0.01
"""A model is better than chance if guessing does as well in at most this share of trials."""
TRIALS = 20_000


def chance_caveats(dataset: Dataset, confusion: Mapping[str, Counts]) -> list[Caveat]:
    """One caveat or none, on the server's model, or on the clients' if there is no server's."""
    if not confusion:  # without labels, nothing is scored
        return []
    who = "server" if "server" in confusion else "clients"
    counts = confusion[who]
    labels = np.concatenate([platform.test.y for platform in dataset.platforms.values()])
    # Clients are scored on the same rows, so the sum of their counts holds each many times.
    rows = np.minimum(np.bincount(labels, minlength=len(counts)), counts.sum(1).round()).astype(int)
    tested = rows > 0
    if tested.sum() < 2:
        text = "No better than chance, as far as can be told: the test rows hold only one class."
        return [Caveat("chance", text)]
    score = float((counts.diagonal()[tested] / counts.sum(1)[tested]).mean())
    needed = best_by_guessing(rows[tested], counts.sum(0)[tested])
    if score > needed + 1e-9:
        return []
    subject = "the server's model has" if who == "server" else "the clients' models have"
    text = (
        f"No better than chance: {subject} a balanced accuracy of {score:.1%}. Guessing gives"
        f" {1 / tested.sum():.1%}, or by luck up to {needed:.1%} on these {rows.sum():,} test rows."
    )
    return [Caveat("chance", text)]


def best_by_guessing(rows: Ints, answers: Counts) -> float:
    """The balanced accuracy that guessing exceeds in at most `SIGNIFICANCE` of trials.

    The guesser ignores the row, and gives each class as often as the model did (`answers`). Its
    hits among a class's `rows` are binomial. They are drawn, since for a rare class the normal
    approximation fails.
    """
    shares = answers / answers.sum() if answers.any() else np.full(len(rows), 1 / len(rows))
    random, total = stream(0, "chance"), np.zeros(TRIALS)
    for count, share in zip(rows, shares, strict=True):
        total += random.binomial(count, share, TRIALS) / count
    return float(np.quantile(total / len(rows), 1 - SIGNIFICANCE, method="higher"))
