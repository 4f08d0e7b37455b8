"""The user's own modules that a plug-in imports: which files they are, and importing them.

A module is the user's own if it is not installed. One beside the plug-in comes before one on
Python's path.
"""

import ast
import sys
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import NamedTuple

PACKAGES = ("constellation_sim", "learning")


class OwnModule(NamedTuple):
    folder: Path
    """Where it is found."""
    sources: dict[Path, bytes]
    """Its file or, for a package, every Python file in it."""


def own_imports(path: Path, source: bytes) -> dict[str, OwnModule]:
    """By top-level name, all that a file imports anywhere in its text, directly or not."""
    found: dict[str, OwnModule] = {}
    names = set(_imported_names(source))
    while names:
        if module := _own_module(name := names.pop(), path.parent):
            found[name] = module
            names.update(*map(_imported_names, module.sources.values()))
            names -= found.keys()
    return dict(sorted(found.items()))


@cache
def _imported_names(source: bytes) -> frozenset[str]:
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):
        return frozenset()  # running the file reports it
    names = set()
    for node in nodes:
        match node:
            case ast.Import(names=aliases):
                names |= {alias.name for alias in aliases}
            case ast.ImportFrom(module=str(name), level=0):
                names.add(name)
            case ast.Call(
                func=ast.Name(id="import_module") | ast.Attribute(attr="import_module"),
                args=[ast.Constant(value=str(name))],
            ):
                names.add(name)
    tops = {name.partition(".")[0] for name in names}
    return frozenset(tops - sys.stdlib_module_names - {"", "__main__", *PACKAGES})


def _own_module(name: str, beside: Path) -> OwnModule | None:
    specs = (finder.find_spec(name, None) for finder in sys.meta_path if finder is not IMPORTER)
    on_path = _place(next(filter(None, specs), None))
    if on_path and {"site-packages", "dist-packages"} & set(on_path.parts):
        return None
    if not (place := _place(PathFinder.find_spec(name, [str(beside)])) or on_path):
        return None
    files = sorted(place.rglob("*.py")) if place.is_dir() else [place]
    return OwnModule(place.parent, {file: file.read_bytes() for file in files if file.is_file()})


def _place(spec: ModuleSpec | None) -> Path | None:
    """A module's file, or a package's folder."""
    places = [*(spec.submodule_search_locations or ()), spec.origin] if spec else []
    return next((Path(place).absolute() for place in places if place), None)


class _SourceLoader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        """Python's cache of bytecode misses an edit that keeps the size, within one second."""
        return self.source_to_code(self.get_data(self.path), self.path)


class _Importer:
    """A finder for `sys.meta_path` that knows only the modules which plug-ins have asked for."""

    def __init__(self) -> None:
        self.modules: dict[str, OwnModule] = {}

    def offer(self, modules: Mapping[str, OwnModule]) -> None:
        """Let these be imported as they are now. What the user's program imported is left be."""
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)
        if any(self.modules.get(name, module) != module for name, module in modules.items()):
            self.forget(*modules)
        self.modules |= {name: own for name, own in modules.items() if name not in sys.modules}

    def forget(self, *names: str) -> None:
        gone = {name for name in names if self.modules.pop(name, None)}
        for name in list(sys.modules):
            if name.partition(".")[0] in gone:
                del sys.modules[name]

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None, /
    ) -> ModuleSpec | None:
        if not (module := self.modules.get(name.partition(".")[0])):
            return None
        spec = PathFinder.find_spec(name, path or [str(module.folder)])
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _SourceLoader(name, spec.loader.path)
        return spec


IMPORTER = _Importer()
