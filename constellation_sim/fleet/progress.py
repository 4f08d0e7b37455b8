"""How far a run has come, and how it can end."""

from typing import Literal, NamedTuple

Reason = Literal["finished", "horizon", "stalled", "interrupted", "diverged"]


class Progress(NamedTuple):
    time_s: float
    round: int
    rounds: int | None
    """None where they are unlimited."""
    accuracy: float | None
    """The server's latest, or the clients' where there is no server model."""
    bytes_total: int


class Ending(NamedTuple):
    reason: Reason
    detail: str = ""


class NodeFailedError(Exception):
    """Ends the program of a node that has failed for good."""


class EndedError(Exception):
    """Ends the run early, from wherever the cause is found. Its argument is the `Ending`."""
