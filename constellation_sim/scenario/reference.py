"""The reference of every scenario key, as Markdown, made from the JSON Schema."""

import json
from collections.abc import Iterator

from constellation_sim.orbits.settings import MAX_NODES
from constellation_sim.scenario import document, merge, study
from constellation_sim.scenario.schema import Schema, option_schemas, scenario_schema
from learning.settings import MAX_WEIGHTS

_INTRODUCTION = f"""\
# Scenario files

<!-- Made by `constellation-sim schema --markdown`. Edit the docstrings of the settings. -->

A scenario is one YAML 1.2 file, in UTF-8. Each key has its unit in its name. `contacts` needs only
`groups`, `links` and `duration_h`; a run also needs `platforms`, `data` and `method`. In the
headings below, `NAME` is a name of your choice, and `N` an item of a list.

- **`extends`** merges this file over another. Blocks merge key by key, a list or a single value
  replaces, and `null` removes a key, so that its default applies.
- **`--set KEY=VALUE`** merges in the same way, after the files. The key is dotted and the value is
  YAML. A number in the key picks an item of a list: `groups.relay.orbits.0.altitude_km=1400`.
- **Paths** are relative to the file that names them. Those in `--set` and in shipped scenarios are
  relative to the working directory.
- **A `file` under `methods` or `platforms`, or `source: python`, runs code.** Read someone else's
  scenario before you `run` or `check` it.
- **Editors** complete and check keys from [scenario.schema.json](scenario.schema.json), which
  `constellation-sim schema` also prints. With the YAML language server, begin the scenario with
  `# yaml-language-server: $schema=scenario.schema.json`.

| Limit | At most |
|---|---|
| Size of a scenario file | {document.MAX_FILE_BYTES:,} bytes |
| Values, with aliases expanded | {document.MAX_VALUES:,} |
| Depth of nesting | {document.MAX_DEPTH} |
| Files in a chain of `extends` | {merge.MAX_EXTENDS} |
| Nodes | {MAX_NODES:,} |
| Weights of a network | {MAX_WEIGHTS:,} |
| Runs in a study | {study.MAX_RUNS:,} |
"""

_WORDS = {"integer": "whole number", "string": "text", "boolean": "true or false"}
_SIGNS = {
    "minimum": "from",
    "exclusiveMinimum": "above",
    "maximum": "up to",
    "exclusiveMaximum": "to below",
}


def reference_markdown() -> str:
    schema = scenario_schema()
    models = schema["$defs"]
    sections = [_INTRODUCTION, "## Top level\n", _table(schema["properties"], schema)]
    for key, value in schema["properties"].items():
        sections += _sections(key, value, models)
    sections += [
        "## `methods.NAME`\n",
        "A method's block takes any key of `training`, which then holds for that method alone.\n",
        _table(models["MethodFile"]["properties"], {}),
        *_method_sections(),
    ]
    return "\n".join(sections).rstrip()


def _sections(key: str, value: Schema, models: dict[str, Schema]) -> Iterator[str]:
    """A section for each model that the key can hold, and for the blocks inside those."""
    blocks = list(_blocks(key, value, models))
    common: Schema = {}
    if len(blocks) > 1 and all(map(_tag, (model for _, model in blocks))):
        first, *others = (model["properties"] for _, model in blocks)
        common = {k: v for k, v in first.items() if all(other.get(k) == v for other in others)}
    if common:
        yield f"{_heading(key)}\n\nThe keys that all kinds below share.\n"
        yield _table(common, blocks[0][1])
    for path, model in blocks:
        own = {name: inner for name, inner in model["properties"].items() if name not in common}
        yield f"{_heading(path)}{_tag(model)}\n\n{_prose(model)}\n"
        yield _table(own, model)
        for name, inner in own.items():
            yield from _sections(f"{path}.{name}", inner, models)


def _blocks(key: str, value: Schema, models: dict[str, Schema]) -> Iterator[tuple[str, Schema]]:
    if "$ref" in value:
        yield key, models[value["$ref"].rpartition("/")[2]]
    for member in _members(value):
        yield from _blocks(key, member, models)
    for word, step in (("additionalProperties", "NAME"), ("items", "N")):
        if isinstance(value.get(word), dict):
            yield from _blocks(f"{key}.{step}", value[word], models)


def _method_sections() -> Iterator[str]:
    sharing: dict[str, list[str]] = {}
    for name, options in option_schemas().items():
        table = _table(options["properties"], options) if options["properties"] else ""
        sharing.setdefault(table, []).append(f"`{name}`")
    without = sharing.pop("", [])
    for table, names in sharing.items():
        yield f"### {', '.join(names)}\n\n{table}"
    if without:
        yield f"### Methods without options of their own\n\n{', '.join(without)}\n"


def _heading(key: str) -> str:
    depth = len(key.replace(".NAME", "").split("."))
    return f"{'##' if depth == 1 else '###'} `{key}`"


def _tag(model: Schema) -> str:
    """The key and value that select a model, such as `source: table`."""
    fixed = {key: value.get("const") for key, value in model["properties"].items()}
    return "".join(f" with `{key}: {tag}`" for key, tag in fixed.items() if isinstance(tag, str))


def _table(properties: Schema, model: Schema) -> str:
    lines = ["| Key | Value | Default | Meaning |", "|---|---|---|---|"]
    for key, value in properties.items():
        if "const" not in value:
            default = "required" if key in model.get("required", ()) else _default(value)
            cells = [f"`{key}`", _kind(value), default, _prose(value)]
            lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    return "\n".join(lines) + "\n"


def _prose(value: Schema) -> str:
    return " ".join(value.get("description", "").split())


def _default(value: Schema) -> str:
    default = value.get("default")
    return "" if default in (None, []) else f"`{json.dumps(default)}`".replace('"', "")


def _members(value: Schema) -> list[Schema]:
    members = value.get("anyOf") or value.get("oneOf") or []
    return [member for member in members if member.get("type") != "null"]


def _kind(value: Schema | bool) -> str:
    """The values that a key takes, in words."""
    if not isinstance(value, dict) or not value:
        return "value"
    if members := _members(value):
        return " or ".join(dict.fromkeys(map(_kind, members)))
    if "enum" in value:
        return ", ".join(f"`{choice}`" for choice in value["enum"])
    if "format" in value:
        return "path" if value["format"] == "path" else "time"
    if "prefixItems" in value:
        return f"[{', '.join(map(_kind, value['prefixItems']))}]"
    if "items" in value:
        return f"[{_kind(value['items'])}, ...]"
    if "additionalProperties" in value:
        names = _kind(value["propertyNames"]) if "propertyNames" in value else "name"
        return f"{{{names}: {_kind(value['additionalProperties'])}}}"
    if "$ref" in value:
        return "block"
    return str(_WORDS.get(value["type"], value["type"])) + _bounds(value)


def _bounds(value: Schema) -> str:
    return "".join(f" {sign} {value[word]:,.12g}" for word, sign in _SIGNS.items() if word in value)
