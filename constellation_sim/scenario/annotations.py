"""What the settings models expect at a key, read from their annotations."""

from collections.abc import Iterator, Mapping
from functools import reduce
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel

from constellation_sim.scenario.mistakes import Key
from learning.inputs.names import nearest


def alternatives(annotation: Any) -> Iterator[Any]:
    """The plain types that an annotation allows, apart from None."""
    origin = get_origin(annotation)
    if origin is Annotated:
        yield from alternatives(get_args(annotation)[0])
    elif origin in (Union, UnionType):
        for member in get_args(annotation):
            yield from alternatives(member)
    elif annotation is not NoneType:
        yield annotation


def is_model(shape: Any) -> bool:
    return isinstance(shape, type) and issubclass(shape, BaseModel)


def shapes_at(model: type[BaseModel], tree: object, key: Key) -> list[Any]:
    """The types allowed at a key of the tree. None are, if the key is unknown."""
    shapes: list[Any] = [model]
    for name in key:
        tree = child(tree, name)
        inner = [each for shape in shapes for each in _inside(shape, name)]
        shapes = [shape for shape in inner if _fits_tag(shape, tree)] or inner
    return shapes


def keys_at(model: type[BaseModel], tree: object, key: Key) -> list[str]:
    """The keys that the block takes. There are none where users choose the names."""
    shapes = shapes_at(model, tree, key)
    return [name for shape in shapes if is_model(shape) for name in shape.model_fields]


def child(tree: object, name: str | int) -> object:
    if isinstance(tree, Mapping):
        return tree.get(name)
    if isinstance(tree, list) and isinstance(name, int) and name < len(tree):
        return tree[name]
    return None


def value_at(tree: object, key: Key) -> object:
    return reduce(child, key, tree)


def nearest_sibling(tree: object, key: Key) -> str | None:
    """The other entry of the same block that the key's last name may be a misspelling of."""
    block = value_at(tree, key[:-1])
    others = block.keys() - {key[-1]} if isinstance(block, Mapping) else ()
    return nearest(str(key[-1]), sorted(others))


def leaves(tree: object, key: Key = ()) -> Iterator[tuple[Key, object]]:
    if isinstance(tree, Mapping):
        for name, value in tree.items():
            yield from leaves(value, (*key, name))
    elif isinstance(tree, list | tuple):
        for index, value in enumerate(tree):
            yield from leaves(value, (*key, index))
    else:
        yield key, tree


def _inside(shape: Any, name: str | int) -> Iterator[Any]:
    origin, arguments = get_origin(shape), get_args(shape)
    if is_model(shape) and name in shape.model_fields:
        yield from alternatives(shape.model_fields[name].annotation)
    elif origin in (dict, Mapping) and isinstance(name, str):
        yield from alternatives(arguments[1])
    elif origin in (tuple, list) and isinstance(name, int):
        yield from alternatives(arguments[0])


def _fits_tag(shape: Any, block: object) -> bool:
    """Whether a model is not ruled out by the block's value for a key such as `source`."""
    if not is_model(shape) or not isinstance(block, Mapping):
        return True
    return all(
        block.get(name) in get_args(field.annotation)
        for name, field in shape.model_fields.items()
        if get_origin(field.annotation) is Literal and len(get_args(field.annotation)) == 1
    )
