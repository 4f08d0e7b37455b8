"""The answer of `study.find` in words: each search's value, its bracket, and any doubts."""

import re
from collections.abc import Iterator, Sequence

from constellation_sim.reports.study.cells import target_words
from constellation_sim.reports.units import counted, first_names
from constellation_sim.results.findings import Finding, seeds_needed
from constellation_sim.results.labels import quantity
from constellation_sim.results.study_folder import Study

_MOST_LISTED = 6


def search_name(study: Study, values: Sequence[str]) -> str:
    pairs = zip(study.summary["axes"], values, strict=False)
    return ", ".join(study.labels.setting(*pair) for pair in pairs)


def sought(study: Study) -> str:
    """As in "smallest access rate", or "largest number of rounds"."""
    end = "smallest" if study.summary["find"]["smallest"] else "largest"
    key = study.labels.key(study.summary["axes"][-1])
    return f"{end} {'number of ' * bool(re.search('[^su]s$', key))}{key}"


def goal(study: Study) -> str:
    seeds = study.runs["seed"].nunique()
    needed = seeds_needed(study.summary["find"]["share_of_seeds"], seeds)
    some = "all" if needed == seeds else f"at least {needed:,} of"
    under = f"{some} {seeds:,} seeds" if seeds > 1 else "one seed"
    return f"{target_words(study)} under {under}"


def found_value(study: Study, finding: Finding) -> str:
    """A value at the end of the range is only a bound."""
    if finding.found is None:
        return "undecided" if finding.undecided else "none"
    bound = " or less" if finding.smallest else " or more"
    return _values(study, [finding.found]) + bound * (finding.missed is None)


def found_sentences(study: Study) -> list[str]:
    searches = {search_name(study, values): each for values, each in study.findings.items()}
    results = [f"{_result(study, each)} for {name}" for name, each in searches.items()]
    unfinished = "So far, the" if study.summary.get("stop_reason") == "interrupted" else "The"
    return [
        f"{unfinished} {sought(study)} that reaches {goal(study)}: {'; '.join(results)}.",
        *(doubt for name, each in searches.items() for doubt in _doubts(study, name, each)),
    ]


def _values(study: Study, values: Sequence[float]) -> str:
    return first_names([quantity(study.summary["axes"][-1], v) for v in values], _MOST_LISTED)


def _result(study: Study, finding: Finding) -> str:
    words = found_value(study, finding)
    if finding.missed is None:
        return words
    return f"{words} ({_values(study, [finding.missed])} misses)"


def _doubts(study: Study, name: str, finding: Finding) -> Iterator[str]:
    if finding.undecided:
        yield f"For {name}, missing runs leave {_values(study, finding.undecided)} undecided."
    elif finding.found is None:
        low, high = (_values(study, [end(finding.tried)]) for end in (min, max))
        yield (
            f"{name} missed the target at all {counted(len(finding.tried), 'value')} tried, from"
            f" {low} to {high}."
        )
    elif finding.missed is None:
        yield f"{name} meets the target at the end of the range; widen `between` to find its limit."
    if finding.exceptions:
        yield (
            f"For {name} the result is not monotonic: it misses the target again at"
            f" {_values(study, finding.exceptions)}, and values that were not tried may go either"
            " way."
        )
