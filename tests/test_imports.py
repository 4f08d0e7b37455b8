"""Imports run one way."""

import ast
from functools import cache

import networkx as nx
import pytest

from tests.manual import ROOT

# Each part may import these, and whatever they may import.
BELOW = {
    "cli": ["api", "fetch"],
    "fetch": [],
    "api": ["check", "explore"],
    "explore": ["plots"],
    "check": ["study"],
    "study": ["run"],
    "run": ["samples", "plots"],
    "samples": ["scenario", "fleet", "results"],
    "scenario": ["network"],
    "fleet": ["network"],
    "network": ["contacts", "onboard", "run_format"],
    "onboard": ["events", "orbits"],
    "events": [],
    "contacts": ["orbits"],
    "orbits": [],
    "plots": ["reports", "contacts"],
    "reports": ["results"],
    "results": ["run_format"],
    "run_format": [],
}
PACKAGES = ["constellation_sim", "learning"]
FILES = {
    file.relative_to(ROOT).with_suffix("").parts: file
    for package in PACKAGES
    for file in (ROOT / package).rglob("*.py")
}


def allowed(part):
    return {part}.union(*(allowed(lower) for lower in BELOW[part]))


@cache
def imports(module):
    """Wherever they stand in the file: also in functions, and under TYPE_CHECKING."""
    names = set()
    for node in ast.walk(ast.parse(FILES[module].read_text("utf-8"))):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names |= {f"{node.module}.{alias.name}" for alias in node.names}
    return {tuple(name.split(".")) for name in names}


def imported(*part):
    return {name for module in FILES if module[: len(part)] == part for name in imports(module)}


def home(name):
    """The module that an imported name comes from, or None if it is not ours."""
    choices = [name, (*name, "__init__"), name[:-1], (*name[:-1], "__init__")]
    return next((module for module in choices if module in FILES), None)


def edges(package):
    return [
        (module, target)
        for module in FILES
        for target in map(home, imports(module))
        if module[0] == package and target and target != module
    ]


def circles(pairs):
    groups = nx.strongly_connected_components(nx.DiGraph(pairs))
    return [sorted(map(".".join, group)) for group in groups if len(group) > 1]


@pytest.mark.parametrize("package", PACKAGES)
def test_no_modules_import_each_other_in_a_circle(package):
    assert edges(package)
    assert not circles(edges(package))


@pytest.mark.parametrize("package", PACKAGES)
def test_no_neighbouring_folders_import_each_other_in_a_circle(package):
    """An import counts between the two entries, of one folder, that hold its ends."""
    pairs = []
    for module, target in edges(package):
        depth = next(n for n in range(1, 99) if module[:n] != target[:n])
        # A package's `__init__` is a door to what is below it, for its plug-ins too.
        if target[depth - 1] != "__init__":
            pairs.append((module[:depth], target[:depth]))
    assert not circles(pairs)


@pytest.mark.parametrize("part", BELOW)
def test_a_part_imports_only_those_below_it(part):
    names = imported("constellation_sim", part)
    assert {name[1] for name in names if name[0] == "constellation_sim"} <= allowed(part)


@pytest.mark.parametrize("part", ["orbits", "contacts", "network", "results", "reports", "plots"])
def test_space_and_figures_know_nothing_of_models(part):
    names = [name for name in imported("constellation_sim", part) if name[0] == "learning"]
    parts = {name[1] for name in names if name[1:3] != ("scoring", "names")}
    assert parts <= {"inputs", "seeds", "units", "atomic_write"}


def test_learning_knows_no_orbit_and_no_clock():
    packages = {name[0] for name in imported("learning")}
    assert "torch" in packages
    assert not packages & {"constellation_sim", "simpy", "skyfield", "sgp4"}
