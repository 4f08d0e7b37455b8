"""The rate of a link in one direction at one range: as given, or from its link budget."""

import math
from collections.abc import Mapping, Sequence

from constellation_sim.contacts.graph import RateFunction
from constellation_sim.network.settings import Link, OpticalBudget, RadioBudget, of_group
from constellation_sim.orbits.earth import LIGHT_KM_S
from constellation_sim.orbits.nodes import NodeRecord

BOLTZMANN_J_K = 1.380649e-23
PLANCK_J_S = 6.62607015e-34
NEAREST_KM = 0.001
"""Budgets take ranges below this as this, since the far-field equations end at zero."""


def _ratio(decibels: float) -> float:
    return math.pow(10, decibels / 10)


def _friis_w(power_w: float, gains: float, wavelength_m: float, range_km: float) -> float:
    """Received power. However near the antennas are, no more arrives than was sent."""
    spreading = (wavelength_m / (4 * math.pi * max(range_km, NEAREST_KM) * 1e3)) ** 2
    return power_w * min(1.0, gains * spreading)


def _radio_bit_s(budget: RadioBudget, sender: str, receiver: str, range_km: float) -> float:
    wavelength_m = LIGHT_KM_S * 1e3 / (of_group(budget.frequency_ghz, sender) * 1e9)
    gains = _ratio(of_group(budget.gain_dbi, sender) + of_group(budget.gain_dbi, receiver))
    received_w = _friis_w(of_group(budget.power_w, sender), gains, wavelength_m, range_km)
    noise_w_hz = BOLTZMANN_J_K * of_group(budget.noise_temperature_k, receiver)
    carrier_to_noise_hz = received_w / _ratio(budget.losses_db) / noise_w_hz
    bit_s = math.inf
    if budget.required_eb_n0_db is not None:
        bit_s = carrier_to_noise_hz / _ratio(budget.required_eb_n0_db)
    if budget.bandwidth_mhz is not None:
        bandwidth_hz = of_group(budget.bandwidth_mhz, sender) * 1e6
        shannon_bit_s = bandwidth_hz * math.log1p(carrier_to_noise_hz / bandwidth_hz) / math.log(2)
        bit_s = min(bit_s, shannon_bit_s)
    return bit_s


def _optical_bit_s(budget: OpticalBudget, sender: str, receiver: str, range_km: float) -> float:
    wavelength_m = budget.wavelength_nm * 1e-9
    gains = math.prod(
        (math.pi * of_group(budget.aperture_m, group) / wavelength_m) ** 2
        for group in (sender, receiver)
    )
    received_w = _friis_w(of_group(budget.power_w, sender), gains, wavelength_m, range_km)
    photon_j = PLANCK_J_S * LIGHT_KM_S * 1e3 / wavelength_m
    return received_w / _ratio(budget.losses_db) / (photon_j * budget.photons_per_bit)


def rate_mbps(link: Link, sender: str, receiver: str, range_km: float) -> float:
    """The rate left for learning from one group to the other, before packet loss."""
    rate = math.inf if link.rate_mbps is None else of_group(link.rate_mbps, sender)
    if isinstance(link.budget, RadioBudget):
        rate = min(rate, _radio_bit_s(link.budget, sender, receiver, range_km) / 1e6)
    elif isinstance(link.budget, OpticalBudget):
        rate = min(rate, _optical_bit_s(link.budget, sender, receiver, range_km) / 1e6)
    return rate * link.share


def rate_function(links: Mapping[str, Link], nodes: Sequence[NodeRecord]) -> RateFunction:
    """`rate_mbps` by link name, sender index, receiver index and range."""

    def rate(link: str, sender: int, receiver: int, range_km: float) -> float:
        return rate_mbps(links[link], nodes[sender].group, nodes[receiver].group, range_km)

    return rate
