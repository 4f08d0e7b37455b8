"""An optimiser as a value: its rule, its memory, and what it does to each gradient first."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, get_args

from torch import Tensor

from learning.settings import OptimizerName, Training
from learning.weights import Change


class AdamState(NamedTuple):
    """An optimiser's memory, for a model that stays on board between jobs.

    Parameters
    ----------
    steps
        How many it has taken.
    means, squares
        Adam's running means of the gradients, and of their squares. SGD keeps its momentum in
        `means`, and has no `squares`.
    """

    steps: int
    means: tuple[Tensor, ...]
    squares: tuple[Tensor, ...]


@dataclass(frozen=True, eq=False)
class Optimizer:
    """How gradients become steps, as in `torch.optim.Adam` and `torch.optim.SGD`.

    Parameters
    ----------
    name
        `adam` or `sgd`.
    momentum
        SGD's.
    weight_decay
        Each weight times this is added to its gradient.
    betas, epsilon
        Adam's.
    hook
        `hook(gradients, *inputs)` gives the gradients to use in each step. Each argument is a list
        like `Model.parameters`: a tensor for each trained one, with a leading job axis.
    hook_inputs
        What differs between jobs, such as a correction. Each covers the first model.
    averages_gradients
        Whether to give `Trained.mean_gradient`.
    state
        The memory from which to go on. None starts afresh.
    """

    name: OptimizerName = "adam"
    momentum: float = 0.0
    weight_decay: float = 0.0
    betas: tuple[float, float] = (0.9, 0.999)
    epsilon: float = 1e-8
    hook: Callable[..., Sequence[Tensor]] | None = None
    hook_inputs: tuple[Change, ...] = ()
    averages_gradients: bool = False
    state: AdamState | None = None

    def __post_init__(self) -> None:
        if self.name not in get_args(OptimizerName):
            raise ValueError(f"no optimiser is called {self.name!r}; use adam or sgd")

    @classmethod
    def of(cls, training: Training, name: OptimizerName | None = None) -> "Optimizer":
        """Make the optimiser that a scenario names. `dataclasses.replace` adds a hook to it.

        Parameters
        ----------
        training
            The scenario's.
        name
            In place of `training.optimizer`, which is the clients'.

        Returns
        -------
        Optimizer
            Without memory.
        """
        return cls(name or training.optimizer, training.momentum, training.weight_decay)

    @property
    def rule(self) -> Hashable:
        """All but the values that it holds. Jobs with equal rules can share a stack."""
        constants = self.momentum, self.weight_decay, self.betas, self.epsilon
        return self.name, constants, self.hook, len(self.hook_inputs), self.averages_gradients
