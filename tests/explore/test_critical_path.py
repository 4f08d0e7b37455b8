"""The chain of waits: it adds up, and it follows what really held a round up."""

from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from constellation_sim.reports.critical_path import Chains, totals

MESSAGE_CAUSES = ("waiting", "queueing", "acquisition", "sending", "propagation")


def by_cause(chain):
    seconds = {}
    for cause, _, total_s in totals(chain):
        seconds[cause] = seconds.get(cause, 0) + total_s
    return seconds


def assert_adds_up(run):
    chains = Chains(run)
    spans = [*run.rounds[["start_s", "end_s"]].to_numpy(), (0, run.summary["sim_time_s"])]
    every = [*chains.of_rounds().values(), chains.of_run()]
    for (start_s, end_s), chain in zip(spans, every, strict=True):
        assert sum(by_cause(chain).values()) == pytest.approx(end_s - start_s, abs=1e-9)
        assert all(wait.end_s > wait.start_s for wait in chain)
        assert all(first.end_s == second.start_s for first, second in pairwise(chain))
    return every[-1]


@settings(max_examples=12)
@given(
    method=st.sampled_from(["fedavg", "fedbuff", "fedsat", "fedisl", "gossip", "local"]),
    trouble=st.sets(
        st.sampled_from(
            [
                "training.deadline_s=40",
                "duration_h=0.02",
                "links.access.rate_mbps=0.00001",
                "outages.storm={mean_up_h: 0.02, duration_h: 0.01}",
                "outages.loss={nodes: [sat-1], start_h: 0.005}",
            ]
        )
    ),
    seed=st.integers(0, 9),
)
def test_every_chain_adds_up_and_agrees_with_the_log_of_messages(simulate, method, trouble, seed):
    run = simulate(f"method={method}", f"seed={seed}", *sorted(trouble))
    chain = assert_adds_up(run)
    for number in {wait.message for wait in chain} - {None}:
        found = by_cause([wait for wait in chain if wait.message == number])
        for cause in MESSAGE_CAUSES:
            logged_s = run.messages.loc[number, f"{cause}_s"]
            assert found.get(cause, 0) == pytest.approx(logged_s, abs=1e-4)


def test_a_synchronous_round_is_its_slowest_client_s_download_job_and_upload(ring):
    for number, chain in Chains(ring).of_rounds().items():
        own = ring.messages[ring.messages["round"] == number]
        upload = own.loc[own["arrival_s"].idxmax()]
        (download,) = own.loc[own["destination"] == upload["origin"], "message"]
        order = list(dict.fromkeys(wait.message for wait in chain))
        assert order == [download, None, upload["message"]]
        (job,) = [wait for wait in chain if wait.message is None]
        assert (job.cause, job.node) == ("computing", upload["origin"])


def test_a_round_that_a_deadline_ends_waited_for_the_timer(simulate):
    run = simulate("training.deadline_s=12", "training.rounds=1")
    assert [wait[:4] for wait in Chains(run).of_rounds()[1]] == [("timer", 0, 12, "relay-0")]


def test_an_outage_that_pauses_a_job_is_in_the_chain(simulate):
    slow = "platforms.bus.compute_gflops=0.00000001"
    run = simulate("method=local", slow, "outages.storm={start_h: 0.01, duration_h: 0.02}")
    assert by_cause(Chains(run).of_run())["outage"] == pytest.approx(72)


def test_a_relay_that_serves_once_a_pass_waits_for_contact_until_the_horizon(simulate):
    run = simulate("method=fedsat", "links.ring=null", "training.rounds=99")
    chain = Chains(run).of_run()
    assert run.summary["stop_reason"] == "horizon"
    assert totals(chain)[0][:2] == ("waiting", "access")
    assert "timer" not in by_cause(chain)


def test_overlapping_rounds_of_several_relays_add_up(simulate):
    orbits = "[{altitude_km: 1000, inclination_deg: 10}, {altitude_km: 1500, inclination_deg: 70}]"
    trunk = "links.trunk={between: [relay, relay], rate_mbps: 0.001}"
    run = simulate("method=hierfavg", f"groups.relay.orbits={orbits}", trunk)
    assert (run.rounds["start_s"].to_numpy()[1:] < run.rounds["end_s"].to_numpy()[:-1]).any()
    assert "timer" not in by_cause(assert_adds_up(run))


SECONDS = st.integers(1, 10**9).map(lambda microseconds: microseconds / 1e6 + 0.001)


@given(st.lists(st.tuples(*[SECONDS] * 6), min_size=1, max_size=5))
def test_a_planted_chain_is_found_among_jobs_that_held_nothing_up(legs):
    """Node n waits for a pass, queues in it, sends to node n + 1, and that one computes."""
    messages, transfers, contacts, jobs, now = [], [], [], [], 0.0
    for n, leg in enumerate(legs):
        sent, opens, granted, start, end, arrival, now = (now + np.cumsum([0, *leg])).round(6)
        a, b = f"n{n}", f"n{n + 1}"
        causes = {f"{cause}_s": part for cause, part in zip(MESSAGE_CAUSES, leg, strict=False)}
        ends = {"message": n, "origin": a, "destination": b, "round": 1, "hops": 1, "late": False}
        times = {"sent_s": sent, "arrival_s": arrival, "latency_s": arrival - sent}
        messages.append(ends | times | causes)
        transfers.append((n, 1, a, b, "link", granted, start, end, arrival))
        contacts.append(("link", b, a, opens, end))
        jobs += [("bystander", 1, sent, arrival), (b, 1, arrival, now)]
    hop = "message hop sender receiver link acquire_s start_s end_s arrival_s"
    run = SimpleNamespace(
        messages=pd.DataFrame(messages),
        transfers=pd.DataFrame(transfers, columns=hop.split()),
        contacts=pd.DataFrame(contacts, columns=["link", "a", "b", "start_s", "end_s"]),
        compute=pd.DataFrame(jobs, columns=["node", "round", "start_s", "end_s"]),
        nodes=pd.DataFrame({"node": ["n0"], "role": "relay"}),
    )
    chain = Chains(run).between(0, now)
    assert [wait.cause for wait in chain] == [*MESSAGE_CAUSES, "computing"] * len(legs)
    assert [wait.end_s - wait.start_s for wait in chain] == pytest.approx(np.ravel(legs), abs=1e-5)
