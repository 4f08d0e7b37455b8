"""Which clients each corruption strikes."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from constellation_sim.fleet.corruption.settings import Corruption
from constellation_sim.network.outages import candidates, drawn
from constellation_sim.orbits.nodes import NodeRecord
from learning.inputs.errors import SettingError
from learning.inputs.names import quoted
from learning.seeds import stream


class Corrupted(NamedTuple):
    """One entry of `corruption`, with the clients that it strikes."""

    name: str
    settings: Corruption
    clients: tuple[str, ...]


def corrupted_clients(
    corruption: Mapping[str, Corruption], nodes: Sequence[NodeRecord], seed: int
) -> tuple[Corrupted, ...]:
    found = []
    for name, settings in corruption.items():
        named = candidates(settings, f"corruption.{name}", nodes)
        if other := next((node for node in named if node.role != "client"), None):
            raise SettingError(
                f"corruption.{name}.{'nodes' if settings.nodes else 'group'}",
                f"{quoted(other.name)} is no client, so it has no rows and no uploads; "
                "name only clients",
            )
        struck = drawn(settings, named, stream(seed, "corruption targets", name))
        found.append(Corrupted(name, settings, tuple(nodes[index].name for index in struck)))
    return tuple(found)
