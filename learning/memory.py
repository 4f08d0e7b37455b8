"""End a run with a message before the system has to kill it for want of memory."""

import gc
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from learning.control_groups import control_groups
from learning.inputs.errors import SettingError

GB = 1e9
RESERVE_BYTES = 200e6
"""More than a run takes between two looks, apart from the copies of a network in training."""
LOOK_EVERY_S = 0.05
ADVICE = "use fewer clients in a round, smaller networks, or fewer rows or hours"
# Importing PyTorch, pandas and matplotlib makes a million objects that live to the end, and so does
# a large fleet. At Python's own rate, searching them for cycles takes a fifth of the time.
ALLOCATIONS_BETWEEN_COLLECTIONS = 100_000

_LIMIT_FILES = (
    ("memory.max", "memory.current", "active_file", "inactive_file"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_active_file", "total_inactive_file"),
)
"""Of versions 2 and 1 of control groups: the limit, the use, and the cached files within that."""


def free_bytes(wanted: float, root: Path = Path("/")) -> float:
    """What the machine has left, with swap if that is needed, within any container's limit."""
    free: float = psutil.virtual_memory().available
    return min([free + (psutil.swap_memory().free if free < wanted else 0), *_allowances(root)])


def _allowances(root: Path) -> Iterator[int]:
    for folder in control_groups(root, "memory"):
        for limit, used, *caches in _LIMIT_FILES:
            with suppress(OSError, ValueError):  # no such file, or "max"
                left = int((folder / limit).read_text()) - int((folder / used).read_text())
                counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield left + sum(int(counts.get(cache, 0)) for cache in caches)


def require_memory(size_bytes: float, key: str, what: str) -> None:
    """Refuse the setting `key`, if `what` it asks for cannot fit."""
    if size_bytes > (free := free_bytes(size_bytes)):
        raise SettingError(
            key,
            f"{what} would take about {size_bytes / GB:.1f} GB of memory, and {free / GB:.1f} GB "
            "is free; lower it, or use a larger machine",
        )


class MemoryWatch:
    """Call `look` wherever memory grows. It reads the system's figures at a bounded rate."""

    def __init__(self) -> None:
        self.next_bytes = 0.0
        """The most that is allocated at one time, which must stay free beside the reserve."""
        self._due_s = 0.0

    def look(self) -> None:
        if (now_s := time.monotonic()) >= self._due_s:
            self._due_s, needed = now_s + LOOK_EVERY_S, RESERVE_BYTES + self.next_bytes
            if free_bytes(needed) < needed:
                gc.collect()
                if free_bytes(needed) < needed:
                    raise _exhausted()


def explained(error: MemoryError) -> str:
    """Python's own error says nothing, and NumPy's, of a class of its own, names no remedy."""
    return str(error if type(error) is MemoryError and error.args else _exhausted())


def _exhausted() -> MemoryError:
    held_gb = psutil.Process().memory_info().rss / GB
    return MemoryError(f"out of memory, with {held_gb:.1f} GB in use; {ADVICE}")


@contextmanager
def managed_memory() -> Iterator[None]:
    """Search for cycles rarely, and make PyTorch's failure to allocate a `MemoryError`."""
    before = gc.get_threshold()
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    try:
        yield
    except RuntimeError as error:
        # On the CPU this failure has no class of its own, so only its text tells it.
        if "DefaultCPUAllocator" not in str(error):
            raise
        raise _exhausted() from error
    finally:
        gc.set_threshold(*before)
