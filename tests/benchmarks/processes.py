"""Time whole processes: the product, its release, and the plain scripts."""

import compileall
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from tests.manual import ROOT

RELEASE_COMMIT = "a4914b8"


class Timing(NamedTuple):
    seconds: float
    memory_gb: float
    output: str
    failure: str = ""
    accuracy: float | None = None
    cpu_seconds: float = 0.0
    """Of all its threads, and of the processes that it started."""
    round_s: float = 0

    def __str__(self):
        return f"{self.seconds:7.2f} s {self.memory_gb:5.2f} GB"


class Bench:
    """Runs processes in the current folder, and adds each line that it prints to `results`."""

    def __init__(self, results, limit_s, device="cpu"):
        self.results, self.limit_s, self.device = results.resolve(), limit_s, device
        self.failures = 0
        self._runs = {}
        for package in ("constellation_sim", "learning"):  # as pip does, and as the release is
            compileall.compile_dir(ROOT / package, quiet=1)

    def say(self, line):
        print(line, flush=True)
        self.results.parent.mkdir(parents=True, exist_ok=True)
        with self.results.open("a", encoding="utf-8") as file:
            print(line, file=file)

    def show(self, what, timing, *remarks):
        """The remarks are left out if the process failed."""
        accuracy = "" if timing.accuracy is None else f"accuracy {timing.accuracy:.2%}"
        notes = [timing.failure] if timing.failure else filter(None, (accuracy, *remarks))
        self.failures += bool(timing.failure)
        self.say(f"  {what:<44}{timing}  {'; '.join(notes)}".rstrip())
        return timing

    def python(self, *arguments, tree=ROOT):
        """`tree` is the checkout that the process imports."""
        began = time.perf_counter()
        with subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env=os.environ | {"PYTHONPATH": os.pathsep.join([str(tree), *sys.path])},
        ) as process:
            timer = threading.Timer(self.limit_s, process.kill)
            timer.daemon = True
            timer.start()
            output = process.stdout.read()
            timer.cancel()
            _, status, usage = os.wait4(process.pid, 0)
        seconds, failure = time.perf_counter() - began, ""
        if status:
            last = output.strip().rpartition("\n")[2] or f"status {status}"
            failure = "STOPPED at the time limit" if seconds >= self.limit_s else f"FAILED: {last}"
        kilobytes = usage.ru_maxrss / (1024 if sys.platform == "darwin" else 1)
        cpu_seconds = usage.ru_utime + usage.ru_stime
        return Timing(seconds, kilobytes * 1024 / 1e9, output, failure, cpu_seconds=cpu_seconds)

    def product(self, command, *arguments, tree=ROOT, **changes):
        """Keywords are `--set` keys, with `__` for the dots."""
        settings = [f"--set={key.replace('__', '.')}={value}" for key, value in changes.items()]
        folder = {"run": "out", "contacts": "plan"}.get(command)
        out = ["--out", folder, "--overwrite"] if folder else []
        words = (command, *arguments, *settings, *out)
        return self.python("-m", "constellation_sim", *words, tree=tree)

    def run(self, scenario, *, tree=ROOT, **changes):
        """`run`, with its accuracy. Several rows may ask for the same one, which is made once."""
        if (key := (scenario, tree, *changes.items())) not in self._runs:
            timing = self.product("run", scenario, "--device", self.device, tree=tree, **changes)
            if not timing.failure:
                own = summary()
                timing = timing._replace(accuracy=own["server_accuracy"] or own["client_accuracy"])
                if own["stop_reason"] != "finished":
                    timing = timing._replace(failure=f"ENDED EARLY: {own['stop_reason']}")
            self._runs[key] = timing
        return self._runs[key]

    def plain(self, *arguments):
        timing = self.python("-m", "tests.benchmarks.peers", *arguments, self.device)
        if timing.failure:
            return timing
        round_s, accuracy = map(float, timing.output.split()[-2:])
        return timing._replace(round_s=round_s, accuracy=accuracy)

    @cached_property
    def release(self):
        """The released code, which runs with this environment's libraries."""
        if given := os.environ.get("CONSTELLATION_SIM_RELEASE"):
            if not Path(given, "constellation_sim").is_dir():
                sys.exit(f"CONSTELLATION_SIM_RELEASE: {given} is no checkout; give a full path")
            return Path(given)
        tree = Path(tempfile.mkdtemp(dir=".")).resolve()
        archive = subprocess.run(["git", "archive", RELEASE_COMMIT], cwd=ROOT, capture_output=True)
        if archive.returncode:
            sys.exit(f"git has no commit {RELEASE_COMMIT}; set CONSTELLATION_SIM_RELEASE to a copy")
        subprocess.run(["tar", "-x"], cwd=tree, input=archive.stdout, check=True)
        compileall.compile_dir(tree, quiet=1)
        return tree


def summary():
    return json.loads(Path("out/summary.json").read_text())


def outside(name):
    """A third-party file, if it is there."""
    folder = os.environ.get("CONSTELLATION_SIM_TEST_DATA")
    return Path(folder, name) if folder and Path(folder, name).exists() else None
