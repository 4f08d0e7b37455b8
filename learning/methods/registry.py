"""Find a method by name, among the built-in ones or in the user's file, and check its options."""

from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass
from importlib import import_module
from inspect import isgeneratorfunction
from pathlib import Path
from types import ModuleType
from typing import Any

from learning.inputs.code import load_module
from learning.inputs.errors import InputError, SettingError
from learning.inputs.settings import InputPath, Settings
from learning.settings import Training

Program = Callable[[Any, Any], Generator[Any, Any, None]]
PROGRAMS = ("relay", "each_relay", "satellite")
"""What a method may define: for the leading relay, for every relay, and for every client."""

_IN_FOLDERS = {
    "afdl": "afdl.method",
    "afdl_m1": "afdl.m1",
    "afdl_m2": "afdl.m2",
    "afdl_m3": "afdl.m3",
    "afdl_regional": "afdl.regional",
    "reference_only": "afdl.reference_only",
    "sketch": "sketch.method",
}
# By import path, so that listing the methods loads no PyTorch.
BUILT_IN = {
    name: f"learning.methods.{_IN_FOLDERS.get(name, name)}"
    for name in (
        "afdl",
        "afdl_m1",
        "afdl_m2",
        "afdl_m3",
        "afdl_regional",
        "reference_only",
        "fedadv_id",
        "fedavg",
        "fedprox",
        "fedadam",
        "scaffold",
        "fedrl_f1",
        "fedbn",
        "wafedl",
        "feddf",
        "fedkd",
        "fedgpd",
        "fedasync",
        "fedbuff",
        "fedsat",
        "local",
        "centralized",
        "sketch",
        "fedisl",
        "hierfavg",
        "gossip",
    )
}


class MethodFile(Settings):
    """Where a method of your own is."""

    file: InputPath | None = None
    """A Python file with `relay`, `each_relay` or `satellite`, and any `Options`. It is run."""


class NoOptions(Settings):
    """The method has no options of its own."""


@dataclass(frozen=True)
class Method:
    name: str
    relay: Program | None
    each_relay: Program | None
    satellite: Program | None
    options: Settings
    training: Training
    """The scenario's, with this method's overrides."""
    file: Path | None
    check: Callable[[Any, Training, Any], None] | None = None
    """Given the clients, `training` and `options`, it refuses a run that could not learn."""
    without_relay: Program | None = None
    """What every client runs, in place of the other programs, where there is no relay."""
    in_flight: Program | None = None
    """What every client runs beside the relay's program, in a live mission."""


def _module(name: str, file: Path | None) -> ModuleType:
    if file:
        module = load_module(file)
        programs = {name: getattr(module, name) for name in PROGRAMS if hasattr(module, name)}
        if not programs:
            raise InputError(f"{file}: defines no `relay` or `satellite`; add one at the top level")
        if {"relay", "each_relay"} <= programs.keys():
            raise InputError(f"{file}: defines both `relay` and `each_relay`; keep one")
        for program, function in programs.items():
            if not isgeneratorfunction(function):
                raise InputError(f"{file}: `{program}` never yields; write `yield fleet.ask(...)`")
        return module
    if name not in BUILT_IN:
        known = ", ".join(BUILT_IN)
        problem = f"no method is called {name!r}; use one of {known}, or set methods.{name}.file"
        raise SettingError("method", problem)
    return import_module(BUILT_IN[name])


def options_model(name: str, file: Path | None = None) -> type[Settings]:
    return getattr(_module(name, file), "Options", NoOptions)


def load_method(name: str, options: Mapping[str, object], training: Training) -> Method:
    """`options` is `methods.<name>`: a `file`, keys of `training`, and the method's own keys."""
    file = MethodFile.model_validate({"file": options.get("file")}).file
    model = options_model(name, file)
    shared = Training.model_fields.keys() - model.model_fields.keys()
    overrides = {key: value for key, value in options.items() if key in shared}
    own = {key: value for key, value in options.items() if key not in shared and key != "file"}
    module = _module(name, file)
    relay, each_relay, satellite = (getattr(module, each, None) for each in PROGRAMS)
    return Method(
        name,
        relay,
        each_relay,
        satellite,
        model.model_validate(own),
        Training.model_validate(training.model_dump() | overrides),
        file,
        None if file else getattr(module, "check", None),
        getattr(module, "without_relay", None),
        getattr(module, "in_flight", None),
    )
