"""Refuse early what needs a package that is not installed by default."""

from importlib.util import find_spec

from learning.inputs.errors import InputError


def require_extra(extra: str, wanted_by: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise InputError(
            f"{wanted_by} needs an optional package; in the project's folder, run "
            f'pip install ".[{extra}]"'
        )
