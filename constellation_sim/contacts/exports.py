"""Write a contact plan for other tools: NASA's ION, and CZML for a 3-D globe."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import timedelta
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np

from constellation_sim.contacts.graph import RateFunction
from constellation_sim.contacts.plan import ContactPlan
from constellation_sim.orbits.decay import STEP_S
from constellation_sim.orbits.earth import LIGHT_KM_S
from constellation_sim.orbits.nodes import NodeRecord
from learning.inputs.errors import SettingError
from learning.units import BYTES_S_PER_MBPS, HOUR_S

RATE_SAMPLES = 9
ION_FASTEST_BYTES_S = 2**32 - 1
"""A faster rate would wrap around."""
ION_LINE_LENGTH = 250
"""ION reads 255 characters at a time, and would take the rest of a line for a command."""
ION_HEADER = """\
# Times count from when ionadmin starts, since ION purges contacts that lie in the past.
# To count them from the scenario's start, remove the # of the next line.
# @ {start:%Y/%m/%d-%H:%M:%S}
# Rates are in bytes a second. The nodes are:
"""
MAX_CZML_POSITIONS = 10_000_000
ROLE_COLOURS = {
    "client": [86, 180, 233, 255],
    "relay": [230, 159, 0, 255],
    "router": [200, 200, 200, 255],
}
LINK_COLOUR = [0, 158, 115, 160]

Packet = dict[str, object]


class Window(NamedTuple):
    start_s: float
    end_s: float


class _Contact(NamedTuple):
    """From one whole second to another. `size` is a rate, or a light time."""

    start: int
    stop: int
    size: int


def write_ion(
    plan: ContactPlan, path: Path, rate_mbps: RateFunction, acquisition_s: Mapping[str, float]
) -> None:
    """An ionrc file, with a contact in each direction for each window after its acquisition.

    ION counts whole seconds, so contacts are rounded inwards and light times up. It allows a pair
    one contact at a time, so where two links join the same nodes it gets the faster.
    """
    constellation = plan.constellation
    late_s = constellation.start.microsecond / 1e6
    usable = defaultdict(list)
    for link, a, b, window in _every_window(plan):
        start = math.ceil(window.start_s + acquisition_s.get(link, 0) + late_s)
        if start < (stop := math.floor(window.end_s + late_s)):
            usable[min(a, b), max(a, b)].append((start, stop, link))
    with path.open("w", encoding="ascii") as file:
        file.write(ION_HEADER.format(start=constellation.start))
        for node in constellation.nodes:
            # As JSON, no name can break out of its comment.
            file.write(f"# {node.index + 1} {json.dumps(node.name)}"[:ION_LINE_LENGTH] + "\n")
        for (a, b), windows in usable.items():
            file.writelines(_pair_lines(plan, a, b, windows, rate_mbps))


def _pair_lines(
    plan: ContactPlan, a: int, b: int, windows: list[tuple[int, int, str]], rate_mbps: RateFunction
) -> Iterator[str]:
    late_s = plan.constellation.start.microsecond / 1e6
    contacts: dict[tuple[int, int], list[_Contact]] = {(a, b): [], (b, a): []}
    ranges: list[_Contact] = []
    near, far = (
        [rate_mbps(link, *way, km) for link in {w[2] for w in windows} for way in contacts]
        for km in (1.0, LIGHT_KM_S)
    )
    count = 1 if near == far else RATE_SAMPLES
    for start, stop, links in _stretches(windows):
        times_s = (start - late_s + (n + 0.5) * (stop - start) / count for n in range(count))
        ranges_km = [plan.constellation.range_km(a, b, time_s) for time_s in times_s]
        for way, found in contacts.items():
            mbps = max(fmean([rate_mbps(link, *way, km) for km in ranges_km]) for link in links)
            if bytes_s := round(min(mbps * BYTES_S_PER_MBPS, ION_FASTEST_BYTES_S)):
                _append(found, _Contact(start, stop, bytes_s))
        light_s = math.ceil(max(ranges_km) / LIGHT_KM_S)
        if ranges and ranges[-1].stop == start:
            start, _, before_s = ranges.pop()
            light_s = max(light_s, before_s)
        ranges.append(_Contact(start, stop, light_s))
    for (sender, receiver), found in contacts.items():
        for start, stop, bytes_s in found:
            if start < stop:
                yield f"a contact +{start} +{stop} {sender + 1} {receiver + 1} {bytes_s}\n"
    for start, stop, light_s in ranges:
        yield f"a range +{start} +{stop} {a + 1} {b + 1} {light_s}\n"


def _stretches(windows: list[tuple[int, int, str]]) -> Iterator[tuple[int, int, set[str]]]:
    """Cut a pair's windows wherever a link comes or goes, and give the links that are up."""
    edges = sorted((second, link) for *seconds, link in windows for second in seconds)
    up: set[str] = set()
    for (start, link), (stop, _) in pairwise(edges):
        up = up ^ {link}
        if up and start < stop:
            yield start, stop, up


def _append(contacts: list[_Contact], new: _Contact) -> None:
    """ION ignores a contact that starts in the second in which the last stops. So two that touch
    become one, or the slower gives up a second."""
    if contacts and (last := contacts[-1]).stop == new.start:
        if last.size == new.size:
            new = new._replace(start=contacts.pop().start)
        elif last.size < new.size:
            contacts[-1] = last._replace(stop=last.stop - 1)
        else:
            new = new._replace(start=new.start + 1)
    contacts.append(new)


def write_czml(plan: ContactPlan, path: Path) -> None:
    """Every node, Earth-fixed, and a line for each pair while it is in contact."""
    satellites = sum(not node.on_ground for node in plan.constellation.nodes)
    if satellites * plan.horizon_s / STEP_S > MAX_CZML_POSITIONS:
        hours = MAX_CZML_POSITIONS * STEP_S / satellites / HOUR_S
        raise SettingError(
            "duration_h",
            f"a CZML file holds {satellites:,} satellites for {hours:,.0f} h; shorten it",
        )
    with path.open("w", encoding="ascii") as file:
        for number, packet in enumerate(_packets(plan)):
            file.write((",\n" if number else "[") + json.dumps(packet, separators=(",", ":")))
        file.write("]\n")


def _packets(plan: ContactPlan) -> Iterator[Packet]:
    """Names go only where viewers show plain text: never in an id, nor in a description's HTML."""
    clock = {"interval": _interval(plan, 0, plan.horizon_s), "currentTime": _iso(plan, 0)}
    yield {"id": "document", "version": "1.0", "clock": clock | {"multiplier": 60}}
    nodes = plan.constellation.nodes
    yield from (_node_packet(plan, node) for node in nodes)
    intervals = defaultdict(list)
    for link, a, b, window in _every_window(plan):
        intervals[link, a, b].append(_interval(plan, *window))
    for number, ((link, a, b), availability) in enumerate(intervals.items()):
        yield {
            "id": f"link-{number}",
            "name": f"{link}: {nodes[a].name} to {nodes[b].name}",
            "availability": availability,
            "polyline": {
                "positions": {"references": [f"node-{a}#position", f"node-{b}#position"]},
                "arcType": "GEODESIC" if nodes[a].on_ground and nodes[b].on_ground else "NONE",
                "material": {"solidColor": {"color": {"rgba": LINK_COLOUR}}},
            },
        }


def _node_packet(plan: ContactPlan, node: NodeRecord) -> Packet:
    packet: Packet = {
        "id": f"node-{node.index}",
        "name": node.name,
        "point": {"pixelSize": 6, "color": {"rgba": ROLE_COLOURS[node.role]}},
    }
    life_s = min(plan.horizon_s, plan.constellation.dead_from_s(node.index, plan.horizon_s))
    if life_s == 0:
        return packet
    times_s = np.zeros(1) if node.on_ground else np.append(np.arange(0, life_s, STEP_S), life_s)
    r_m = np.round(1000 * plan.constellation.positions_km([node.index], times_s)[0])
    if node.on_ground:
        return packet | {"position": {"cartesian": r_m[0].tolist()}}
    position = {
        "epoch": _iso(plan, 0),
        "referenceFrame": "FIXED",
        "interpolationAlgorithm": "LAGRANGE",
        "interpolationDegree": 5,
        "cartesian": np.column_stack([times_s, r_m]).ravel().tolist(),
    }
    return packet | {"availability": _interval(plan, 0, life_s), "position": position}


def _every_window(plan: ContactPlan) -> Iterator[tuple[str, int, int, Window]]:
    plan.extend(plan.horizon_s)
    known, names = plan.known(), list(plan.links)
    for link, a, b, start_s, end_s in zip(*(c.tolist() for c in vars(known).values()), strict=True):
        yield names[link], a, b, Window(start_s, end_s)


def _interval(plan: ContactPlan, start_s: float, end_s: float) -> str:
    return f"{_iso(plan, start_s)}/{_iso(plan, end_s)}"


def _iso(plan: ContactPlan, time_s: float) -> str:
    return f"{plan.constellation.start + timedelta(seconds=time_s):%Y-%m-%dT%H:%M:%S.%f}Z"
