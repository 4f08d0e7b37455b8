"""Pieces of losses, row by row, and the statistics by class that methods exchange."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from learning.jobs import Terms
from learning.training.batches import Batch
from learning.training.model import Model


def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """Each row's negative log-probability of its label.

    Parameters
    ----------
    logits
        [..., classes]
    labels
        [...]

    Returns
    -------
    Tensor
        [...]
    """
    return -logits.log_softmax(-1).gather(-1, labels.unsqueeze(-1)).squeeze(-1)


def soften(logits: Tensor, temperature: float = 1.0) -> Tensor:
    """Turn logits into probabilities.

    Parameters
    ----------
    logits
        [..., classes]
    temperature
        Divides the logits. The higher, the more even the result.

    Returns
    -------
    Tensor
        [..., classes]
    """
    return (logits / temperature).softmax(-1)


def distillation(teacher: Tensor, logits: Tensor, temperature: float = 1.0) -> Tensor:
    """Each row's T^2 KL(teacher || student).

    Parameters
    ----------
    teacher
        [..., classes], the teacher's probabilities, already softened.
    logits
        [..., classes], the student's.
    temperature
        T, which softens the student.

    Returns
    -------
    Tensor
        [...]
    """
    student = (logits / temperature).log_softmax(-1)
    return (torch.xlogy(teacher, teacher) - teacher * student).sum(-1) * temperature**2


def squared_error(features: Tensor, targets: Tensor) -> Tensor:
    """Each row's mean squared difference.

    Parameters
    ----------
    features, targets
        [..., width]

    Returns
    -------
    Tensor
        [...]
    """
    return (features - targets).square().mean(-1)


def lookup(table: Tensor, labels: Tensor) -> Tensor:
    """From a table, the entry of each row's class.

    Parameters
    ----------
    table
        [jobs, classes, width]
    labels
        [jobs, rows]

    Returns
    -------
    Tensor
        [jobs, rows, width]
    """
    return table.gather(1, labels.unsqueeze(-1).expand(-1, -1, table.shape[-1]))


def supervised(model: Model, batch: Batch) -> Terms:
    """The plain loss, for `Train(supervised, model=weights, batch=rows)`.

    Parameters
    ----------
    model, batch
        What `Train` makes of the weights and the rows.

    Returns
    -------
    Terms
        The one term `cross_entropy`.
    """
    return {"cross_entropy": batch.mean(cross_entropy(model(batch).logits, batch.y))}


class ClassMeans(NamedTuple):
    """A mean vector for each class that is present.

    Parameters
    ----------
    classes
        [present], their indices.
    counts
        [present], their numbers of rows.
    means
        [present, width]
    """

    classes: Tensor
    counts: Tensor
    means: Tensor

    @classmethod
    def of(cls, labels: Tensor, vectors: Tensor, counts: Tensor | None = None) -> "ClassMeans":
        """Average vectors by label.

        Parameters
        ----------
        labels
            [rows]
        vectors
            [rows, width]
        counts
            [rows], how many rows each vector stands for. By default one.

        Returns
        -------
        ClassMeans
            In the order of the classes.
        """
        classes, member = labels.unique(return_inverse=True)
        weighted = vectors if counts is None else vectors * counts.unsqueeze(1)
        sums = vectors.new_zeros(len(classes), vectors.shape[1]).index_add_(0, member, weighted)
        totals = member.bincount(counts, minlength=len(classes)).int()
        return cls(classes.short(), totals, sums / totals.unsqueeze(1))

    @classmethod
    def merged(cls, parts: Iterable["ClassMeans"]) -> "ClassMeans":
        """Combine several nodes' means.

        Parameters
        ----------
        parts
            At least one, all of one width.

        Returns
        -------
        ClassMeans
            Weighted by the parts' counts.
        """
        classes, counts, means = map(torch.cat, zip(*parts, strict=True))
        return cls.of(classes, means, counts)

    def table(self, classes: int) -> tuple[Tensor, Tensor]:
        """Spread the means over all classes, for `lookup`.

        Parameters
        ----------
        classes
            How many there are in all.

        Returns
        -------
        tuple of Tensor
            The means [classes, width], and 1 where a class is present [classes, 1].
        """
        index = self.classes.long()
        means = self.means.new_zeros(classes, self.means.shape[1]).index_copy_(0, index, self.means)
        return means, self.means.new_zeros(classes, 1).index_fill_(0, index, 1.0)


def balanced_accuracy(logits: Tensor, labels: Tensor) -> float | None:
    """The mean recall of the classes that are present.

    Parameters
    ----------
    logits
        [rows, classes]
    labels
        [rows]

    Returns
    -------
    float or None
        From 0 to 1, or None when there are no rows.
    """
    if not len(labels):
        return None
    # NumPy finds the largest of a short row several times as fast as PyTorch.
    true, answers = labels.numpy(force=True), logits.float().numpy(force=True).argmax(1)
    rows, right = np.bincount(true), np.bincount(true, answers == true)
    return float(torch.from_numpy(right[rows > 0] / rows[rows > 0]).float().mean())
