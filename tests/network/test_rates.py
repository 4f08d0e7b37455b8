"""Link budgets against examples worked in decibels, and the settings that describe links."""

import math

import pytest
from pydantic import ValidationError

from constellation_sim.network.flows import Contact, carrier
from constellation_sim.network.rates import rate_function, rate_mbps
from constellation_sim.network.settings import Link
from constellation_sim.orbits.nodes import NodeRecord

S_BAND = {
    "kind": "radio",
    "frequency_ghz": 2.2,
    "power_w": {"sat": 2, "ground": 20},
    "gain_dbi": {"sat": 6, "ground": 35},
    "noise_temperature_k": {"sat": 500, "ground": 200},
    "losses_db": 5,
}
LASER = {
    "kind": "optical",
    "power_w": 1,
    "aperture_m": 0.08,
    "losses_db": 10,
    "photons_per_bit": 500,
}
DECIBEL_ROUNDING = 0.003
"""The examples round each term to 0.01 dB."""


def budgeted(budget, **keys):
    return Link(between=("ground", "sat"), budget=budget, **keys)


def test_radio_rate_from_the_energy_a_bit_needs():
    # Path loss at 2,000 km: 92.45 + 20 log 2.2 + 20 log 2000 = 165.32 dB.
    # Down: 3.01 dBW + 41 - 165.32 - 5 + 228.60 - 23.01 = 79.28 dBHz, less 9.6 is 9.29 Mbit/s.
    # Up: 13.01 dBW + 41 - 165.32 - 5 + 228.60 - 26.99 = 85.30 dBHz, less 9.6 is 37.15 Mbit/s.
    link = budgeted(S_BAND | {"required_eb_n0_db": 9.6})
    rates = rate_mbps(link, "sat", "ground", 2000), rate_mbps(link, "ground", "sat", 2000)
    assert rates == pytest.approx((9.29, 37.15), rel=DECIBEL_ROUNDING)


def test_radio_rate_from_shannon():
    # 79.28 dBHz in 5 MHz (66.99 dB) is 12.29 dB, or 16.94; 5 log2(17.94) = 20.83 Mbit/s.
    link = budgeted(S_BAND | {"bandwidth_mhz": 5})
    assert rate_mbps(link, "sat", "ground", 2000) == pytest.approx(20.83, rel=DECIBEL_ROUNDING)


def test_optical_rate_from_the_area_form_of_friis():
    # Two 50.27 cm2 apertures at 5,000 km: (5.027e-3 / (1.55e-6 * 5e6))^2 = 4.207e-7 of 1 W.
    # A tenth of that is 3.283e11 photons of 1.2816e-19 J a second, or 656.5 Mbit/s at 500 a bit.
    assert rate_mbps(budgeted(LASER), "sat", "ground", 5000) == pytest.approx(656.5, rel=1e-3)


def test_the_given_rate_caps_the_budget_and_the_share_applies_to_both():
    nodes = [NodeRecord(0, "a", "sat", "client"), NodeRecord(1, "b", "ground", "relay")]
    rate = rate_function({"laser": budgeted(LASER, rate_mbps=1000, share=0.5)}, nodes)
    assert rate("laser", 0, 1, 0) == 500
    assert rate("laser", 0, 1, 10_000) == pytest.approx(656.5 / 4 / 2, rel=1e-3)


def test_bytes_over_a_pass_are_the_integral_of_the_rate():
    # Past a point 500 km away at 7 km/s, the integral of 1 / range^2 is an arctangent.
    def range_km(a, b, time_s):
        return math.hypot(500, 7 * (time_s - 300))

    way = carrier("laser", budgeted(LASER), "sat", "ground", range_km)
    total = 656.5e6 / 8 * 5000**2 * 2 * math.atan(7 * 300 / 500) / (500 * 7)
    contact = Contact("laser", 0, 1, 0, 600)
    assert way.transmit(contact, 0, 600, math.inf, 5) == pytest.approx((600, total), rel=1e-3)
    assert way.transmit(contact, 0, 600, total / 2, 5)[0] == pytest.approx(300, abs=0.1)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({}, "add rate_mbps or a budget"),
        ({"rate_mbps": {"sat": 1}}, "no value for 'ground'"),
        ({"rate_mbps": 1, "terminals": {"relay": 2}}, "names 'relay', but the link joins"),
        ({"budget": LASER | {"power_w": {"sat": 1}}}, "power_w has no value for 'ground'"),
        ({"budget": S_BAND}, "add required_eb_n0_db or bandwidth_mhz"),
        ({"rate_mbps": 1, "loss_rate": 5}, "less than or equal to 0.99"),
    ],
)
def test_mistakes_in_a_link_are_refused(keys, words):
    with pytest.raises(ValidationError, match=words):
        Link(between=("ground", "sat"), **keys)
