"""The work that a method can yield. It is described here, and run and charged elsewhere."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from torch import Tensor

from learning.rows import Rows
from learning.weights import Weights

Terms = Mapping[str, Tensor]
"""A loss's named terms, each with one number for each job. Their sum is minimised."""


@dataclass(frozen=True)
class Frozen:
    """Weights that a loss runs, in eval mode, without training them."""

    weights: Weights


class AdamState(NamedTuple):
    """Adam's memory, for a model that stays on board between jobs."""

    steps: int
    means: tuple[Tensor, ...]
    squares: tuple[Tensor, ...]


class Train:
    """Minimise `loss` with Adam. Every other keyword reaches the loss under its own name:

    - `Weights` are trained, and arrive as a `Model`, as do `Frozen` weights;
    - `Rows` arrive as a `Batch`. An epoch is a pass over the first, and the others cycle;
    - a tensor arrives with a leading job axis;
    - anything else arrives as it is, and must be hashable.

    Jobs that share a loss function and differ only in weights, rows and tensors run as one stack.
    `steps` replaces `epochs`. What is not given comes from the scenario's `training`.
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
        adam: AdamState | None = None,
        **arguments: Any,
    ) -> None:
        self.loss = loss
        self.epochs = epochs
        self.steps = steps
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.cosine_decay = cosine_decay
        self.adam = adam
        self.arguments = arguments
        self.models = {name: w for name, w in arguments.items() if isinstance(w, Weights)}
        self.streams = {name: rows for name, rows in arguments.items() if isinstance(rows, Rows)}
        if not self.models or not self.streams:
            raise TypeError("Train needs Weights and Rows, as in Train(loss, model=w, batch=rows)")
        for name, least in (("epochs", 0), ("steps", 0), ("batch_size", 1), ("learning_rate", 0)):
            if (value := getattr(self, name)) is not None and not value >= least:
                raise ValueError(f"Train's {name} is {value}; give {least} or more")


@dataclass(frozen=True)
class Trained:
    """What `Train` gives back."""

    models: Mapping[str, Weights]
    adam: AdamState
    terms: Mapping[str, float]
    """Each term of the loss, averaged over the job's steps."""

    @property
    def weights(self) -> Weights:
        """The first model, which is usually the only one."""
        return next(iter(self.models.values()))


@dataclass(frozen=True)
class Infer:
    """Run weights over rows in eval mode. Gives an `Output` of features and logits."""

    weights: Weights
    rows: Rows


@dataclass(frozen=True)
class Compute:
    """Other work, such as an SVD. Gives `function()`, and is charged `flops`."""

    function: Callable[[], Any]
    flops: float
    kind: str = "compute"


Job = Train | Infer | Compute


class DivergedError(ArithmeticError):
    """A job's loss or weights stopped being finite."""
