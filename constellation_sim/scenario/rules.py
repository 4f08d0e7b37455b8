"""The rules that join a scenario's blocks, each of which is valid on its own.

A rule judges only the blocks that passed validation, so that one report holds every mistake.
"""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

from constellation_sim.orbits.settings import MAX_NODES, Group, StationFile
from constellation_sim.scenario.annotations import child, keys_at, nearest_sibling
from constellation_sim.scenario.error_text import unknown_key
from constellation_sim.scenario.merge import Draft
from constellation_sim.scenario.methods import method_mistakes
from constellation_sim.scenario.mistakes import Key, Mistake
from constellation_sim.scenario.settings import ScenarioSettings
from learning.inputs.names import nearest, quoted, suggestion
from learning.settings import MAX_WEIGHTS

_REFERENCES = (
    ("groups", "platform", "platforms"),
    ("links", "between", "groups"),
    ("outages", "group", "groups"),
    ("outages", "link", "links"),
    ("corruption", "group", "groups"),
)
"""Each block whose entries have a key that names entries of another block."""


def in_any_scenario(
    scenario: ScenarioSettings, draft: Draft, broken: set[str]
) -> Iterator[Mistake]:
    yield from _idle_removals(scenario, draft)
    yield from _unknown_names(draft.tree, scenario.network == "ideal")
    yield from _large_networks(scenario)
    if "groups" not in broken:
        yield from _idle_platforms(scenario, draft)
        total = sum(most_nodes(group) or 0 for group in scenario.groups.values())
        if total > MAX_NODES:
            yield Mistake(
                ("groups",), f"{total:,} nodes pass the limit of {MAX_NODES:,}; use fewer"
            )
    if "network" not in broken and scenario.network != "ideal":
        yield from _missing_for_orbits(draft.tree)
    if "training" not in broken:
        yield from _round_sizes(scenario, broken, None)


def missing_for_training(scenario: ScenarioSettings) -> Iterator[Mistake]:
    if scenario.data is None:
        yield Mistake(("data",), "missing; a run needs it, for example `data: {source: adcs}`")
    if scenario.method is None and scenario.labelled:
        yield Mistake(("method",), "missing; add it, or pass --method fedavg or another")


def in_training(
    scenario: ScenarioSettings, broken: set[str], clients: int | None = None
) -> Iterator[Mistake]:
    if "groups" not in broken:
        yield from _roles(scenario)
    if not broken & {"method", "methods"}:
        yield from method_mistakes(scenario.method, scenario.methods)
    if clients is not None:
        yield from _round_sizes(scenario, broken, clients)


def most_nodes(group: Group) -> int | None:
    """How many nodes the group has at most, where the scenario tells without its files."""
    if group.walker:
        return group.walker.planes * group.walker.per_plane
    if group.elements:
        return min(
            filter(None, [group.elements.limit, len(group.elements.names or ())]), default=None
        )
    if isinstance(group.stations, StationFile):
        return len(group.stations.names or ()) or None
    return group.count or len(group.orbits or group.stations or ())


def _idle_removals(scenario: ScenarioSettings, draft: Draft) -> Iterator[Mistake]:
    """A mistyped key that is set to null would leave in place what it was meant to remove."""
    removed = {removal.key for removal in draft.removals if removal.existed}
    for key, place, blank, existed in draft.removals:
        allowed = keys_at(type(scenario), {}, key[:-1])
        if allowed and key[-1] not in allowed and not existed:
            yield Mistake(key, unknown_key(type(scenario), draft.tree, key), place)
        elif blank and (existed or not allowed):
            remedy = "indent its keys below it, give it a value, or write null to remove it"
            yield Mistake(key, f"has no value; {remedy}", place)
        elif not allowed and key not in removed and (guess := nearest_sibling(draft.tree, key)):
            yield Mistake(key, f"there is no such entry to remove; did you mean {guess!r}?", place)


def _idle_platforms(scenario: ScenarioSettings, draft: Draft) -> Iterator[Mistake]:
    """A change under a mistyped platform's name would make a new platform, and change nothing."""
    used = {name for group in scenario.groups.values() for name in group.platforms}
    for name, platform in scenario.platforms.items():
        defined = platform.model_fields_set & {"hidden", "file"}
        if name not in used and not defined and (guess := nearest(name, sorted(used))):
            problem = f"no group has this platform; did you mean {quoted(guess)}?"
            yield Mistake(("platforms", name), problem)


def _unknown_names(tree: Mapping[str, Any], ideal: bool) -> Iterator[Mistake]:
    for block, field, target in _REFERENCES:
        for entry, values in _entries(tree, block).items():
            named = child(values, field)
            for name in named if isinstance(named, list) else [named]:
                if isinstance(name, str) and not (ideal and block == "links"):
                    yield from _unless_defined(name, tree, target, (block, entry, field))
    for name in () if ideal else _entries(tree, "power"):
        yield from _unless_defined(name, tree, "platforms", ("power", name))


def _unless_defined(name: str, tree: Mapping[str, Any], block: str, key: Key) -> Iterator[Mistake]:
    defined = _entries(tree, block)
    if name not in defined:
        remedy = suggestion(name, defined) if defined else f"define it under `{block}`"
        yield Mistake(key, f"there is no {block[:-1]} {quoted(name)}; {remedy}")


def _entries(tree: Mapping[str, Any], block: str) -> Mapping[str, Any]:
    entries = tree.get(block)
    return entries if isinstance(entries, dict) else {}


def _large_networks(scenario: ScenarioSettings) -> Iterator[Mistake]:
    for name, platform in scenario.platforms.items():
        weights = sum(inputs * outputs for inputs, outputs in pairwise(platform.hidden))
        weights += platform.adapter * sum(platform.hidden[-1:]) ** 2
        if weights > MAX_WEIGHTS:
            yield Mistake(
                ("platforms", name, "hidden"),
                f"{weights:,} weights pass the limit of {MAX_WEIGHTS:,}; "
                "use fewer or narrower layers",
            )


def _missing_for_orbits(tree: Mapping[str, Any]) -> Iterator[Mistake]:
    if "duration_h" not in tree:
        yield Mistake(("duration_h",), "missing; add the hours to simulate, or `network: ideal`")
    if not tree.get("links"):
        yield Mistake(("links",), "missing; add a link between groups, or `network: ideal`")
    for name, group in _entries(tree, "groups").items():
        if child(group, "count") is not None:
            yield Mistake(
                ("groups", name, "count"),
                "gives the nodes no place; use walker, orbits, elements or stations, "
                "or `network: ideal`",
            )


def _roles(scenario: ScenarioSettings) -> Iterator[Mistake]:
    groups = scenario.groups
    if not any(group.role == "client" for group in groups.values()):
        yield Mistake(("groups",), "there is no client; give one group `role: client`")
    leading = next((name for name, group in groups.items() if group.role == "relay"), None)
    for name, group in groups.items():
        if not group.platforms and (group.role == "client" or name == leading):
            yield Mistake(
                ("groups", name),
                f"a {group.role} needs a network to train; add `platform`, a key of `platforms`",
            )


def _round_sizes(
    scenario: ScenarioSettings, broken: set[str], clients: int | None
) -> Iterator[Mistake]:
    if clients is None and "groups" not in broken:
        sizes = [most_nodes(group) for group in scenario.groups.values() if group.role == "client"]
        clients = sum(filter(None, sizes)) if all(sizes) else None
    own = scenario.method_block

    def setting(name: str) -> tuple[Key, int | None]:
        if type(own.get(name)) is int:
            return ("methods", str(scenario.method), name), own[name]
        return ("training", name), getattr(scenario.training, name)

    key, chosen = setting("clients_per_round")
    if clients and chosen and chosen > clients:
        yield Mistake(key, f"{chosen:,} is more than the {clients:,} clients; lower or remove it")
    key, quorum = setting("quorum")
    if quorum and (asked := chosen or clients) and quorum > asked:
        yield Mistake(key, f"{quorum:,} is more than a round's {asked:,} clients; lower it")
