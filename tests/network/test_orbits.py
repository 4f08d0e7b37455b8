"""Plain messages, and the capacity table, over contacts that come from real orbits."""

import math

import numpy as np
import pandas as pd
import pytest

from constellation_sim.network.capacity import capacity_table
from constellation_sim.network.routing import routes
from constellation_sim.orbits.constellation import build_constellation
from constellation_sim.scenario.load import load_scenario
from constellation_sim.scenario.model import Scenario
from tests.network.drawn import LIGHT_KM_S, Bench
from tests.network.rules import check_rules

EARTH_KM = 6378.135
DAY_S = 86_400


def equatorial(altitude_km, *anomalies_deg, role):
    plane = {"altitude_km": altitude_km, "inclination_deg": 0, "raan_deg": 0}
    return {"role": role, "orbits": [plane | {"mean_anomaly_deg": each} for each in anomalies_deg]}


def on_equator(role, **longitudes_deg):
    places = [
        {"name": name, "latitude_deg": 0, "longitude_deg": longitude_deg}
        for name, longitude_deg in longitudes_deg.items()
    ]
    return {"role": role, "stations": places}


def scenario(groups, links, duration_h=24, **keys):
    return Scenario(groups=groups, links=links, duration_h=duration_h, **keys)


def pair(**link):
    """A client 10 degrees ahead of the relay, and one on the far side of the Earth."""
    groups = {
        "relay": equatorial(1000, 0, role="relay"),
        "sat": equatorial(1000, 10, 180, role="client"),
    }
    return groups, {"access": {"between": ["relay", "sat"], "rate_mbps": 1} | link}


def orbiting(settings):
    constellation = build_constellation(settings.groups, settings.start)
    return Bench(constellation, settings, settings.horizon_s)


def capacity(settings):
    constellation = build_constellation(settings.groups, settings.start)
    table = capacity_table(constellation, settings, settings.horizon_s)
    return table.set_index(["node", "direction"])


def exchange(settings, size_bytes, every=1):
    """The checked logs of a download and an upload for each client."""
    net = orbiting(settings)
    relay = net.nodes[net.network.relay].name
    for client in [node.name for node in net.nodes if node.role == "client"][::every]:
        net.send(relay, client, size_bytes)
        net.send(client, relay, size_bytes, at_s=len(net.outcomes))
    tables = net.run()
    check_rules(tables, settings, net.nodes)
    return tables


def test_light_time_is_that_of_the_chord_and_a_hidden_client_is_unreachable():
    messages = exchange(scenario(*pair()), 1000).messages
    chord_km = 2 * (EARTH_KM + 1000) * math.sin(math.radians(5))
    assert messages["propagation_s"][0] == pytest.approx(chord_km / LIGHT_KM_S, rel=0.002)  # J2
    assert messages["fate"].tolist() == ["delivered", "unreachable"] * 2


def test_a_transfer_follows_the_link_budget():
    # 656.5 Mbit/s at 5,000 km, as worked in the tests of rates, over a chord of 1,286.1 km.
    laser = {"kind": "optical", "power_w": 1, "aperture_m": 0.08, "photons_per_bit": 5000}
    messages = exchange(scenario(*pair(rate_mbps=None, budget=laser)), 10**11).messages
    rate_mbps = 656.5 * (5000 / 1286.1) ** 2
    assert messages["sending_s"][0] == pytest.approx(8e5 / rate_mbps, rel=0.004)


def test_a_station_forwards_over_a_terrestrial_link():
    groups = {
        "centre": {
            "role": "relay",
            "stations": [{"name": "pole", "latitude_deg": 89, "longitude_deg": 0}],
        },
        "gateway": on_equator("router", gateway=0),
        "sat": equatorial(600, 0, role="client"),
    }
    links = {
        "fibre": {"between": ["centre", "gateway"], "rate_mbps": 100},
        "ground": {"between": ["gateway", "sat"], "rate_mbps": 1},
    }
    transfers = exchange(scenario(groups, links, routing="earliest_arrival"), 1000).transfers
    assert transfers.groupby("direction")["link"].agg(list).to_dict() == {
        "down": ["fibre", "ground"],
        "up": ["ground", "fibre"],
    }


def test_a_low_orbit_spends_in_shadow_what_geometry_says():
    # At an equinox the Sun lies in the plane of an equatorial orbit.
    groups, links = pair()
    groups["sat"]["platform"] = "bus"
    power = {"bus": {"panel_w": 10, "battery_wh": 1e6, "initial_charge": 0.5}}
    settings = scenario(groups, links, 240, start="2027-03-15T12:00:00Z", power=power)
    lit = 1 - math.asin(EARTH_KM / (EARTH_KM + 1000)) / math.pi
    solar_wh = orbiting(settings).run(settings.horizon_s).energy["solar_wh"]
    assert solar_wh.tolist() == pytest.approx([10 * 240 * lit] * 2, rel=0.005)


def test_decay_is_a_failure_for_good():
    groups, links = pair()
    groups["sat"]["orbits"] = [{"altitude_km": 1000, "inclination_deg": 0}]
    settings = scenario(groups, links)
    constellation = build_constellation(settings.groups, settings.start)
    constellation.dead_from_s = lambda index, horizon_s: 600 if index else math.inf
    net = Bench(constellation, settings, settings.horizon_s)
    net.work("sat-0", 1000)
    assert net.run().outages[["node", "cause"]].values.tolist() == [["sat-0", "decay"]]
    assert net.outcomes == [(False, 600)]


@pytest.mark.parametrize("rate_mbps", [0.01, 100])
def test_steering_changes_no_arrival_on_a_grid(monkeypatch, rate_mbps):
    shell = {"pattern": "delta", "planes": 10, "per_plane": 12, "phasing": 1}
    groups = {
        "relay": on_equator("relay", east=90, west=-60),
        "sat": {"role": "client", "walker": shell | {"altitude_km": 1200, "inclination_deg": 53}},
    }
    links = {
        "access": {"between": ["relay", "sat"], "rate_mbps": 1, "acquisition_s": 3},
        "grid": {"between": ["sat", "sat"], "topology": "grid", "rate_mbps": rate_mbps},
    }
    outages = {"flicker": {"fraction": 0.2, "mean_up_h": 0.2, "duration_h": 0.05}}
    settings = scenario(groups, links, 4, routing="earliest_arrival", outages=outages)
    logs = []
    for threshold in (0, math.inf):
        monkeypatch.setattr(routes, "STEERED_FROM_NODES", threshold)
        logs.append(exchange(settings, 30_000, every=3).messages)
    assert logs[0]["hops"].max() > 3
    pd.testing.assert_frame_equal(*logs, atol=1e-6, rtol=0)


def test_capacity_of_a_steady_link_and_of_none():
    link = {
        "rate_mbps": {"relay": 1, "sat": 4},
        "share": 0.5,
        "loss_rate": 0.2,
        "acquisition_s": 400,
    }
    table = capacity(scenario(*pair(**link)))
    down_mb = (DAY_S - 400) / 8 * 0.5 * 0.8
    assert table.loc["sat-0", "down"].tolist() == pytest.approx([True, 400, 1440, down_mb, 0])
    assert table.loc[("sat-0", "up"), "mb_per_day"] == pytest.approx(4 * down_mb)
    hidden = table.loc["sat-1", "up"].drop("first_contact_s")
    assert hidden.tolist() == [False, 0, 0, DAY_S]


def test_capacity_counts_overlapping_passes_once():
    # Above 0 degrees a station sees an arc of 2 acos(R / r); the second adds its 20 degrees.
    groups = {"relay": on_equator("relay", a=0, b=20), "sat": equatorial(1000, 0, role="client")}
    links = {"access": {"between": ["relay", "sat"], "rate_mbps": 8, "min_elevation_deg": 0}}
    row = capacity(scenario(groups, links, 480)).loc["sat-0", "up"]
    seen = (2 * math.degrees(math.acos(EARTH_KM / (EARTH_KM + 1000))) + 20) / 360
    period_s = 2 * math.pi * math.sqrt((EARTH_KM + 1000) ** 3 / 398_600.8)
    gap_s = (1 - seen) / (1 / period_s - 1 / 86_164)
    assert row.iloc[2:].tolist() == pytest.approx([1440 * seen, DAY_S * seen, gap_s], rel=0.01)


def test_every_client_exchanges_with_a_relay_in_medium_orbit(outside):
    tables = exchange(load_scenario(outside / "acceptance/relay.yaml"), 400_000)
    assert tables.messages["fate"].tolist() == ["delivered"] * 64
    assert tables.messages["sending_s"].tolist() == pytest.approx([12.8] * 64, abs=1e-3)


def test_a_relay_with_four_terminals_reaches_everyone_only_over_several_hops(outside):
    path = outside / "acceptance/four-terminal.yaml"
    assert exchange(load_scenario(path), 400_000).messages["fate"].tolist() == ["delivered"] * 64
    direct = load_scenario(path, ["routing=direct", "duration_h=48"])
    downloads = exchange(direct, 1000).messages.query("direction == 'down'")
    unreachable = set(downloads.query("fate == 'unreachable'")["destination"])
    assert 16 <= len(unreachable) < 32
    assert unreachable == {node for node, _ in capacity(direct).query("not reachable").index}


def test_a_cubesats_download_spans_several_passes(outside):
    settings = load_scenario(outside / "acceptance/cubesats.yaml", ["duration_h=48"])
    tables = exchange(settings, 400_000)
    assert set(tables.messages["fate"]) == {"delivered"}
    downloads = tables.transfers.query("direction == 'down'").groupby("message")
    assert downloads.size().min() >= 2  # 667 s at 4.8 kbit/s outlast any pass
    assert downloads["sender"].nunique().max() == 2
    mb_per_day = capacity(settings)["mb_per_day"].unstack()
    np.testing.assert_allclose(mb_per_day["up"] / mb_per_day["down"], 4.3 / 0.0096)


def test_starlink_satellites_share_twenty_terminals(outside):
    tables = exchange(load_scenario(outside / "acceptance/starlink.yaml"), 400_000, every=10)
    assert tables.messages["fate"].tolist() == ["delivered"] * 200
    assert (tables.transfers.query("direction == 'down'")["start_s"] == 30).sum() == 20
