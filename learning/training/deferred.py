"""Jobs whose results are put off until they are read. Their cost is known at once."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, cast

from torch import Tensor

from learning.jobs import Compute, DivergedError, Frozen, Infer, Job, Train, Trained
from learning.pending import Backlog, Pending
from learning.training.stack import Done
from learning.training.trainer import JobRequest, Trainer
from learning.weights import Vector, Weights

MOST_PENDING_VALUES = 2**26
MOST_PENDING_JOBS = 4096
"""Caps are counted in jobs, so that the number of workers cannot change a stack."""


class PendingTrained:
    """Stands in for `Trained`. Its weights stay pending, and anything else computes the job.

    A job that diverges is found only then, and leaves the weights as they were.
    """

    def __init__(
        self, job: Train, pending: Pending[Done], on_diverged: Callable[[DivergedError], None]
    ) -> None:
        self._pending, starts = pending, job.models

        def values(name: str) -> Callable[[], Tensor]:
            def get() -> Tensor:
                if isinstance(result := pending.get().value, Trained):
                    return result.models[name].values
                if name == next(iter(starts)):
                    on_diverged(result)
                return starts[name].values

            return get

        self.models: Mapping[str, Weights] = {
            name: start.with_values(pending.backlog.add_function(values(name), [pending]))
            for name, start in starts.items()
        }

    @cached_property
    def weights(self) -> Weights:
        return next(iter(self.models.values()))

    def __getattr__(self, name: str) -> Any:
        if isinstance(result := self._pending.get().value, Trained):
            return getattr(result, name)
        return {} if name == "terms" else None


class DeferredJobs:
    def __init__(self, trainer: Trainer, clients: int, network_size: int) -> None:
        self.backlog = Backlog(trainer.run)
        self._trainer = trainer
        self._deepest: Pending[Any] | None = None
        self._cap = max(clients, min(MOST_PENDING_JOBS, MOST_PENDING_VALUES // network_size))

    def submit(
        self, order: JobRequest, on_diverged: Callable[[DivergedError], None]
    ) -> tuple[Callable[[], Any], float, str]:
        """A function that gives the job's result, and the job's FLOPs and kind."""
        flops, kind = self._trainer.cost(order)
        if self.backlog.jobs >= self._cap:
            self.backlog.run()
        waiting: list[Pending[Any]] = [p for each in _inputs(order.job) if (p := each.pending)]
        if isinstance(order.job, Compute) and self._deepest and not self._deepest.done:
            waiting = [self._deepest]  # its function may read any weights
        pending = self.backlog.add_job(order, waiting)
        if isinstance(order.job, Train):
            if not self._deepest or self._deepest.done or pending.wave > self._deepest.wave:
                self._deepest = pending
            trained = cast(Trained, PendingTrained(order.job, pending, on_diverged))
            return lambda: trained, flops, kind
        return lambda: pending.get().value, flops, kind


def _inputs(job: Job) -> list[Vector]:
    match job:
        case Infer():
            return [job.weights]
        case Compute():
            return []
    held = (each.weights if isinstance(each, Frozen) else each for each in job.arguments.values())
    changes = job.optimizer.hook_inputs if job.optimizer else ()
    return [*(weights for weights in held if isinstance(weights, Weights)), *changes]
