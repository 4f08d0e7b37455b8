"""Choose units for axes, and put quantities into words."""

from collections.abc import Sequence
from dataclasses import dataclass

from learning.units import HOUR_S

BYTES_PER_MB = 1e6


@dataclass(frozen=True)
class TimeUnit:
    name: str
    seconds: float


def time_unit(span_s: float) -> TimeUnit:
    """The largest unit of which the span holds at least two."""
    for name, seconds in (("h", HOUR_S), ("min", 60.0), ("s", 1.0)):
        if span_s >= 2 * seconds:
            return TimeUnit(name, seconds)
    return TimeUnit("ms", 1e-3) if span_s > 0 else TimeUnit("s", 1.0)


def rounded(value: float) -> str:
    """Three significant digits, or the whole part, and never an exponent."""
    if abs(value) >= 100:
        return f"{value:,.0f}"
    return f"{float(f'{value:.3g}'):.9f}".rstrip("0").rstrip(".")


def duration(seconds: float) -> str:
    unit = time_unit(seconds)
    return f"{rounded(seconds / unit.seconds)} {unit.name}"


def megabytes(size_bytes: float) -> str:
    return f"{rounded(size_bytes / BYTES_PER_MB)} MB"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_names(names: Sequence[str], most: int) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def percent(share: float) -> str:
    return f"{100 * share:.1f}%"
