"""Choose the values that `study.find` tries: a scan of the whole range, and then bisection.

The choice follows from the verdicts alone, so a study that starts again retraces its finished runs.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

from constellation_sim.results.findings import Finding

_LOG_RATIO = 10
"""A positive range whose ends differ at least this much is searched on a logarithmic scale."""
_LEEWAY = 0.1
"""How far a value may move to get fewer digits, as a share of the gap that it divides."""
_FINEST = 1e-3
"""Near zero no relative tolerance is met, so a linear search ends at this share of its range."""


@dataclass(frozen=True)
class SearchRange:
    low: float
    high: float
    whole: bool
    """Whether the key takes only whole numbers."""
    scan: int
    tolerance: float

    def first_values(self) -> list[float]:
        """Both ends, and values spread evenly between them."""
        steps = self.scan - 1
        inner = (self._at(self.low, self.high, n / steps, _LEEWAY / steps) for n in range(1, steps))
        return sorted({self.low, self.high, *inner})

    def next_values(self, finding: Finding) -> list[float]:
        """What to try after `first_values`. Nothing, once the search is over."""
        found, missed, wanted = finding.found, finding.missed, set[float]()
        if found is None or finding.exceptions:
            # What meets the target may be an island, so look between the first values too.
            wanted = {self._middle(a, b) for a, b in pairwise(self.first_values())}
            if found is not None:
                wanted = {value for value in wanted if (value < found) == finding.smallest}
        wanted -= finding.verdicts.keys()
        if not wanted and found is not None and missed is not None:
            low, high = sorted([found, missed])
            wanted = set() if self._is_narrow(low, high) else {self._middle(low, high)}
        return sorted(wanted - finding.verdicts.keys())

    @property
    def _logarithmic(self) -> bool:
        return 0 < _LOG_RATIO * self.low <= self.high

    def _is_narrow(self, low: float, high: float) -> bool:
        finest = 0 if self._logarithmic or self.whole else _FINEST * (self.high - self.low)
        return high - low <= max(self.tolerance * min(abs(low), abs(high)), finest)

    def _middle(self, low: float, high: float) -> float:
        return self._at(low, high, 0.5, _LEEWAY)

    def _at(self, low: float, high: float, share: float, leeway: float) -> float:
        """The value with the fewest digits that lies about this share of the way up."""
        least, exact, most = (
            math.exp((1 - part) * math.log(low) + part * math.log(high))
            if self._logarithmic
            else (1 - part) * low + part * high
            for part in (share - leeway, share, share + leeway)
        )
        shorter = (0.0, *(float(f"{exact:.{digits}e}") for digits in range(16)))
        value = next((value for value in shorter if least <= value <= most), exact)
        return round(value) if self.whole else value
