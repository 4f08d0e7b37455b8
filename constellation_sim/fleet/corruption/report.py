"""What a run's summary says about corruption."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from constellation_sim.fleet.corruption.targets import Corrupted
from constellation_sim.fleet.corruption.uploads import ABSURD


def corruption_summary(corrupted: Sequence[Corrupted]) -> dict[str, Any]:
    return {name: {"kind": own.kind, "clients": list(struck)} for name, own, struck in corrupted}


def corruption_warnings(corrupted: Sequence[Corrupted], bits: Counter[str]) -> Iterator[str]:
    for name, settings, struck in corrupted:
        if settings.fraction and not struck:
            yield f"corruption.{name} strikes nobody: its fraction is less than half a client."
    if bits["invalid"]:
        yield (
            f"Bit flips turned {bits['invalid']:,} uploaded value(s) NaN, infinite or out of "
            "range. Their receivers read 0 in their place."
        )
    if bits["absurd"]:
        yield (
            f"Bit flips took {bits['absurd']:,} uploaded value(s) beyond {ABSURD:,.0f}. One such "
            "value can ruin a mean, and the training that follows; see training.aggregation."
        )
