"""Studies whose runs are made in the test's own process."""

from concurrent.futures import Future
from contextlib import nullcontext
from functools import cache

import pytest

from constellation_sim.study import fingerprint, worker


@pytest.fixture
def in_this_process(tmp_path, monkeypatch):
    """Starting a worker, or reading all the code again, takes longer than these runs do."""

    def submit(request):
        future = Future()
        future.set_result(worker._outcome(request, tmp_path / "scratch"))
        return future

    monkeypatch.setattr("constellation_sim.study.study.local_pool", lambda *_: nullcontext(submit))
    monkeypatch.setattr(fingerprint, "software", cache(fingerprint.software))
    monkeypatch.setattr(worker, "_software_at_start", fingerprint.software)
