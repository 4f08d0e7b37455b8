"""How `sketch` trains a network on draws from summaries: in stages, until its loss settles."""

import math
from collections.abc import Callable

from learning import Compute, Infer, Process, Rows, Train, Weights, cross_entropy, supervised

DRAWN_ROWS = 8192
"""The most that are held in memory for one stage."""
VALIDATION_ROWS = 2048
HIGHEST_RATE = 0.008
"""Higher rates can silence ReLU units for good, which a lower one later does not undo."""
SETTLED_SHARE, SETTLED_NATS = 0.02, 0.002
"""A stage gains little if it lowers the validation loss by less than their sum."""
CUTS, CUT_FACTOR = 3, 4


def train_until_settled(
    weights: Weights,
    draw: Callable[[int], Compute],
    learning_rate: float,
    batch_size: int,
    stage_steps: int,
    most_stages: int,
) -> Process[Weights]:
    """`draw(n)` is the job that gives n fresh rows. One draw is kept aside for validation.

    The rate doubles after each stage, up to `HIGHEST_RATE`, so that a slow start is not taken for
    the end. After that it is cut whenever a stage gains little, and the last cut ends the training.
    A stage that raises the loss is undone, and cuts the rate at once.
    """
    stage_rows = min(DRAWN_ROWS, stage_steps * batch_size)
    validation = yield draw(min(VALIDATION_ROWS, stage_rows))
    lowest, adam = math.inf, None
    rate, cuts = min(learning_rate, HIGHEST_RATE), 0
    for _ in range(most_stages):
        rows = yield draw(stage_rows)
        trained = yield Train(
            supervised, model=weights, batch=rows, steps=stage_steps, learning_rate=rate, adam=adam
        )
        loss = yield from _loss(trained.weights, validation)
        gain = lowest - loss
        if gain > 0:
            weights, adam, lowest = trained.weights, trained.adam, loss
        if gain > 0 and not cuts and rate < HIGHEST_RATE:
            rate = min(2 * rate, HIGHEST_RATE)
        elif gain < SETTLED_SHARE * lowest + SETTLED_NATS:
            rate, cuts = rate / CUT_FACTOR, cuts + 1
        if cuts == CUTS:
            break
    return weights


def _loss(weights: Weights, rows: Rows) -> Process[float]:
    output = yield Infer(weights, rows)
    return float(cross_entropy(output.logits, rows.y).mean())
