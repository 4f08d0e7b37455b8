"""Batteries against worked examples."""

import pytest
from pydantic import ValidationError

from constellation_sim.onboard.settings import Power
from tests.network.drawn import access, bench, link, stretches

HOUR_S = 3600


def powered(shadows_s=(), links=None, **power):
    return bench(access((0, 1e5)), links, horizon_s=1e5, shadows_s=shadows_s, power={"c": power})


def test_an_eclipse_drains_the_battery_and_the_panel_fills_it_no_further_than_full():
    net = powered([(1234, 1234 + HOUR_S / 2)], panel_w=20, battery_wh=40, idle_w=8)
    energy = net.run(2 * HOUR_S).energy.iloc[0]
    assert energy["lowest_battery_wh"] == pytest.approx(40 - 8 * 0.5, abs=0.003)  # 1 s of 8 W
    assert (energy["idle_wh"], energy["solar_wh"]) == pytest.approx((16, 16))
    assert energy["waiting_s"] == 0


def test_computing_waits_at_the_reserve_until_the_margin_is_back():
    # 5 Wh above the reserve last 0.5 h at a net 10 W; 1 Wh comes back in 0.25 h at 4 W, and
    # lasts 0.1 h, which is more than the 0.05 h that are left.
    net = powered(panel_w=5, battery_wh=10, idle_w=1, compute_w=14, reserve=0.5, resume_margin=0.1)
    net.work("c", 0.55 * HOUR_S)
    tables = net.run()
    hours = tables.compute[["start_s", "end_s"]].to_numpy().ravel() / HOUR_S
    assert hours == pytest.approx([0, 0.5, 0.75, 0.8])
    energy = tables.energy.iloc[0]
    assert energy[["compute_wh", "lowest_battery_wh", "waiting_s"]].tolist() == pytest.approx(
        [14 * 0.55, 5, 0.25 * HOUR_S]
    )
    assert tables.outages["cause"].tolist() == ["battery"]


def test_only_sending_draws_and_only_for_its_share_of_the_link():
    links = {"access": link(acquisition_s=100, share=0.5)}
    net = powered(links=links, panel_w=0, battery_wh=10, sending_w=20)
    net.send("c", "r", 180_000)
    net.send("r", "c", 900_000)
    assert net.run().energy["sending_wh"].tolist() == pytest.approx([20 * 180 / HOUR_S])


def test_a_satellite_that_starts_below_its_reserve_neither_sends_nor_receives():
    net = powered(panel_w=10, battery_wh=10, initial_charge=0.25)
    net.send("r", "c", 1000)
    assert stretches(net.run(), "start_s") == [(0.1 * HOUR_S,)]  # 1 Wh at 10 W


def test_an_empty_battery_gives_no_more():
    energy = powered(panel_w=0, battery_wh=10, idle_w=10).run(5 * HOUR_S).energy.iloc[0]
    assert energy[["idle_wh", "lowest_battery_wh"]].tolist() == pytest.approx([10, 0])


def test_a_battery_that_would_switch_without_end_is_refused():
    with pytest.raises(ValidationError, match="raise battery_wh"):
        Power(panel_w=1, battery_wh=0.01, compute_w=100)
