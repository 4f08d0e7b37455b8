"""Flow arithmetic: when bytes may start in a contact, and how many have crossed by when."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from constellation_sim.network.rates import rate_mbps
from constellation_sim.network.settings import Link
from learning.units import BYTES_S_PER_MBPS

SENDING_STEP_S = 5.0
"""A rate that follows range is held for this long, at its value in the middle of the step."""
PLANNING_STEP_S = 30.0
"""The same for predictions, which look at many contacts that are never used."""


@dataclass(slots=True, eq=False)
class Contact:
    """One window. The end of a window that outlasts the known plan moves as the plan grows."""

    link: str
    a: int
    b: int
    start_s: float
    end_s: float


@dataclass(frozen=True, slots=True)
class Carrier:
    """One direction of one link. The defaults are those of the ideal network."""

    link: str
    bytes_s: float = math.inf
    """The steady rate on the wire, where there is no `varying_bytes_s`."""
    varying_bytes_s: Callable[[Contact, float], float] | None = None
    kept: float = 1.0
    """Share of the bytes on the wire that arrive."""
    share: float = 1.0
    half_duplex: bool = False
    acquisition_s: float = 0.0
    slew_s: float = 0.0
    """Acquisition that starts only when bytes wait: all of it on `any` links, else none."""

    def ready_s(self, contact: Contact, time_s: float) -> float:
        """When the first byte can leave, if it is offered at `time_s` to idle terminals."""
        return max(time_s + self.slew_s, contact.start_s + self.acquisition_s)

    def transmit(
        self, contact: Contact, start_s: float, until_s: float, size: float, step_s: float
    ) -> tuple[float, float]:
        """When `size` bytes on the wire are through, or else `until_s`; and how many crossed."""
        if self.varying_bytes_s is None:
            end_s = start_s + size / self.bytes_s
            if end_s <= until_s:
                return end_s, size
            return until_s, (until_s - start_s) * self.bytes_s
        time_s, crossed, step = start_s, 0.0, start_s // step_s
        while time_s < until_s:
            stop_s = min((step + 1) * step_s, until_s)
            middle_s = min(max((step + 0.5) * step_s, contact.start_s), contact.end_s)
            bytes_s = self.varying_bytes_s(contact, middle_s)
            if (end_s := time_s + (size - crossed) / bytes_s) <= stop_s:
                return end_s, size
            crossed += (stop_s - time_s) * bytes_s
            time_s, step = stop_s, step + 1
        return until_s, crossed


def carrier(
    name: str, link: Link, sender: str, receiver: str, range_km: Callable[[int, int, float], float]
) -> Carrier:
    """The link's direction from one of its groups to the other."""

    def varying_bytes_s(contact: Contact, time_s: float) -> float:
        distance_km = range_km(contact.a, contact.b, time_s)
        return rate_mbps(link, sender, receiver, distance_km) * BYTES_S_PER_MBPS

    return Carrier(
        link=name,
        bytes_s=rate_mbps(link, sender, receiver, 0) * BYTES_S_PER_MBPS,
        varying_bytes_s=varying_bytes_s if link.budget else None,
        kept=1 - link.loss_rate,
        share=link.share,
        half_duplex=link.duplex == "half",
        acquisition_s=link.acquisition_s,
        slew_s=link.acquisition_s if link.topology == "any" else 0.0,
    )
