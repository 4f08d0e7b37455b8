"""Worker processes that live across runs. A crash costs one run, and none outlives its parent.

They are plain subprocesses: a fork would inherit the study's lock, and multiprocessing's spawn
would run the caller's script again. Dask's workers use them too, so a run is the same anywhere.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import cycle, islice
from queue import Empty, SimpleQueue

PROCESSES_PER_GPU = 4
"""Each holds a CUDA context and its own rows there, and they take turns on the GPU."""

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


@dataclass(frozen=True)
class RunArchive:
    """A run's folder as a zip archive, or else why there is none."""

    archive: bytes = b""
    error: str = ""
    traceback: str = ""


Submit = Callable[[bytes], "Future[RunArchive]"]
"""Starts a pickled `worker.RunRequest`."""


class ProcessPool:
    """At most `count` processes, dealt over the GPUs if there are any. Further callers wait."""

    def __init__(self, count: int, gpus: Sequence[int]) -> None:
        self.size = min(count, PROCESSES_PER_GPU * len(gpus)) if gpus else count
        self._groups = [Workers(gpu) for gpu in gpus] or [Workers(None)]
        self._places: SimpleQueue[Workers] = SimpleQueue()
        for group in islice(cycle(self._groups), self.size):
            self._places.put(group)

    def perform(self, order: bytes) -> RunArchive:
        group = self._places.get()
        try:
            return group.perform(order)
        finally:
            self._places.put(group)

    def close(self) -> None:
        for group in self._groups:
            group.close()


class Workers:
    """As many processes, on one GPU or none, as there are threads that call `perform` at once."""

    def __init__(self, gpu: int | None) -> None:
        self._environment = _environment(gpu)
        self._idle: SimpleQueue[subprocess.Popen[bytes]] = SimpleQueue()
        self._living: set[subprocess.Popen[bytes]] = set()
        self._closed = False

    def perform(self, order: bytes) -> RunArchive:
        process = self._take()
        assert process.stdin
        assert process.stdout
        try:
            pickle.dump(order, process.stdin)
            process.stdin.flush()
            outcome: RunArchive = pickle.load(process.stdout)
        except (OSError, ValueError, EOFError, pickle.UnpicklingError):
            self._dismiss(process)
            return RunArchive(error=_death(process.returncode))
        self._idle.put(process)
        return outcome

    def close(self) -> None:
        """End every process, and with it the run that it is making."""
        self._closed = True
        for process in list(self._living):
            self._dismiss(process)

    def _take(self) -> "subprocess.Popen[bytes]":
        with suppress(Empty):
            while (process := self._idle.get_nowait()).poll() is not None:
                self._dismiss(process)
            return process
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "constellation_sim.study.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=self._environment,
            start_new_session=True,  # Ctrl-C is for the parent alone
        )
        self._living.add(process)
        if self._closed:
            self._dismiss(process)
        return process

    def _dismiss(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin
        assert process.stdout
        with suppress(OSError):
            process.stdin.close()
        process.wait()
        process.stdout.close()
        self._living.discard(process)


def _environment(gpu: int | None) -> dict[str, str]:
    environment = {**os.environ, **_ONE_THREAD, "PYTHONPATH": os.pathsep.join(sys.path)}
    # Dask's nanny sets this so low that each training step would return its memory to the system.
    environment.pop("MALLOC_TRIM_THRESHOLD_", None)
    if gpu is not None:
        # PyTorch numbers only the GPUs that this process was given, as by Slurm.
        given = environment.get("CUDA_VISIBLE_DEVICES")
        environment["CUDA_VISIBLE_DEVICES"] = given.split(",")[gpu].strip() if given else str(gpu)
    return environment


def _death(status: int) -> str:
    if status < 0:
        return f"its process was killed by signal {-status}; if memory ran out, use fewer workers"
    return f"its process ended with status {status}; see what it printed"


@contextmanager
def local_pool(count: int, gpus: Sequence[int] = ()) -> Iterator[Submit]:
    workers = ProcessPool(count, gpus)
    with ThreadPoolExecutor(workers.size) as threads:
        try:
            yield lambda order: threads.submit(workers.perform, order)
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
            workers.close()
