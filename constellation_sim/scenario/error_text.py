"""Validate values against a settings model, and word each failure as a cause and a remedy."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from textwrap import shorten
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from constellation_sim.scenario.annotations import (
    alternatives,
    child,
    is_model,
    keys_at,
    leaves,
    nearest_sibling,
    shapes_at,
)
from constellation_sim.scenario.mistakes import Key, Mistake, dotted
from learning.inputs.names import nearest, quoted, suggestion

Model = TypeVar("Model", bound=BaseModel)

_MAX_ERRORS = 1000
"""Looking for the nearest key is slow, and a file with more is no scenario anyway."""

_FORMS = {
    "int": "a whole number",
    "float": "a number",
    "string": "text",
    "bool": "true or false",
    "path": "a path",
    "tuple": "a list such as [a, b]",
    "list": "a list such as [a, b]",
    "dict": "a block of keys",
    "model": "a block of keys",
}
_BOUNDS = {"gt": "more than", "ge": "at least", "lt": "less than", "le": "at most"}
_NUMBER_AND_MORE = re.compile(r"[-+]?[\d.]+(?P<rest>\s*\D.*)")


def validated(model: type[Model], tree: Mapping[str, Any]) -> tuple[Model | None, list[Mistake]]:
    """The model's instance, if pydantic makes one, and every mistake in the tree."""
    mistakes = list(_truths_as_numbers(model, tree))
    try:
        return model.model_validate(tree), mistakes
    except ValidationError as error:
        taken = {mistake.key for mistake in mistakes}
        found = _worded(model, tree, error.errors(include_url=False)[:_MAX_ERRORS])
        return None, mistakes + [mistake for mistake in found if mistake.key not in taken]


def unknown_key(model: type[BaseModel], tree: object, key: Key) -> str:
    name, allowed = str(key[-1]), keys_at(model, tree, key[:-1])
    if len(key) == 1 and nearest(name, ["extends", *allowed]) == "extends":
        return "unknown key; did you mean 'extends'? Only a file can have that key"
    if "." in name and name.partition(".")[0] in allowed:
        return "unknown key; in a file, write each part of a dotted key as a block of its own"
    all_homes = list(_homes(model, name))
    homes = [home for home in all_homes if home != key[:-1]]
    if len(homes) == 1 or (homes and not nearest(name, allowed)):
        where = f"under `{dotted(homes[0])}`" if homes[0] else "at the top level"
        return f"unknown key; it belongs {where}, so move it or check its indentation"
    if key[:-1] in all_homes:
        return "this `source` has no such key; remove it, or set it to null if it is inherited"
    return f"unknown key; {suggestion(name, allowed)}"


def _homes(model: type[BaseModel], name: str) -> Iterator[Key]:
    """The blocks that take a key of this name, as far as no user-chosen name leads to them."""
    if name in model.model_fields:
        yield ()
    for block, field in model.model_fields.items():
        for shape in filter(is_model, alternatives(field.annotation)):
            if name in shape.model_fields:
                yield (block,)
                break


def _truths_as_numbers(model: type[BaseModel], tree: object) -> Iterator[Mistake]:
    """pydantic would read true as 1."""
    for key, value in leaves(tree):
        if isinstance(value, bool):
            shapes = shapes_at(model, tree, key)
            if bool not in shapes and (int in shapes or float in shapes):
                yield Mistake(key, f"{_shown(value)} is no number; give a number")


def _worded(
    model: type[BaseModel], tree: object, errors: Sequence[ErrorDetails]
) -> Iterator[Mistake]:
    """pydantic reports every member of a union; keep the one that the value came closest to."""
    by_key: dict[Key, list[ErrorDetails]] = {}
    for error in errors:
        by_key.setdefault(_key_of(error, tree), []).append(error)
    enclosing = {key[:length] for key in by_key for length in range(len(key))}
    meant = {
        (*key[:-1], nearest(str(key[-1]), keys_at(model, tree, key[:-1])))
        for key, found in by_key.items()
        if found[0]["type"] == "extra_forbidden"
    }
    for key, found in by_key.items():
        telling = [error for error in found if not _wanted_form(error)]
        if len(found) > 1 and not isinstance(found[0]["input"], str):  # a number is no wrong word
            telling = [error for error in telling if error["type"] != "literal_error"]
        if key in enclosing or (found[0]["type"] == "missing" and key in meant):
            continue
        if telling:
            yield Mistake(key, _problem(telling[0], model, tree, key))
        else:
            yield Mistake(key, _wrong_form(found))


def _key_of(error: ErrorDetails, tree: object) -> Key:
    """An error's location, without the names that pydantic gives to the members of unions."""
    key: list[str | int] = []
    for position, name in enumerate(error["loc"], start=1):
        named = isinstance(tree, Mapping) and name in tree
        listed = isinstance(tree, list) and isinstance(name, int) and name < len(tree)
        absent = error["type"] == "missing" and position == len(error["loc"])
        if named or listed or (absent and isinstance(name, str)):
            key.append(name)
            tree = child(tree, name)
    return tuple(key)


def _wanted_form(error: ErrorDetails) -> str | None:
    kind, _, failure = error["type"].partition("_")
    wrong_form = failure in ("type", "parsing", "from_float", "attributes_type")
    return _FORMS.get(kind) if wrong_form else None


def _wrong_form(errors: Sequence[ErrorDetails]) -> str:
    value = errors[0]["input"]
    forms = list(dict.fromkeys(filter(None, map(_wanted_form, errors))))
    numeric = any("number" in form for form in forms)
    remedy = f"give {' or '.join(forms)}"
    if numeric and isinstance(value, str) and (match := _NUMBER_AND_MORE.fullmatch(value)):
        if match["rest"].startswith(","):
            remedy += ", with a point for decimals and nothing between thousands"
        elif not match["rest"].startswith("."):
            remedy += " alone, in the unit that the key names"
    elif "text" in forms and isinstance(value, int | float):
        remedy += ", in quotes"
    return f"{_shown(value)} does not fit; {remedy}"


def _problem(error: ErrorDetails, model: type[BaseModel], tree: object, key: Key) -> str:
    value, context = error["input"], error.get("ctx", {})
    match error["type"]:
        case "extra_forbidden":
            return unknown_key(model, tree, key)
        case "missing" if isinstance(value, list):
            return f"{_shown(value)} is too short; add the missing item"
        case "missing" if len(key) == 3 and (guess := nearest_sibling(tree, key[:2])):
            return f"missing; add it, or for {quoted(key[1])}, did you mean {quoted(guess)}?"
        case "missing":
            return "missing; add it"
        case "value_error":
            return str(context["error"])
        case "literal_error":
            return _no_choice(value, context["expected"])
        case "union_tag_invalid":
            tag = context["discriminator"].strip("'")
            return f"{tag} {_no_choice(context['tag'], context['expected_tags'])}"
        case "union_tag_not_found":
            return f"names no {context['discriminator']}; add that key".replace("'", "`")
        case "finite_number":
            return f"{_shown(value)} is not finite; give a number, or null for none"
        case "too_short":
            return f"has too few items; give at least {context['min_length']}"
        case "too_long":
            return f"has too many items; give at most {context['max_length']}"
    for bound, words in _BOUNDS.items():
        if bound in context:
            return f"{_shown(value)} is out of range; give {words} {context[bound]:,.12g}"
    return f"{_shown(value)} does not fit; {error['msg'][0].lower()}{error['msg'][1:]}"


def _no_choice(value: object, expected: str) -> str:
    choices = re.findall(r"'([^']*)'", expected) or [expected]
    return f"{_shown(value)} is no choice here; {suggestion(str(value), choices)}"


def _shown(value: object) -> str:
    if isinstance(value, str):
        return quoted(value)
    return shorten(json.dumps(value, default=str, ensure_ascii=False), 60, placeholder=" ...")
