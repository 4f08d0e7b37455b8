"""Who is in a constellation, and what it remembers about them."""

import io
import math
import subprocess
import sys
from datetime import datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from constellation_sim.orbits.constellation import Constellation
from constellation_sim.orbits.names import made_unique
from constellation_sim.orbits.settings import Group
from learning.inputs.errors import SettingError
from tests.orbits.builders import DELTA, STAR, START, constellation, omm_file, station


@pytest.mark.parametrize(("walker", "raan_deg"), [(STAR, 135), (DELTA, 270)])
def test_walker_numbering(walker, raan_deg):
    fleet = constellation(sat={"walker": walker, "platform": ["small", "large"]})
    node, orbit = fleet.nodes[3 * 8 + 5], fleet.places[3 * 8 + 5]
    assert (node.name, node.platform, fleet.nodes[0].platform) == ("sat-29", "large", "small")
    assert (orbit.raan_deg, orbit.mean_anomaly_deg) == (raan_deg, 360 * (5 / 8 + 3 / 32))
    period_s = math.tau * math.sqrt((6378.135 + walker["altitude_km"]) ** 3 / 398600.8)
    assert orbit.mean_motion_rev_per_day == pytest.approx(86400 / period_s)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "has no nodes"),
        ({"walker": STAR, "count": 3}, "walker: null"),
        ({"walker": STAR | {"eccentricity": 0.2}}, "inside the Earth"),
        ({"walker": STAR | {"mean_motion_rev_per_day": 14}}, "one of altitude_km and"),
        ({"walker": STAR | {"planes": 1000, "per_plane": 1000}}, "limit of 100,000"),
    ],
)
def test_impossible_groups(keys, message):
    with pytest.raises(ValidationError, match=message):
        Group(role="client", **keys)


def test_counted_nodes_exist_only_off_orbit():
    fleet = constellation(placed=False, rig={"count": 2})
    assert list(fleet.table().node) == ["rig-0", "rig-1"]
    with pytest.raises(SettingError, match=r"groups\.rig\.count"):
        constellation(rig={"count": 2})
    with pytest.raises(SettingError, match=r"groups\.b: .*limit"):
        constellation(placed=False, a={"count": 100_000}, b={"count": 1})


@pytest.mark.parametrize(
    "start", [None, datetime(2027, 1, 1), START.astimezone(timezone(timedelta(hours=8)))]
)
def test_the_start_is_in_utc_and_never_now(start):
    assert constellation(start, sat={"walker": STAR}).start.isoformat() == START.isoformat()


@given(st.lists(st.tuples(st.sampled_from(["a", "a (2)", "a (3)"]), st.sampled_from([None, 2]))))
def test_names_are_made_unique(entries):
    names = [name for name, _ in entries]
    unique = made_unique(names, [number for _, number in entries])
    assert len(set(unique)) == len(names)
    assert all(new.startswith(old) for new, old in zip(unique, names, strict=True))


def test_a_saved_table_gives_the_same_constellation(tmp_path):
    fleet = constellation(
        sat={"walker": STAR, "platform": "small"},
        real={"elements": {"file": omm_file(tmp_path, {})}},
        site={
            "role": "relay",
            "stations": [station("Troll", -72, 2.5, 1270) | {"min_elevation_deg": 5}],
        },
    )
    saved = pd.read_csv(io.StringIO(fleet.table().to_csv(index=False)))
    again = Constellation.from_table(saved, fleet.start)
    everyone, times_s = range(len(fleet.nodes)), [0, 50_000]
    assert (again.nodes, again.places[-1]) == (fleet.nodes, fleet.places[-1])
    before_masks = Constellation.from_table(saved.drop(columns="min_elevation_deg"), fleet.start)
    assert before_masks.places[-1].min_elevation_deg is None
    assert list(saved.plane[:33]) == [*np.repeat(range(4), 8), 0]
    np.testing.assert_allclose(
        again.positions_km(everyone, times_s), fleet.positions_km(everyone, times_s), atol=1e-6
    )


def test_planning_contacts_loads_no_heavy_library():
    script = (
        "import sys, constellation_sim.contacts.exports\n"
        "from tests.contacts.builders import STAR, constellation, plan\n"
        "plan(constellation(sat={'walker': STAR}), 1, between=['sat'] * 2, topology='grid')\n"
        "print(*{'pandas', 'scipy', 'networkx', 'torch'} & set(sys.modules))"
    )
    root = __file__.rpartition("tests")[0]
    assert subprocess.check_output([sys.executable, "-c", script], cwd=root).strip() == b""
