"""Results that are charged on time and computed when read, so that many jobs train as one stack."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Pending(Generic[T]):
    """The result of a job, or of a function of other pending results."""

    __slots__ = ("backlog", "done", "result", "wave")
    result: T

    def __init__(self, backlog: "Backlog", wave: int) -> None:
        self.backlog, self.done = backlog, False
        self.wave = wave
        """How many batches of jobs must run, one after another, before it is known."""

    def get(self) -> T:
        if not self.done:
            self.backlog.run()
        return self.result


class Backlog:
    """Reading any result computes all of them: in waves, each of which is one batch of jobs."""

    def __init__(self, run_jobs: Callable[[Sequence[Any]], Sequence[Any]]) -> None:
        self.jobs = 0
        self.when_empty: Callable[[], None] = lambda: None
        self._run_jobs = run_jobs
        self._jobs: dict[int, list[tuple[Pending[Any], Any]]] = {}
        self._functions: dict[int, list[tuple[Pending[Any], Callable[[], Any]]]] = {}

    def add_job(self, job: object, inputs: Iterable[Pending[Any]]) -> Pending[Any]:
        pending = Pending[Any](self, 1 + max((each.wave for each in inputs), default=0))
        self._jobs.setdefault(pending.wave, []).append((pending, job))
        self.jobs += 1
        return pending

    def add_function(self, function: Callable[[], T], inputs: Iterable[Pending[Any]]) -> Pending[T]:
        pending = Pending[T](self, max(each.wave for each in inputs))
        self._functions.setdefault(pending.wave, []).append((pending, function))
        return pending

    def run(self) -> None:
        for wave in sorted(self._jobs):
            entries = self._jobs[wave]
            results = self._run_jobs([job for _, job in entries])
            for (pending, _), result in zip(entries, results, strict=True):
                pending.result, pending.done = result, True
            self.jobs -= len(self._jobs.pop(wave))
            for pending, function in self._functions.pop(wave, ()):
                pending.result, pending.done = function(), True
        self.when_empty()
