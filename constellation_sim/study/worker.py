"""The worker process: makes one run after another in a scratch folder, and sends each back.

It never touches the study's folder, and ends as soon as its parent's pipe closes.
"""

import io
import os
import pickle
import shutil
import sys
import tempfile
import threading
import traceback
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, BinaryIO

from constellation_sim.study.pool import RunArchive
from learning.inputs.code import forget_modules
from learning.inputs.errors import InputError

if TYPE_CHECKING:
    from constellation_sim.scenario.model import Scenario


@dataclass(frozen=True)
class RunRequest:
    """A run to make, and the fingerprints that the study planned it with."""

    scenario: "Scenario"
    files: dict[str, str]
    data: str
    software: dict[str, str]
    device: str


def _outcome(request: bytes, folder: Path) -> RunArchive:
    try:
        _run(pickle.loads(request), folder)
        return RunArchive(_zipped(folder))
    except (Exception, SystemExit) as error:
        kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        return RunArchive(error=f"{kind}{error}", traceback=traceback.format_exc())
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _run(request: RunRequest, folder: Path) -> None:
    from constellation_sim.run import run
    from constellation_sim.study import fingerprint

    forget_modules()
    _check_software(request, _software_at_start())
    if fingerprint.loaded_data(request.scenario) != request.data:
        raise InputError(
            f"{fingerprint.python_source(request.scenario)}: `load` gave the worker other rows than"
            " the study began with; draw its random numbers from `seed`, give every machine the"
            " same data, and start the study again"
        )
    summary = run(request.scenario, folder, workers=1, device=request.device, figures=False).summary
    if summary["stop_reason"] == "interrupted":
        raise InputError("its process was interrupted; start the study again")
    _check_software(request, fingerprint.software())
    read = fingerprint.files(request.scenario)
    changed = (request.files.items() ^ read.items()) | (summary["inputs"].items() - read.items())
    for path, _ in sorted(changed):
        raise InputError(
            f"{path}: the worker read another file than the study began with; give every machine"
            " the same file, and start the study again"
        )


@cache
def _software_at_start() -> dict[str, str]:
    """A cluster's process outlives a study, and goes on running the code that it has imported."""
    from constellation_sim.study.fingerprint import software

    return software()


def _check_software(request: RunRequest, own: dict[str, str]) -> None:
    for name, planned in request.software.items():
        if own.get(name) != planned:
            raise InputError(
                f"the worker has {name} {own.get(name)}, and the study {planned}; install one"
                " version everywhere, and start the workers and the study again"
            )


def _zipped(folder: Path) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path in folder.rglob("[!.]*"):
            archive.write(path, path.relative_to(folder))
    return buffer.getvalue()


def _listen(pipe: BinaryIO, requests: "SimpleQueue[bytes]", scratch: Path) -> None:
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            requests.put(pickle.load(pipe))
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)


def _serve() -> None:
    # The pipes move aside, so that a method which prints or asks for input cannot garble them.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    scratch = Path(tempfile.mkdtemp(prefix="constellation-sim-"))
    requests: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(incoming, requests, scratch), daemon=True).start()
    while True:
        outcome = _outcome(requests.get(), scratch / "run")
        sys.stdout.flush()
        with suppress(BrokenPipeError):
            pickle.dump(outcome, outgoing)
            outgoing.flush()


if __name__ == "__main__":
    _serve()
