"""The comparisons with outside results. Run as a module, it prints docs/validation.md's figures."""

import os
from datetime import UTC, datetime
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

from constellation_sim.contacts.graph import link_graph
from constellation_sim.contacts.plan import ContactPlan
from constellation_sim.contacts.settings import LinkGeometry
from tests.contacts.brute_force import Scan, edge_errors_s
from tests.contacts.builders import by_pair, constellation, plan, station
from tests.orbits.test_positions import vallado_errors_km

ORBIT_KINDS = {
    "low": {"altitude_km": (350, 1400), "inclination_deg": (0, 110), "eccentricity": (0, 0.01)},
    "medium": {"altitude_km": (8000, 23000), "inclination_deg": (0, 65), "eccentricity": (0, 0.05)},
    "geostationary": {"altitude_km": (35780, 35792), "inclination_deg": (0, 8)},
    "molniya": {
        "altitude_km": (20170, 20200),
        "inclination_deg": (63, 64),
        "eccentricity": (0.70, 0.74),
        "argument_of_perigee_deg": (265, 275),
    },
}
KUIPER = {"planes": 34, "per_plane": 34, "stagger": 0.5, "inclination_deg": 51.9}
KUIPER |= {"mean_motion_rev_per_day": 14.8, "eccentricity": 1e-7}


def random_fleet(count, seed):
    """`count` satellites of each kind and as many stations, and two more that stand
    where the first geostationary satellite's daily sway slowly carries it across their mask."""
    rng = np.random.default_rng(seed)
    groups = {}
    for kind, ranges in ORBIT_KINDS.items():
        ranges = ranges | {"raan_deg": (0, 360), "mean_anomaly_deg": (0, 360)}
        orbits = [{key: rng.uniform(*ends) for key, ends in ranges.items()} for _ in range(count)]
        groups[kind] = {"orbits": orbits}
    x, y, _ = constellation(**groups).positions_km([2 * count], [0])[0, 0]
    places = [(rng.uniform(-80, 80), rng.uniform(-180, 180), 2000) for _ in range(count)]
    places += [(latitude, np.degrees(np.arctan2(y, x)), 0) for latitude in (71.4, -71.4)]
    sites = [station(f"site {number}", *place) for number, place in enumerate(places)]
    return constellation(**groups, ground={"stations": sites})


def bugsat_errors_s(data):
    folder = data / "truth/bugsat1"
    site = pd.read_csv(folder / "station.csv").iloc[0]
    passes = pd.read_csv(folder / "passes.csv", parse_dates=["aos", "los"])
    start = passes.aos.iloc[0].floor("h").to_pydatetime()
    fleet = constellation(
        start,
        site={"stations": [station(*site[:4])]},
        sat={"elements": {"file": folder / "bugsat1.tle"}},
    )
    expected_s = np.transpose(
        [(passes[edge] - start).dt.total_seconds() for edge in ("aos", "los")]
    )
    found = plan(fleet, expected_s.max() / 3600 + 0.1, between=["site", "sat"], min_elevation_deg=0)
    found_s = np.array(by_pair(found)[0, 1])
    # The other predictor lists only some of the passes.
    matched_s = found_s[np.abs(found_s[:, 0] - expected_s[:, :1]).argmin(axis=1)]
    return np.abs(matched_s - expected_s).ravel()


def iridium_differences_s(data):
    """Between the contacts from the same elements as TLE and as OMM."""
    edges_s = []
    for name in ("iridium-next.tle", "iridium-next.json"):
        fleet = constellation(
            datetime(2026, 4, 27, 12),
            site={"stations": {"file": data / "stations/ksat.csv"}},
            sat={"elements": {"file": data / "orbits" / name}},
        )
        table = plan(fleet, 24, between=["site", "sat"]).table(np.inf)
        edges_s.append(table.sort_values(["a", "b", "start_s"])[["start_s", "end_s"]].to_numpy())
    return np.abs(edges_s[0] - edges_s[1]).ravel()


def kuiper_errors_s(data, more_times_ns=()):
    """Round trips at each of Hypatia's changes of path. Another path than Hypatia's raises."""
    folder = data / "truth/kuiper"
    cities = pd.read_csv(folder / "stations.csv")
    fleet = constellation(
        datetime(2000, 1, 1, tzinfo=UTC),
        sat={"walker": KUIPER},
        city={"stations": [station(c.node_id, c.lat_deg, c.lon_deg) for c in cities.itertuples()]},
    )
    links = {
        "grid": LinkGeometry(between=("sat", "sat"), topology="grid"),
        "ground": LinkGeometry(between=("city", "sat"), max_range_km=1260, min_elevation_deg=0),
    }
    contacts, errors_s = ContactPlan(fleet, links, 200), []
    for file in sorted(folder.glob("networkx_path_*.txt")):
        ends = file.stem.split("_")[2::2]
        paths = pd.read_csv(file, names=["t_ns", "path"], index_col=0).path
        trips = file.with_name(file.name.replace("path", "rtt"))
        trips_ns = pd.read_csv(trips, names=["t_ns", "rtt_ns"], index_col=0).rtt_ns
        for time_ns in sorted({*paths.index, *more_times_ns}):
            names = [node.name for node in contacts.constellation.nodes]
            graph = link_graph(contacts, time_ns / 1e9, lambda *_: 10.0, names, contacts.links)
            graph.remove_nodes_from({str(city) for city in cities.node_id} - set(ends))
            if paths.asof(time_ns) == "Unreachable":
                assert not nx.has_path(graph, *ends)
                continue
            delay_s, path = nx.bidirectional_dijkstra(graph, *ends, weight="delay_s")
            assert "-".join(name.removeprefix("sat-") for name in path) == paths.asof(time_ns)
            errors_s.append(abs(2 * delay_s - trips_ns[time_ns] / 1e9))
    return np.array(errors_s)


def _print(name, errors):
    figures = " | ".join(f"{value:.3g}" for value in np.percentile(errors, [50, 99, 100]))
    print(f"| {name} | {len(errors):,} | {figures} |", flush=True)


def main():
    fleet = random_fleet(8, seed=1)
    scan = Scan(fleet, 24)
    for kind in ORBIT_KINDS:
        for other in ("ground", "low"):
            errors_s = edge_errors_s(scan, plan(fleet, 24, between=[kind, other]))
            _print(f"{kind} to {other}, ms", 1e3 * errors_s)
    errors_s = edge_errors_s(scan, plan(fleet, 24, between=["molniya", "geostationary"]))
    _print("molniya to geostationary, ms", 1e3 * errors_s)
    _print("Vallado, mm", 1e6 * np.array(vallado_errors_km()))
    if folder := os.environ.get("CONSTELLATION_SIM_TEST_DATA"):
        data = Path(folder) / "data"
        _print("BugSat-1, ms", 1e3 * bugsat_errors_s(data))
        _print("Iridium as TLE and as OMM, ms", 1e3 * iridium_differences_s(data))
        _print("Kuiper, microseconds", 1e6 * kuiper_errors_s(data, range(0, 200 * 10**9, 10**9)))


if __name__ == "__main__":
    main()
