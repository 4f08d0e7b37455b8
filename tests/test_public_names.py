"""Every public name says what it takes and what it gives."""

import dataclasses
import inspect
import re

import pytest
from pydantic import BaseModel

import constellation_sim as sim

CLASSES = [sim.Check, sim.Run, sim.Scenario, sim.Study]
PUBLIC = {name: getattr(sim, name) for name in sim.__all__} | {
    f"{owner.__name__}.{name}": member
    for owner in CLASSES
    for name, member in vars(owner).items()
    if not name.startswith("_") and hasattr(member, "__get__") and not hasattr(BaseModel, name)
}


def documented(member):
    """The names that stand alone on a line, as NumPy's style lists them."""
    lines = re.findall(r"^[*\w, ]+$", inspect.getdoc(member), re.MULTILINE)
    return {name.lstrip("*") for line in lines for name in line.split(", ")}


@pytest.mark.parametrize("name", PUBLIC)
def test_a_docstring_gives_the_arguments_and_the_result(name):
    member = PUBLIC[name]
    assert member.__doc__
    if dataclasses.is_dataclass(member):
        assert {field.name for field in dataclasses.fields(member)} <= documented(member)
    elif inspect.isfunction(member):
        signature = inspect.signature(member)
        assert set(signature.parameters) - {"self"} <= documented(member)
        assert signature.return_annotation is None or "Return" in member.__doc__


def test_every_key_of_a_scenario_is_described():
    assert all(field.description for field in sim.Scenario.model_fields.values())
