"""Sort pending jobs into stacks, and spread those over the workers."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import replace
from functools import partial
from threading import Event
from typing import NamedTuple, Self, TypeVar

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from learning.jobs import Compute, Infer, Job, Train
from learning.optimizer import Optimizer
from learning.settings import OptimizerName, Training
from learning.training.batches import batches_per_epoch
from learning.training.cores import worker_count
from learning.training.devices import computing_on, usable_gpus
from learning.training.inference import CPU, infer
from learning.training.stack import Done, Planned, Stack

T = TypeVar("T")

# A CPU stack is wide enough when one step's arithmetic dwarfs Python's share. Wider ones fall out
# of the cache and leave workers idle. Widths never depend on the number of workers, since a
# stack's width can change the last bit of its results.
CPU_STACK_FLOPS = 200e6
CPU_STACK_JOBS = 32
GPU_STACK_VALUES = 200e6


class JobRequest(NamedTuple):
    """A job, with what depends on the node that runs it."""

    job: Job
    learning_rate: float
    random: np.random.Generator
    optimizer: OptimizerName | None = None
    """By default the clients'."""


def choose_device(name: str) -> torch.device:
    """For `auto` and `cuda`, the first GPU on which a few training steps agree with the CPU."""
    gpus = usable_gpus(name, most=1)
    return torch.device("cuda", gpus[0]) if gpus else CPU


def _prepare_worker() -> None:
    torch.set_num_threads(1)
    # Adam's moments decay into denormals wherever a gradient stays zero. This is per thread.
    torch.set_flush_denormal(True)


class Trainer:
    """Use it in a `with` block, inside which every thread's arithmetic takes one core."""

    def __init__(
        self,
        training: Training,
        device: torch.device,
        workers: int | None = None,
        most_steps: int | None = None,
    ) -> None:
        self.device = device
        self.stop = Event()
        self.steps_done = 0
        self.batches: list[int] = []
        """The number of training jobs in each call that had any."""
        self._flops_per_row: dict[Hashable, dict[str, int]] = {}
        self._training = training
        self._most_steps = most_steps
        workers = 1 if device.type == "cuda" else worker_count(workers)
        self._pool = ThreadPoolExecutor(workers, "trainer", _prepare_worker)
        self._exit = ExitStack()

    def __enter__(self) -> Self:
        self._exit.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1)
        self._exit.enter_context(threadpool_limits(1, "blas"))
        return self

    def __exit__(self, *_: object) -> None:
        self.stop.set()
        self._pool.shutdown(cancel_futures=True)
        self._exit.close()

    def map(self, tasks: Iterable[Callable[[], T]]) -> list[T]:
        futures = [self._pool.submit(self._on_device, task) for task in tasks]
        return [future.result() for future in futures]

    def _on_device(self, task: Callable[[], T]) -> T:
        with computing_on(self.device):
            return task()

    def run(self, orders: Sequence[JobRequest]) -> list[Done]:
        tasks: list[tuple[float, list[int], Callable[[], list[Done]]]] = []
        alike: dict[Hashable, dict[int, Planned]] = defaultdict(dict)
        for number, order in enumerate(orders):
            if isinstance(job := order.job, Train):
                plan = self._planned(job, order)
                alike[plan.shape][number] = plan
                self.steps_done += plan.steps
            else:
                tasks.append((_flops(job), [number], partial(self._other, job)))
        if alike:
            self.batches.append(sum(map(len, alike.values())))
        for plans in alike.values():
            for numbers in self._stacks(plans):
                members = [plans[number] for number in numbers]
                cost = sum(plan.steps * _step_flops(plan) for plan in members)
                tasks.append((cost, numbers, partial(self._train, members)))

        tasks.sort(key=lambda task: -task[0])
        done: dict[int, Done] = {}
        for (_, numbers, _), results in zip(tasks, self.map(t[2] for t in tasks), strict=True):
            done.update(zip(numbers, results, strict=True))
        return [done[number] for number in range(len(orders))]

    def cost(self, order: JobRequest) -> tuple[float, str]:
        """A job's FLOPs and kind, without running it. Each new loss is tried for one step."""
        job, random = order.job, order.random
        if not isinstance(job, Train):
            return _flops(job), job.kind if isinstance(job, Compute) else "infer"
        plan = self._planned(job, order)
        if plan.steps and plan.shape[:2] not in self._flops_per_row:
            stack = Stack([replace(plan, steps=1, random=deepcopy(random))], self.device, False)
            self.map([partial(stack.train, self.stop)])
            self._flops_per_row[plan.shape[:2]] = stack.flops_per_row
        return plan.flops(self._flops_per_row.get(plan.shape[:2], {})), "train"

    def _planned(self, job: Train, order: JobRequest) -> Planned:
        batch_size = self._training.batch_size if job.batch_size is None else job.batch_size
        per_epoch = batches_per_epoch(len(next(iter(job.streams.values()))), batch_size)
        epochs = self._training.epochs if job.epochs is None else job.epochs
        steps = job.steps if job.steps is not None and per_epoch else epochs * per_epoch
        if self._most_steps is not None:
            steps = min(steps, self._most_steps)
        rate = order.learning_rate if job.learning_rate is None else job.learning_rate
        optimizer = job.optimizer or Optimizer.of(self._training, order.optimizer)
        if job.adam:
            optimizer = replace(optimizer, state=job.adam)
        balance = self._training.class_balance
        return Planned(job, steps, batch_size, float(rate), order.random, optimizer, balance)

    def _stacks(self, plans: dict[int, Planned]) -> Iterator[list[int]]:
        numbers = sorted(plans, key=lambda number: -plans[number].steps)
        first = plans[numbers[0]]
        if not all(network.stackable for network in first.networks):
            widest = 1.0
        elif self.device.type == "cuda":
            widest = GPU_STACK_VALUES / sum(network.size for network in first.networks)
        else:
            widest = min(CPU_STACK_JOBS, CPU_STACK_FLOPS / _step_flops(first))
        count = -(-len(numbers) // max(1, int(widest)))
        return (numbers[start::count] for start in range(count))

    def _train(self, plans: Sequence[Planned]) -> list[Done]:
        return Stack(plans, self.device, self._training.precision == "bfloat16").train(self.stop)

    def _other(self, job: Infer | Compute) -> list[Done]:
        if isinstance(job, Compute):
            return [Done(job.function(), job.flops, job.kind)]
        output = infer(job.weights, job.rows.x, self.device, job.rows.channels, job.rows.scaler)
        return [Done(output, _flops(job), "infer")]


def _flops(job: Infer | Compute) -> float:
    if isinstance(job, Compute):
        return job.flops
    return len(job.rows) * job.weights.network.flops_per_row


def _step_flops(plan: Planned) -> float:
    """A rough figure, which only sizes and orders the stacks."""
    per_row = sum(weights.network.training_flops_per_row for weights in plan.job.models.values())
    return max(1, per_row * plan.batch_size * len(plan.job.streams))
