"""Time the product beside plain PyTorch and its release, as whole processes.

Real orbits, recordings and their scenarios are found through CONSTELLATION_SIM_TEST_DATA.
"""

import argparse
import os
import platform
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

from tests.benchmarks import inputs, survey, targets
from tests.benchmarks.processes import Bench

ROWS = targets.ROWS | survey.ROWS


def parser(description, limit_s):
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--limit-s", type=float, default=limit_s, help="for each process")
    options.add_argument(
        "--results", type=Path, default=Path("runs/benchmarks.txt"), help="lines are added to it"
    )
    return options


def measure(bench, names):
    if folder := os.environ.get("CONSTELLATION_SIM_TEST_DATA"):
        os.environ["CONSTELLATION_SIM_TEST_DATA"] = str(Path(folder).resolve())
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        inputs.write_scenarios(Path())
        for name in names:
            bench.say(name)
            ROWS[name](bench)


def main(arguments=None):
    options = parser(__doc__, limit_s=300)
    options.add_argument("rows", nargs="*", help=f"any of {', '.join(ROWS)}")
    given = options.parse_args(arguments)
    if unknown := [name for name in given.rows if name not in ROWS]:
        options.error(f"no row is called {unknown[0]}; use any of {', '.join(ROWS)}")
    bench = Bench(given.results, given.limit_s)
    bench.say(f"# {time.strftime('%F %R')}, {platform.machine()}, {os.cpu_count()} cores")
    measure(bench, given.rows or targets.ROWS)
    return int(bench.failures > 0)


if __name__ == "__main__":
    sys.exit(main())
