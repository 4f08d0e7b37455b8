"""What decides a run's result besides its scenario: the software, the files and the loaded data."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

import numpy as np

from constellation_sim.results.checksums import checksum
from constellation_sim.run import input_checksums, prepare
from constellation_sim.scenario.annotations import leaves
from constellation_sim.scenario.model import Scenario
from learning.inputs.code import imported_sources
from learning.inputs.imports import PACKAGES
from learning.methods.registry import load_method

_LIBRARIES = ("torch", "numpy", "scipy", "pandas", "sgp4", "skyfield", "simpy")
_BESIDE_RUNS = ("cli", "explore", "fetch", "plots", "reports")
"""The parts whose code cannot change a result."""
_DIGEST_LETTERS = 12


def digest(value: object) -> str:
    """Of the contents, through records, mappings, sequences and arrays."""
    total = hashlib.sha256()
    for piece in _pieces(value):
        total.update(piece)
    return total.hexdigest()[:_DIGEST_LETTERS]


def _pieces(value: object) -> Iterator[bytes]:
    if isinstance(value, np.ndarray) and value.dtype != object:
        yield from (f"{value.dtype}{value.shape}".encode(), value.tobytes())
    elif is_dataclass(value):
        yield from _pieces([getattr(value, field.name) for field in fields(value)])
    elif isinstance(value, Mapping | set | frozenset):
        items = value.items() if isinstance(value, Mapping) else ((item,) for item in value)
        yield from _pieces(sorted(items, key=lambda item: repr(item[0])))
    elif isinstance(value, list | tuple | np.ndarray):
        yield f"{len(value)}:".encode()
        for item in value:
            yield from _pieces(item)
    else:
        yield f"{value!r},".encode()


def software() -> dict[str, str]:
    """The package's code as it is on disk now, and the versions of the libraries that compute."""
    roots = [Path(import_module(package).__path__[0]) for package in PACKAGES]
    code = {
        file.relative_to(root.parent).as_posix(): file.read_text("utf-8")
        for root in roots
        for file in root.rglob("[!.]*.py")
        if file.relative_to(root).parts[0] not in _BESIDE_RUNS
    }
    own = f"{_release('constellation-sim')} (code {digest(code)})"
    return {"constellation-sim": own} | {name: _release(name) for name in _LIBRARIES}


@cache
def _release(library: str) -> str:
    """Without the build, as in 2.13.0+cpu, which may differ between a cluster's machines."""
    return version(library).partition("+")[0]


def files(scenario: Scenario) -> dict[str, str]:
    """A checksum of each input file, and of the user's modules and files that plug-ins read."""
    checksums = input_checksums(scenario)
    plug_ins = [*(kind.file for kind in scenario.platforms.values()), python_source(scenario)]
    if scenario.method_file and scenario.labelled:
        method = load_method(str(scenario.method), scenario.method_block, scenario.training)
        plug_ins.append(method.file)
        for _, value in leaves(method.options.model_dump()):
            if isinstance(value, Path) and value.is_file():
                checksums[str(value)] = checksum(value)
    for plug_in in filter(None, plug_ins):
        for file, source in imported_sources(plug_in).items():
            checksums[str(file)] = hashlib.sha256(source).hexdigest()
    return checksums


def python_source(scenario: Scenario) -> Path | None:
    data = scenario.data
    return data.file if data and data.source == "python" else None


def loaded_data(scenario: Scenario) -> str:
    """A Python source may read anything. Other sources' rows follow from the files and the code."""
    return digest(prepare(scenario).dataset) if python_source(scenario) else ""
