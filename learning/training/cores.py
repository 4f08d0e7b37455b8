"""Count the cores that this process may keep busy."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from learning.control_groups import control_groups
from learning.inputs.errors import InputError

_QUOTA_FILES = (("cpu.max",), ("cpu.cfs_quota_us", "cpu.cfs_period_us"))
"""Of versions 2 and 1 of Linux's control groups: the time allowed in a period, and the period."""


def worker_count(asked: int | None) -> int:
    if asked is not None and asked < 1:
        raise InputError(f"workers is {asked}; give 1 or more, or leave it out to use every core")
    return usable_cores() if asked is None else asked


def usable_cores(root: Path = Path("/")) -> int:
    """Those it may run on, or fewer where a container or a batch system limits its time."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([allowed or 1, *_quotas(root)])


def _quotas(root: Path) -> Iterator[int]:
    for folder in control_groups(root, "cpu"):
        for names in _QUOTA_FILES:
            with suppress(OSError, ValueError):  # no such file, or "max"
                text = " ".join((folder / name).read_text() for name in names)
                quota_us, period_us = map(int, text.split())
                if quota_us > 0:
                    yield math.ceil(quota_us / period_us)
