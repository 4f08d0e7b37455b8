"""Check `method` and the `methods` block against each method's own options."""

from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel, create_model

from constellation_sim.scenario.error_text import validated
from constellation_sim.scenario.mistakes import Key, Mistake
from learning.inputs.errors import InputError
from learning.inputs.names import quoted, suggestion
from learning.methods import registry
from learning.methods.registry import MethodFile
from learning.settings import Training


def method_mistakes(
    chosen: str | None, methods: Mapping[str, Mapping[str, Any]]
) -> Iterator[Mistake]:
    """Of users' files, only the chosen method's is run."""
    known = [*registry.BUILT_IN, *(name for name, block in methods.items() if "file" in block)]
    for name in dict.fromkeys([*methods, *filter(None, [chosen])]):
        block = methods.get(name, {})
        if name not in known:
            key: Key = ("methods", name) if name in methods else ("method",)
            own = f"A method of your own needs methods.{name}.file"
            remedy = suggestion(name, known)
            remedy += " " if remedy.endswith("?") else ". "
            yield Mistake(key, f"there is no method {quoted(name)}; {remedy}{own}")
        elif block and (name == chosen or "file" not in block):
            for mistake in _option_mistakes(name, block):
                yield mistake._replace(key=("methods", name, *mistake.key))


def _option_mistakes(name: str, block: Mapping[str, Any]) -> list[Mistake]:
    source, mistakes = validated(MethodFile, {"file": block.get("file")})
    if source is None:
        return mistakes
    try:
        model = block_model(name, source.file)
    except InputError as error:
        return [Mistake(("file",), str(error))]
    return validated(model, block)[1]


def block_model(name: str, file: Path | None = None) -> type[BaseModel]:
    """Every key that `methods.<name>` takes."""
    options = registry.options_model(name, file)
    if not (isinstance(options, type) and issubclass(options, BaseModel)):
        raise InputError(f"{file}: `Options` must be a subclass of Settings")
    return _joined(options)


@cache
def _joined(options: type[BaseModel]) -> type[BaseModel]:
    return create_model("Method", __base__=(options, Training, MethodFile))
