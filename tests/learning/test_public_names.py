"""`from learning import ...` gives all that a method needs, documented, and without a circle."""

import ast
import graphlib
import inspect
import re
import subprocess
import sys
from itertools import pairwise

import pytest

import learning
from tests.manual import ROOT


def module_name(file):
    return ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


TREES = {
    module_name(file): ast.parse(file.read_text("utf-8"))
    for file in (ROOT / "learning").rglob("*.py")
}
HOMES = {
    alias.name: node.module
    for node in ast.walk(TREES["learning"])
    if isinstance(node, ast.ImportFrom) and node.module in TREES
    for alias in node.names
}


def imports(module):
    """Those within the package, also inside functions and for types."""
    found = set()
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            inner = (f"{node.module}.{alias.name}" for alias in node.names)
            found |= {name if name in TREES else node.module for name in inner}
    return found & TREES.keys()


def test_each_name_is_the_one_that_type_checkers_see():
    assert sorted(learning.__all__) == sorted(HOMES)
    assert set(HOMES) <= set(dir(learning))
    for name, home in HOMES.items():
        assert getattr(learning, name) is getattr(sys.modules[home], name)
    assert not hasattr(learning, "Trainer")


def test_what_a_data_source_needs_loads_no_pytorch():
    code = (
        "import sys, learning.scoring.names; from learning import Holder, InputError, Settings; "
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)


def test_built_in_methods_import_only_public_names_and_each_other():
    methods = {name for name in TREES if name.startswith("learning.methods")}
    used = set().union(*map(imports, methods - {"learning.methods.registry"}))
    assert used - methods == {"learning"}


def test_no_modules_import_each_other_in_a_circle():
    order = graphlib.TopologicalSorter({module: imports(module) for module in TREES})
    assert set(order.static_order()) == TREES.keys()


def undocumented(names, doc):
    entries = re.findall(r"(?m)^\**(\w+(?:, \w+)*)\n    \S", doc)
    return (
        {name for name in names if name[0] != "_"}
        - {"self", "cls"}
        - {name for entry in entries for name in entry.split(", ")}
    )


def check_function(function):
    doc, signature = inspect.getdoc(function), inspect.signature(function)
    assert doc, function
    assert not undocumented(signature.parameters, doc), function
    assert ("\nReturns\n-------\n" in doc) == (signature.return_annotation is not None), function


def check_class(cls):
    assert ast.get_docstring(
        next(n for n in TREES[cls.__module__].body if getattr(n, "name", "") == cls.__name__)
    )
    if issubclass(cls, learning.Settings):
        assert all(field.description for field in cls.model_fields.values())
    else:
        fields = list(inspect.get_annotations(cls))
        if "__init__" in vars(cls) and not getattr(cls, "_is_protocol", False):
            fields += inspect.signature(cls).parameters
        assert not undocumented(fields, inspect.cleandoc(cls.__doc__))
    # A member that overrides another is described where it is first declared.
    own = [base for base in cls.__mro__ if base.__module__ in TREES]
    for name, member in {k: v for base in own for k, v in vars(base).items()}.items():
        if name.startswith("_") and name != "__call__":
            continue
        if inspect.isfunction(function := getattr(member, "__func__", member)):
            check_function(function)
        elif hasattr(member, "__get__"):
            assert member.__doc__, name


@pytest.mark.parametrize("name", learning.__all__)
def test_a_public_name_documents_its_arguments_and_its_result(name):
    value = getattr(learning, name)
    if inspect.isfunction(value):
        check_function(value)
    elif inspect.isclass(value) and value.__module__ in TREES:
        check_class(value)
    else:
        statements = pairwise(map(ast.unparse, TREES[HOMES[name]].body))
        (after,) = (after for line, after in statements if re.match(rf"{name}\b", line))
        assert isinstance(ast.literal_eval(after), str)
