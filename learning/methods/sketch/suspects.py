"""Find the summaries that contradict the others of their class."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping
from typing import TypeVar

import numpy as np

from learning import Compute, Summary

Source = TypeVar("Source", bound=Hashable)

FEWEST_SOURCES = 3
"""Of two summaries that differ, either could be wrong."""
WIDER_OVERALL, WIDER_IN_A_CHANNEL = 2.5, 20
"""How many times the median summary's spread makes a summary suspect."""
LEAST_VARIANCE = 1e-4


def suspects(summaries: Mapping[tuple[Source, int], Summary]) -> Compute:
    """Gives the keys, each a source and a class, of the summaries that are suspect.

    If half a source's are, or that of the class with most sources, so are its others, except
    where nothing else tells of the class.
    """

    def work() -> set[tuple[Source, int]]:
        by_class = defaultdict(list)
        for key in summaries:
            by_class[key[1]].append(key)
        verdicts = {
            key: verdict
            for keys in by_class.values()
            if len(keys) >= FEWEST_SOURCES
            for key, verdict in zip(keys, _outlying([summaries[k] for k in keys]), strict=True)
        }
        judged = Counter(source for source, _ in verdicts)
        guilty = Counter(source for (source, _), verdict in verdicts.items() if verdict)
        distrusted = {source for source, count in guilty.items() if 2 * count >= judged[source]}
        commonest = max(by_class.values(), key=len, default=[])
        distrusted |= {key[0] for key in commonest if verdicts.get(key)}
        found: set[tuple[Source, int]] = set()
        for keys in by_class.values():
            own = [key for key in keys if verdicts.get(key) or key[0] in distrusted]
            found.update(own if len(own) < len(keys) else ())
        return found

    flops = sum(len(each.counts) * each.form.matrix_flops for each in summaries.values())
    return Compute(work, flops, "merge")


def _outlying(summaries: list[Summary]) -> list[bool]:
    """Whether each one's rows lie far wider about the class's median than the others' do.

    Whitening by all the summaries together shows noise, which breaks the channels' correlations.
    The single channels show a mean that has moved, and rows of another class.
    """
    means, covariances = map(
        np.concatenate, zip(*(each.moments for each in summaries), strict=True)
    )
    apart = means - np.median(means, 0)
    spreads = covariances + apart[..., None] * apart[..., None, :]
    overall = spreads.reshape(len(means), -1) @ np.linalg.inv(spreads.mean(0)).ravel()
    each = spreads.diagonal(axis1=-2, axis2=-1).reshape(len(means), -1) + LEAST_VARIANCE
    in_a_channel = (each / np.median(each, 0)).max(1)
    wider = (overall > WIDER_OVERALL * np.median(overall)) | (in_a_channel > WIDER_IN_A_CHANNEL)
    return [bool(verdict) for verdict in wider]
