"""Nothing depends on the future: a short run is the beginning of a long one."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fleet.bench import simulate

KINDS = {
    "fedavg": {},
    "afdl": {},
    "fedasync": {},
    "fedbuff": {},
    "centralized": {"least_steps": 20},
    "local": {},
    "sketch": {"steps": 30},
    "fedisl": {},
    "hierfavg": {"regional_rounds": 2},
    "afdl_regional": {"relay_steps": 20},
    "gossip": {},
}
SETTLED_BY = {
    "transfers": "end_s",
    "messages": "arrival_s",
    "compute": "end_s",
    "rounds": "end_s",
    "outages": "end_s",
    "contacts": "end_s",
    "scores": "time_s",
    "notes": "time_s",
    "failures": "time_s",
}
"""For each log, the column that says when a row is complete."""
SETTLED_LATER = ["repeated_bytes", "staleness", "late", "bytes_up", "bytes_down", "bytes_across"]
"""What later events add to an earlier row, such as a late reply's bytes to its round."""


def random_scenario(seed):
    random = np.random.default_rng(seed)

    def pick(*choices):
        return choices[random.integers(len(choices))]

    access = {"rate_mbps": pick(2e-5, 2e-4), "max_range_km": pick(9000, 12_000)}
    links = {"access": {"between": ["relay", "sat"], "acquisition_s": pick(0, 30)} | access}
    if pick(False, True):
        links["cross"] = {"between": ["sat", "sat"], "rate_mbps": 1e-4}
    outages = pick({}, {"fraction": 0.25, "start_h": 0.5}, {"mean_up_h": 2, "duration_h": 0.5})
    battery = {"panel_w": 6, "battery_wh": 3, "idle_w": 2, "compute_w": 20, "sending_w": 5}
    network = {
        "links": links,
        "lookahead_h": pick(1, 3, 48),
        "outages": {"trouble": outages} if outages else {},
        "power": pick({}, {}, {"small": battery}),
    }
    return {
        "link": access,
        "network": network,
        "platform": {"compute_gflops": 1e-6},
        "seed": seed,
        "rounds": 8,
        "clients_per_round": pick(None, 2),
        "quorum": pick(None, 1),
        "deadline_s": pick(None, 2400),
        "selection": pick("fair", "random", "soonest"),
    }


def until(run, name, time_s):
    table = getattr(run, name).drop(columns=SETTLED_LATER, errors="ignore")
    return table[table[SETTLED_BY[name]].astype(float) < time_s].astype(str).reset_index(drop=True)


@pytest.mark.parametrize("method", KINDS)
@settings(max_examples=5)
@given(st.integers(0, 2**31), st.floats(0.3, 4))
def test_the_logs_of_a_short_run_are_a_prefix_of_a_long_ones(method, seed, hours):
    scenario = random_scenario(seed)
    short, long = (simulate(method, KINDS[method], horizon_h=h, **scenario) for h in (hours, 12))
    cut_s = short.summary["sim_time_s"]
    assert short.summary["stop_reason"] != "finished" or long.summary["sim_time_s"] == cut_s
    for name in SETTLED_BY:
        pd.testing.assert_frame_equal(until(short, name, cut_s), until(long, name, cut_s), obj=name)
