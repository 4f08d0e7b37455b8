"""The members of a constellation, whether they fly, stand on the ground or are only counted."""

from dataclasses import dataclass
from typing import Literal

Role = Literal["client", "relay", "router"]


@dataclass(frozen=True, slots=True)
class NodeRecord:
    index: int
    """Position in the constellation's `nodes`. Contacts and the network name nodes by it."""
    name: str
    group: str
    role: Role
    platform: str | None = None
    on_ground: bool = False
    catalogue_number: int | None = None
    compute_gflops: float | None = None
    """In place of its platform's."""
