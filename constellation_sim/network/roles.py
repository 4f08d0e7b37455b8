"""What follows from the nodes' roles: who leads, who shares a backhaul, and which links carry."""

from collections.abc import Sequence

from constellation_sim.network.settings import Link, NetworkSettings
from constellation_sim.orbits.nodes import NodeRecord
from learning.inputs.names import listed, quoted


def leading_relay(nodes: Sequence[NodeRecord]) -> int | None:
    return next((node.index for node in nodes if node.role == "relay"), None)


def relay_sites(nodes: Sequence[NodeRecord]) -> list[int]:
    """The relays that can run a program: each satellite, and the first station of each group."""
    return [site for site in dict.fromkeys(sites(nodes)) if nodes[site].role == "relay"]


def sites(nodes: Sequence[NodeRecord]) -> list[int]:
    """Each node's site: itself, or the first of the relay stations whose backhaul it shares."""
    backhauls: dict[str, int] = {}
    return [
        backhauls.setdefault(node.group, node.index)
        if node.role == "relay" and node.on_ground
        else node.index
        for node in nodes
    ]


def custodians(nodes: Sequence[NodeRecord]) -> dict[int, list[int]]:
    """For each site, the nodes that must all fail for good before what it holds is lost."""
    members: dict[int, list[int]] = {}
    for node, site in zip(nodes, sites(nodes), strict=True):
        members.setdefault(site, []).append(node.index)
    if (lead := leading_relay(nodes)) is None:
        return members
    return members | {lead: [lead]}  # the method runs there, so no station can stand in for it


def _direct_links(settings: NetworkSettings, nodes: Sequence[NodeRecord]) -> dict[str, Link]:
    roles = {node.group: node.role for node in nodes}
    return {
        name: link
        for name, link in settings.links.items()
        if {roles[group] for group in link.between} in ({"relay", "client"}, {"relay"})
    }


def forwards(settings: NetworkSettings, nodes: Sequence[NodeRecord]) -> bool:
    """Whether any node stores and forwards messages, and not relays alone."""
    if settings.routing is None:
        return len(_direct_links(settings, nodes)) < len(settings.links)
    return settings.routing == "earliest_arrival"


def carrying_links(settings: NetworkSettings, nodes: Sequence[NodeRecord]) -> dict[str, Link]:
    """The links that messages may use under the scenario's routing."""
    return settings.links if forwards(settings, nodes) else _direct_links(settings, nodes)


def network_warnings(
    settings: NetworkSettings, nodes: Sequence[NodeRecord], *, regional: bool = False
) -> list[str]:
    """Parts of a valid scenario that no message can use. A `regional` method runs on each relay."""
    warnings, relays = [], relay_sites(nodes)
    if regional and len(relays) == 1:
        warnings.append(
            "The method runs on each relay, but there is only one, so all clients are one region; "
            "add relays, and a link between them. A group of stations counts as one relay."
        )
    if settings.network == "ideal":
        return warnings
    carrying, forwarding = carrying_links(settings, nodes), forwards(settings, nodes)
    if unused := [name for name in settings.links if name not in carrying]:
        warnings.append(
            f"With direct routing no message crosses {listed(unused)}; "
            "remove `routing: direct` to forward."
        )
    relay_groups = {node.group for node in nodes if node.role == "relay"}
    trunks = [link.between for link in carrying.values() if relay_groups >= set(link.between)]
    cut_off = [
        node.name
        for node, site in zip(nodes, sites(nodes), strict=True)
        if node.role == "relay" and site != relays[0] and not any(node.group in e for e in trunks)
    ]
    if cut_off and (regional or not forwarding):
        if not regional:
            result = "they serve no client"
        elif forwarding:
            result = "what the relays exchange must travel through other nodes"
        else:
            result = "the relays exchange nothing"
        warnings.append(
            f"No link joins {listed(cut_off)} to the leading relay "
            f"{quoted(nodes[relays[0]].name)}, so {result}; add a link between the relays."
        )
    return warnings
