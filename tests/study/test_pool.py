"""Which GPU and which environment each of a study's processes gets."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from constellation_sim.study.pool import ProcessPool, Workers, _environment


@pytest.mark.parametrize(
    ("count", "gpus", "expected"),
    [(64, [0, 2], {"5": 4, "7": 4}), (3, [0, 1], {"5": 2, "6": 1}), (9, [], {"5,6,7": 9})],
)
def test_processes_are_dealt_over_the_gpus_and_bounded(monkeypatch, count, gpus, expected):
    together = Barrier(sum(expected.values()), timeout=60)

    def perform(workers, order):
        together.wait()
        return workers._environment["CUDA_VISIBLE_DEVICES"]

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,6,7")
    monkeypatch.setattr(Workers, "perform", perform)
    pool, orders = ProcessPool(count, gpus), [b""] * 2 * together.parties
    assert pool.size == together.parties
    with ThreadPoolExecutor(len(orders)) as threads:
        used = Counter(threads.map(pool.perform, orders))
    assert used == {gpu: 2 * processes for gpu, processes in expected.items()}


def test_a_run_does_not_inherit_the_nannys_memory_setting(monkeypatch):
    monkeypatch.setenv("MALLOC_TRIM_THRESHOLD_", "65536")
    assert "MALLOC_TRIM_THRESHOLD_" not in _environment(None)
