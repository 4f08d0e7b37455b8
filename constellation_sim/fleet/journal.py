"""What the fleet logs, beside what the network does."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple, Self


@dataclass
class Round:
    round: int
    phase: str
    start_s: float
    end_s: float
    participants: set[str] = field(default_factory=set)
    """The clients whose replies a relay took in during it, or whose programs trained in it."""
    asked: bool = False
    """Whether the relay sent a step during it."""
    gave_up: bool = False
    """Whether a client that had seemed within reach was given up during it."""

    @property
    def is_void(self) -> bool:
        """Whether it only found, at once, that none of its clients can be served."""
        return self.gave_up and not self.participants and self.end_s == self.start_s


@dataclass(eq=False, slots=True)
class Payload:
    """What the network does not know about a message."""

    raw_rows: int
    staleness: int | None = None
    """Rounds that began between sending the step and taking in this reply."""
    late: bool = False
    """Whether its receiver went on without this reply or letter."""


class Undelivered(StrEnum):
    """Why a message never arrived, as failures.csv words it."""

    LOST = "lost: the client, or a node that held its message, failed for good"
    OUT_OF_REACH = "out of reach: no route carries its message within lookahead_h"


class Diverged(str):
    """That training turned NaN or infinite, as failures.csv words it."""

    def __new__(cls, error: ArithmeticError) -> Self:
        return super().__new__(cls, f"diverged: {error}")


Cause = Undelivered | Diverged


class Failure(NamedTuple):
    time_s: float
    round: int
    node: str
    cause: Cause

    @property
    def diverged(self) -> bool:
        return isinstance(self.cause, Diverged)


class Noted(NamedTuple):
    time_s: float
    round: int
    node: str
    name: str
    value: float


@dataclass
class Journal:
    clients: set[str] = field(default_factory=set)
    rounds: list[Round] = field(default_factory=list)
    payload: dict[int, Payload] = field(default_factory=dict)
    """By the message's number."""
    failures: list[Failure] = field(default_factory=list)
    notes: list[Noted] = field(default_factory=list)
    scores: list[dict[str, float | None]] = field(default_factory=list)
    unreachable: set[str] = field(default_factory=set)
    """Clients that were passed over, or given up, for want of a route."""
    given_up: set[str] = field(default_factory=set)
    """Those of them with a message that could not arrive within the look-ahead."""
    bits: Counter[str] = field(default_factory=Counter)
    """The bits that corruption has flipped, and what came of them."""
    late_letters: int = 0
    """Those that a program went on without, though their senders were working."""
    left_out: set[str] = field(default_factory=set)
    """Clients that missed the relay's last step, if that was meant for everyone."""
