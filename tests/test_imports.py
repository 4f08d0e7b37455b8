"""Imports run one way."""

import ast

import pytest

from tests.manual import ROOT

# Each part may import these, and whatever they may import.
BELOW = {
    "cli": ["api", "fetch"],
    "fetch": [],
    "api": ["study"],
    "study": ["run"],
    "run": ["samples", "plots"],
    "samples": ["scenario", "fleet", "results"],
    "scenario": ["network"],
    "fleet": ["network"],
    "network": ["contacts", "onboard"],
    "onboard": ["events", "orbits"],
    "events": [],
    "contacts": ["orbits"],
    "orbits": [],
    "plots": ["reports", "orbits"],
    "reports": ["results"],
    "results": [],
}


def allowed(part):
    return {part}.union(*(allowed(lower) for lower in BELOW[part]))


def imported(path):
    names = set()
    for file in path.rglob("*.py") if path.is_dir() else [path.with_suffix(".py")]:
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                names |= {f"{node.module}.{alias.name}" for alias in node.names}
    return [name.split(".") for name in names]


@pytest.mark.parametrize("part", BELOW)
def test_a_part_imports_only_those_below_it(part):
    names = imported(ROOT / "constellation_sim" / part)
    assert {name[1] for name in names if name[0] == "constellation_sim"} <= allowed(part)


@pytest.mark.parametrize("part", ["orbits", "contacts", "network", "results", "plots"])
def test_space_and_figures_know_nothing_of_models(part):
    names = imported(ROOT / "constellation_sim" / part)
    assert {name[1] for name in names if name[0] == "learning"} <= {
        "inputs",
        "seeds",
        "units",
        "atomic_write",
    }


def test_learning_knows_no_orbit_and_no_clock():
    packages = {name[0] for name in imported(ROOT / "learning")}
    assert "torch" in packages
    assert not packages & {"constellation_sim", "simpy", "skyfield", "sgp4"}
