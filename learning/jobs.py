"""The work that a method can yield. It is described here, and run and charged elsewhere."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from torch import Tensor

from learning.optimizer import AdamState, Optimizer
from learning.rows import Rows
from learning.weights import Weights

Terms = Mapping[str, Tensor]
"""A loss's named terms, each with one number for each job. Their sum is minimised."""


@dataclass(frozen=True)
class Frozen:
    """Weights that a loss runs, in eval mode, without training them.

    Parameters
    ----------
    weights
        Such as a teacher's.
    """

    weights: Weights


class Train:
    """Minimise a loss. Yielded, it gives `Trained`.

    Jobs that share a loss function and differ only in weights, rows and tensors run as one stack.

    Parameters
    ----------
    loss
        A function of the further keywords, which returns `Terms`.
    epochs, batch_size, learning_rate
        By default those of the scenario's `training`.
    steps
        A number of steps, in place of `epochs`.
    cosine_decay
        Let the learning rate fall along half a cosine during the job.
    optimizer
        By default the scenario's, started afresh. Give an earlier job's to go on from its state.
    adam
        That state alone, for either optimiser.
    **arguments
        Each reaches the loss under its own name. `Weights` are trained, and arrive as a `Model`, as
        do `Frozen` weights. `Rows` arrive as a `Batch`; an epoch is a pass over the first, and the
        others cycle. A tensor arrives with a leading job axis. Anything else arrives as it is, and
        must be hashable.
    """

    def __init__(
        self,
        loss: Callable[..., Terms],
        /,
        *,
        epochs: int | None = None,
        steps: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        cosine_decay: bool = False,
        optimizer: Optimizer | None = None,
        adam: AdamState | None = None,
        **arguments: Any,
    ) -> None:
        self.loss = loss
        self.epochs = epochs
        self.steps = steps
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.cosine_decay = cosine_decay
        self.optimizer = optimizer
        self.adam = adam
        self.arguments = arguments
        self.models = {name: w for name, w in arguments.items() if isinstance(w, Weights)}
        self.streams = {name: rows for name, rows in arguments.items() if isinstance(rows, Rows)}
        if not self.models or not self.streams:
            raise TypeError("Train needs Weights and Rows, as in Train(loss, model=w, batch=rows)")
        if not isinstance(optimizer, Optimizer | None):
            raise TypeError('Train takes its optimizer as a record, such as Optimizer("sgd")')
        for name, least in (("epochs", 0), ("steps", 0), ("batch_size", 1), ("learning_rate", 0)):
            if (value := getattr(self, name)) is not None and not value >= least:
                raise ValueError(f"Train's {name} is {value}; give {least} or more")


@dataclass(frozen=True)
class Trained:
    """What `Train` gives back.

    Attributes
    ----------
    models
        The trained weights, by the keywords under which they were given.
    terms
        Each term of the loss, averaged over the job's steps.
    mean_gradient
        If the optimiser `averages_gradients`: the loss's, before any hook, as one flat vector.
    """

    models: Mapping[str, Weights]
    _optimizer: Callable[[], Optimizer]
    terms: Mapping[str, float]
    mean_gradient: Tensor | None = None

    @property
    def weights(self) -> Weights:
        """The first model, which is usually the only one."""
        return next(iter(self.models.values()))

    @cached_property
    def optimizer(self) -> Optimizer:
        """With its state, for the next job of the same models."""
        return self._optimizer()

    @property
    def adam(self) -> AdamState:
        """The optimiser's state, which counts its `steps`."""
        assert self.optimizer.state
        return self.optimizer.state


@dataclass(frozen=True)
class Infer:
    """Run weights over rows in eval mode. Gives an `Output` of features and logits.

    Parameters
    ----------
    weights
        The model.
    rows
        Its inputs. The labels are not read.
    """

    weights: Weights
    rows: Rows


@dataclass(frozen=True)
class Compute:
    """Other work, such as an SVD. Gives `function()`, and is charged `flops`.

    Parameters
    ----------
    function
        Called without arguments.
    flops
        The floating-point operations that it would take on board.
    kind
        Its name in compute.csv.
    """

    function: Callable[[], Any]
    flops: float
    kind: str = "compute"


Job = Train | Infer | Compute


class DivergedError(ArithmeticError):
    """A job's loss or weights stopped being finite."""
