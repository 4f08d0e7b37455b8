"""Orbits in the few numbers from which the page can place every node at any time.

Sampled positions would outweigh all the logs. SGP4's mean elements, taken every few hours and
carried on at their own rates, are close enough for a map of the world.
"""

import math
from datetime import datetime
from typing import Any

import numpy as np

from constellation_sim.orbits.clock import Clock
from constellation_sim.orbits.constellation import Constellation
from constellation_sim.orbits.earth import SPIN_RAD_S
from constellation_sim.orbits.elements import Elements
from constellation_sim.orbits.settings import Station
from constellation_sim.results.folder import Run
from learning.units import HOUR_S

_STEP_S = 6 * HOUR_S
_MOST_SETS = 100_000
"""Beyond this many sets of elements in all, they are taken further apart."""


def tracks(run: Run) -> dict[str, Any] | None:
    """For each node, a station's `site`, or a satellite's `sets` of elements, one each `step_s`."""
    if run.summary.get("network") == "ideal":
        return None
    end_s = run.summary["sim_time_s"]
    fleet = Constellation.from_table(run.nodes, datetime.fromisoformat(run.summary["start"]))
    step_s = max(_STEP_S, end_s * len(fleet.nodes) / _MOST_SETS)
    times_s = step_s * np.arange(math.floor(end_s / step_s + 0.5) + 1)
    clock = Clock(fleet.start)
    moments = np.stack([*clock.julian(times_s), clock.earth_angles_rad(times_s)], axis=1).tolist()
    nodes: list[dict[str, Any]] = []
    for index, place in enumerate(fleet.places):
        if isinstance(place, Elements):
            until_s = min(fleet.dead_from_s(index, end_s), end_s)
            nodes.append({"sets": _sets(place, moments), "until_s": until_s})
        elif isinstance(place, Station):
            nodes.append({"site": [place.longitude_deg, place.latitude_deg]})
        else:
            nodes.append({})
    return {"step_s": step_s, "nodes": nodes}


def _sets(elements: Elements, moments: list[list[float]]) -> list[list[float]]:
    """Eccentricity and inclination; then the mean anomaly, the argument of perigee and the node's
    longitude, each followed by its rate. Angles are in radians, and times in seconds."""
    model = elements.satrec()
    model.sgp4_tsince(0.0)
    motion_at_epoch = model.nm
    sets: list[list[float]] = []
    for day, fraction, earth_rad in moments:
        if model.sgp4(day, fraction)[0]:
            break
        anomaly = model.mm, (model.mdot + model.nm - motion_at_epoch) / 60
        perigee = model.om, model.argpdot / 60
        node = (model.Om - earth_rad) % math.tau, model.nodedot / 60 - SPIN_RAD_S
        sets.append([float(f"{x:.6g}") for x in (model.em, model.im, *anomaly, *perigee, *node)])
    return sets
