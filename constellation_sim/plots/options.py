"""What a user can choose about figures. Imports nothing heavy, so that `--help` stays quick."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from learning.inputs.errors import InputError
from learning.inputs.names import nearest
from learning.units import HOUR_S

FORMATS = ("png", "pdf", "svg")
NARROWEST_IN = 3.0
WIDEST_IN = 20.0


def check_known(what: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            guess = f" did you mean `{meant}`?" if (meant := nearest(name, known)) else ""
            raise InputError(f"`{name}` is not a {what};{guess} there are {', '.join(known)}")


@dataclass(frozen=True, kw_only=True)
class Options:
    width_in: float = 7.0
    """Width of each figure in inches. A paper's column is about 3.5."""
    style: str | None = None
    """A matplotlib style, by name or as a .mplstyle file."""
    score: str | None = None
    """The score to draw. A study's sweep and heatmap also take hours, mb, hours_to_target and
    mb_to_target."""
    keys: Sequence[str] = ()
    """The varied keys on the axes of a study's sweep and heatmap, x first."""
    start_h: float = 0.0
    """Start of the time range of the timeline and the throughput, in hours."""
    end_h: float | None = None
    """End of that range. By default, the end of the run."""
    nodes: Sequence[str] = ()
    """The timeline's lanes: names, groups, or patterns such as 'sat-1*'."""
    round: int | None = None
    """The round that the timeline enlarges. By default, one of median length."""
    at_h: float | None = None
    """The moment that the constellation figure shows. By default, the middle transfer."""

    def __post_init__(self) -> None:
        for name in ("nodes", "keys"):
            if isinstance(getattr(self, name), str):
                object.__setattr__(self, name, (getattr(self, name),))
        if not NARROWEST_IN <= self.width_in <= WIDEST_IN:
            raise InputError(
                f"width_in is {self.width_in:g}; give inches, from {NARROWEST_IN:g}"
                f" to {WIDEST_IN:g}"
            )
        for name in ("start_h", "end_h", "at_h"):
            if not 0 <= (getattr(self, name) or 0) < math.inf:
                raise InputError(f"{name} is {getattr(self, name):g}; give hours since the start")
        if self.end_h is not None and self.end_h <= self.start_h:
            raise InputError(f"end_h is {self.end_h:g}; give a time after start_h")

    def time_range_s(self, end_s: float) -> tuple[float, float]:
        """What the user asked to see of a run that ends at `end_s`."""
        start_s = self.start_h * HOUR_S
        if start_s and start_s >= end_s:
            raise InputError(
                f"start_h is {self.start_h:g}, but the run ends at {end_s / HOUR_S:.4g} h;"
                " give an earlier time"
            )
        return start_s, end_s if self.end_h is None else min(end_s, self.end_h * HOUR_S)
