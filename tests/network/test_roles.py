"""Parts of a scenario that no message can use are named."""

from constellation_sim.network.roles import network_warnings
from constellation_sim.network.settings import NetworkSettings
from tests.network.drawn import StillNodes, link


def warnings(names, routing="direct", regional=False, **links):
    settings = NetworkSettings(links=links, routing=routing)
    return network_warnings(settings, StillNodes(names, {}, ()).nodes, regional=regional)


def test_direct_routing_warns_of_the_links_that_it_ignores():
    links = {"access": link(), "cross": link("cc")}
    (warning,) = warnings(["r", "c"], **links)
    assert "no message crosses 'cross'" in warning
    assert not warnings(["r", "c"], "earliest_arrival", **links)


def test_an_access_point_needs_a_link_or_a_backhaul_to_the_leading_relay():
    (warning,) = warnings(["r1", "r2", "c"], access=link())
    assert "No link joins 'r2' to the leading relay 'r1'" in warning
    assert not warnings(["r1", "r2", "c"], access=link(), trunk=link("rr"))
    assert not warnings(["g1", "g2", "c"], access=link("gc"))


def test_a_hierarchy_needs_several_relays_and_a_link_between_them():
    assert "only one" in warnings(["g1", "g2", "c"], regional=True, access=link("gc"))[0]
    assert "exchange nothing" in warnings(["r1", "r2", "c"], regional=True, access=link())[0]
    (detour,) = warnings(["r1", "r2", "c"], "earliest_arrival", regional=True, access=link())
    assert "through other nodes" in detour
    assert not warnings(["r1", "r2", "c"], regional=True, access=link(), trunk=link("rr"))
