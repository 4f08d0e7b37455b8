"""Load the Python file in which a user keeps their own method, network or data source."""

import hashlib
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from learning.inputs.errors import InputError
from learning.inputs.imports import IMPORTER, own_imports

_MODULE_PREFIX = "_user_"


def load_module(path: Path, *required: str) -> ModuleType:
    """Run the file, and check that it defines `required`. It may import the modules beside it.

    It runs once for each version of its text and of theirs.
    """
    source = _source(path)
    imports = own_imports(path, source)
    IMPORTER.offer(imports)
    version = hashlib.sha256(repr((path, source, imports)).encode()).hexdigest()
    name = f"{_MODULE_PREFIX}{version[:16]}"
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        try:
            exec(compile(source, path, "exec"), vars(module))
        except (Exception, SystemExit) as error:
            del sys.modules[name]
            raise InputError(described(error, path)) from error
    module = sys.modules[name]
    if missing := [wanted for wanted in required if not hasattr(module, wanted)]:
        raise InputError(f"{path}: defines no `{missing[0]}`; add it at the top level")
    return module


def imported_sources(path: Path) -> dict[Path, bytes]:
    """The text of the user's own files that this one imports."""
    load_module(path)  # which may add to Python's path
    imports = own_imports(path, _source(path))
    return {file: text for module in imports.values() for file, text in module.sources.items()}


def forget_modules() -> None:
    """Have users' files run again when next loaded, since they may keep what they have read."""
    IMPORTER.forget(*IMPORTER.modules)
    for name in list(filter(_is_users, sys.modules)):
        del sys.modules[name]


def _source(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from error


def _is_users(module: str) -> bool:
    return module.startswith(_MODULE_PREFIX) or module.partition(".")[0] in IMPORTER.modules


def described(error: BaseException, path: Path | str | None = None) -> str | None:
    """The error at the last line of a user's file that it passed, or else in `path`, if any."""
    places = [
        f"{frame.f_code.co_filename}:{line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if _is_users(str(frame.f_globals.get("__name__")))
    ]
    place = places[-1] if places else path
    return f"{place}: {type(error).__name__}: {error}" if place else None


@contextmanager
def blaming(path: Path | str | None) -> Iterator[None]:
    """Name a user's file for a wrong signature or result, which fails only in its caller."""
    try:
        yield
    except TypeError as error:
        if path is None:
            raise
        raise InputError(described(error, path)) from error
