"""Run the studies, and write their result files: `python -m results.remake --help`."""

import gc
import json
import platform
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any, Literal

import cyclopts
import pandas as pd
import torch
from threadpoolctl import threadpool_limits

import constellation_sim as cs
from constellation_sim.study import fingerprint
from learning.inputs.errors import InputError
from learning.inputs.names import quoted, suggestion
from learning.memory import ALLOCATIONS_BETWEEN_COLLECTIONS
from learning.training.cores import worker_count
from results import inputs
from results.runs import KEPT, records
from results.stored import FILES, image
from results.studies import BEARINGS, STUDIES


def remake(*names: str, device: Literal["cpu", "cuda"] = "cpu", workers: int | None = None) -> None:
    """Write results/files/NAME.csv and NAME.json anew. Finished runs are not made again.

    Parameters
    ----------
    names
        The studies, or `densities` for FedAdv_ID's Figure 6. By default, all.
    device
        Where networks train.
    workers
        How many runs are made at once. By default, one on each core.
    """
    known = [*STUDIES, "densities"]
    for name in set(names) - set(known):
        raise InputError(f"there is no study {quoted(name)}; {suggestion(name, known)}")
    names = names or tuple(known)
    studies = {name: list(STUDIES[name]()) for name in names if name in STUDIES}
    for file in {row.changes.get("data.file") for rows in studies.values() for row in rows}:
        if file:
            inputs.prepare(Path(file))
    if "densities" in names:
        draw_densities()
    pool = ProcessPoolExecutor(worker_count(workers), get_context("spawn"), _begin)
    try:
        run = partial(records, device=device)
        pending = {name: pool.map(run, rows) for name, rows in studies.items()}
        for name, made in pending.items():
            write(name, [record for own in made for record in own], device)
            print(f"Wrote results/files/{name}.csv")
    finally:
        pool.shutdown(cancel_futures=True)


def draw_densities() -> None:
    """They show the data and no scores, so they are drawn here, and have no result file."""
    inputs.prepare(inputs.CWRU)
    for experiment in (1, 2):
        changes = BEARINGS["cwru"] | {"method": "local", "training.rounds": 1}
        scenario = cs.load_scenario(f"cwru-{experiment}").with_changes(changes)
        run = cs.run_scenario(scenario, KEPT / "densities", overwrite=True, figures=False)
        cs.figure(run, "densities").savefig(image(f"densities-{experiment}"), dpi=110)


def _begin() -> None:
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    threadpool_limits(1)


def write(name: str, made: list[dict[str, Any]], device: str) -> None:
    table = pd.DataFrame(made).dropna(axis="columns", how="all")
    origin = {
        "versions": {"python": platform.python_version(), **fingerprint.software()},
        "device": device,
        "device_name": torch.cuda.get_device_name() if device == "cuda" else _processor_name(),
        "processor_s": round(table.drop_duplicates("run")["processor_s"].sum()),
    }
    table.to_csv(FILES / f"{name}.csv", index=False, float_format="%.6g", lineterminator="\n")
    (FILES / f"{name}.json").write_text(json.dumps(origin, indent=2) + "\n", "utf-8")


def _processor_name() -> str:
    return str(torch.cpu.get_capabilities()["cpu_name"])


if __name__ == "__main__":
    try:
        cyclopts.run(remake)
    except InputError as error:
        sys.exit(str(error))
