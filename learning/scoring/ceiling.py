"""Boosted trees on the rows that `centralized` trains on: what the data allow, on the ground."""

from collections.abc import Callable, Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from learning.data.dataset import Dataset, Float32s, Ints
from learning.inputs.extras import require_extra
from learning.rows import Rows
from learning.scoring.scores import Counts, Figures, confusion_of, figures

CLASS_WEIGHTS = (None, "balanced")
"""Which is better depends on the data, so the validation rows choose."""
L2_REGULARIZATION = 1.0
"""Without any, boosting diverges on rare classes."""


def require_trees() -> None:
    require_extra("ceiling", "`ceiling: true`", "sklearn")


def ceiling_scores(dataset: Dataset, seed: int, workers: int | None) -> dict[str, float | None]:
    """Each platform has its own trees, and all are scored together, as the server's models are."""
    with threadpool_limits(workers, "openmp"):
        counts = np.sum([_tested(dataset, name, seed) for name in dataset.platforms], axis=0)
    found = figures(counts, dataset.normal)
    return {f"ceiling_{name}": getattr(found, name, None) for name in Figures._fields}


def _tested(dataset: Dataset, platform: str, seed: int) -> Counts:
    data = dataset.platforms[platform]
    own = [client for client in dataset.clients if client.platform == platform]
    train, validation, test = (
        Rows.joined(Rows.of(part, data.channels, data.scaler) for part in parts)
        for parts in (
            [*(client.train for client in own), data.reference],
            [client.validation for client in own],
            [data.test],
        )
    )

    def counts(predict: Callable[[Float32s], Ints], rows: Rows) -> Counts:
        return confusion_of(rows.y.numpy(), predict(rows.inputs.numpy()), len(dataset.classes))

    def validated(predict: Callable[[Float32s], Ints]) -> float:
        found = figures(counts(predict, validation), None) if len(validation) else None
        return found.balanced_accuracy if found else 0

    return counts(max(_fitted(train, seed), key=validated), test)


def _fitted(rows: Rows, seed: int) -> Sequence[Callable[[Float32s], Ints]]:
    from sklearn.ensemble import HistGradientBoostingClassifier

    return [
        HistGradientBoostingClassifier(
            class_weight=weights,
            l2_regularization=L2_REGULARIZATION,
            early_stopping=False,
            random_state=seed % 2**32,
        )
        .fit(rows.inputs.numpy(), rows.y.numpy())
        .predict
        for weights in CLASS_WEIGHTS
    ]
