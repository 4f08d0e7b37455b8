"""The keys of a scenario that say when bytes can move: links, routing, outages and power."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self, TypeVar

from pydantic import Discriminator, Field, Tag, ValidationInfo, field_validator, model_validator

from constellation_sim.contacts.settings import MAX_HORIZON_H, LinkGeometry
from constellation_sim.onboard.settings import Power
from learning.inputs.settings import Settings

Value = TypeVar("Value")


def _form(value: object) -> str:
    return "by group" if isinstance(value, Mapping) else "for all"


ByGroup = Annotated[
    Annotated[Value, Tag("for all")] | Annotated[dict[str, Value], Tag("by group")],
    Discriminator(_form),
]
"""One value for both of a link's groups, or a value for each."""

Positive = Annotated[float, Field(ge=1e-9, le=1e9)]
Decibels = Annotated[float, Field(ge=-100, le=200)]
Count = Annotated[int, Field(ge=1)]
SHORTEST_MEAN_H = 0.001


def of_group(value: Value | dict[str, Value], group: str) -> Value:
    return value[group] if isinstance(value, dict) else value


class RadioBudget(Settings):
    """A radio link whose rate follows range, by the Friis equation and thermal noise."""

    kind: Literal["radio"]
    """Selects this budget."""
    frequency_ghz: ByGroup[Positive]
    """Carrier frequency, or one for each sending group."""
    power_w: ByGroup[Positive]
    """Radiated power, or one for each sending group."""
    gain_dbi: ByGroup[Decibels]
    """Antenna gain, in sending and receiving alike, or one for each group."""
    noise_temperature_k: ByGroup[Positive] = 290
    """System noise temperature, or one for each receiving group."""
    losses_db: float = Field(0, ge=0, le=200)
    """Pointing, atmosphere, cables and margin, together."""
    required_eb_n0_db: Decibels | None = None
    """Energy a bit over noise density that the modem needs. The rate is what leaves that much."""
    bandwidth_mhz: ByGroup[Positive] | None = None
    """Bandwidth, or one for each sending group. The rate is at most its Shannon capacity."""

    @model_validator(mode="after")
    def _has_a_modem(self) -> Self:
        if self.required_eb_n0_db is None and self.bandwidth_mhz is None:
            raise ValueError(
                "nothing turns power into a rate; add required_eb_n0_db or bandwidth_mhz"
            )
        return self


class OpticalBudget(Settings):
    """A laser link whose rate follows range, between diffraction-limited telescopes."""

    kind: Literal["optical"]
    """Selects this budget."""
    wavelength_nm: Positive = 1550
    """Wavelength of the laser."""
    power_w: ByGroup[Positive]
    """Optical power, or one for each sending group."""
    aperture_m: ByGroup[Positive]
    """Telescope diameter, or one for each group."""
    losses_db: float = Field(0, ge=0, le=200)
    """Optics, pointing, atmosphere and margin, together."""
    photons_per_bit: Positive
    """The receiver's sensitivity."""


class Link(LinkGeometry):
    """A kind of link between two groups: who can see whom, and how bytes cross."""

    rate_mbps: ByGroup[Positive] | None = None
    """Rate in 10^6 bit/s, or one for each sending group. With a `budget`, the highest rate."""
    budget: Annotated[RadioBudget | OpticalBudget, Field(discriminator="kind")] | None = None
    """A link budget, which makes the rate follow range."""
    duplex: Literal["full", "half"] = "full"
    """With `half`, a pair of terminals carries one direction at a time."""
    share: float = Field(1, ge=1e-9, le=1)
    """Share of the rate that is left for learning."""
    acquisition_s: float = Field(0, ge=0)
    """Time for two terminals to find each other before the first byte."""
    loss_rate: float = Field(0, ge=0, le=0.99)
    """Share of the packets that are lost and sent again."""
    terminals: ByGroup[Count] | None = None
    """Peers that a node serves at once, or a number for each group. The default is 1 on `any`
    links, and a terminal for each neighbour on the other topologies."""

    @field_validator("rate_mbps", "terminals", "budget")
    @classmethod
    def _names_its_own_groups(cls, value: object, info: ValidationInfo) -> object:
        groups = dict.fromkeys(info.data.get("between", ()))
        parts = dict(value) if isinstance(value, Settings) else {str(info.field_name): value}
        for key, part in parts.items():
            if not groups or not isinstance(part, dict):
                continue
            ends = " and ".join(groups)
            if strangers := [group for group in part if group not in groups]:
                raise ValueError(
                    f"{key} names {strangers[0]!r}, but the link joins {ends}; use those"
                )
            if key != "terminals" and (missing := [group for group in groups if group not in part]):
                raise ValueError(
                    f"{key} has no value for {missing[0]!r}; give one for each of {ends}"
                )
        return value

    @model_validator(mode="after")
    def _has_a_rate(self) -> Self:
        if self.rate_mbps is None and self.budget is None:
            raise ValueError("the link has no rate; add rate_mbps or a budget")
        return self


class Outage(Settings):
    """A time in which nodes or a link do nothing. Without a target, it strikes the clients."""

    group: str | None = None
    """The group whose nodes are struck."""
    nodes: tuple[str, ...] | None = Field(None, min_length=1)
    """The nodes that are struck, by name."""
    link: str | None = None
    """The link that is struck: all of it, or with `group`, `nodes` or `fraction`, only those
    nodes' terminals on it."""
    fraction: float | None = Field(None, ge=0, le=1)
    """Share of those nodes that is struck, drawn by the seed and rounded to whole nodes."""
    start_h: float = Field(0, ge=0)
    """Hours after `start` at which the outage begins, or from which random ones can."""
    duration_h: float | None = Field(None, gt=0)
    """Its length, or the mean length of random ones. Without it, the failure is for good."""
    mean_up_h: float | None = Field(None, ge=SHORTEST_MEAN_H)
    """Makes outages random and recurring: each target's mean working time before the next.
    Working times and lengths are exponential."""

    @model_validator(mode="after")
    def _has_one_target(self) -> Self:
        if self.group is not None and self.nodes is not None:
            raise ValueError("both group and nodes say who is struck; keep one")
        return self


class NetworkSettings(Settings):
    """The scenario's keys that say when bytes can move."""

    network: Literal["orbits", "ideal"] = "orbits"
    """`ideal` is always connected, with no delay, and ignores orbits, links and power."""
    routing: Literal["direct", "earliest_arrival"] | None = None
    """With `direct`, only relays' links to clients and to each other carry messages. With
    `earliest_arrival`, any node stores and forwards them. Without it, messages are forwarded if
    the scenario has any other link, such as a crosslink."""
    lookahead_h: float = Field(default=48, ge=1, le=MAX_HORIZON_H)
    """How far ahead routes are planned. A message that cannot arrive within this time is given
    up, and a client that no route reaches within it is passed over for now."""
    links: dict[str, Link] = Field(default_factory=dict)
    """The links, by name."""
    outages: dict[str, Outage] = Field(default_factory=dict)
    """Scheduled and random outages, by name."""
    power: dict[str, Power] = Field(default_factory=dict)
    """Power systems, by platform. Other platforms, and stations, never run short."""
