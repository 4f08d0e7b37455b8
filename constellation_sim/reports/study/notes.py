"""What a study's runs say of themselves: caveats, warnings and notes, each with the runs it is on.

A caveat says that a result means little, as when it is no better than chance.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from constellation_sim.reports.units import counted, first_names
from constellation_sim.results.study_folder import Note, Study

_MOST_WORDINGS = 6
"""Of texts that differ only in their figures. Where there are more, one stands for all."""
_MOST_NAMED = 12


def caveats(study: Study) -> list[str]:
    """Those of the runs that the tables report. They come before any score."""
    return _sentences(study, [note for note in study.notes if note.taints])


def remarks(study: Study) -> list[str]:
    """Everything else, the caveats of values that `tune` did not choose included."""
    notes = [note for note in study.notes if not note.taints]
    featured = {note.text for note in notes if study.is_featured(note.values)}
    sentences = _sentences(study, [note for note in notes if note.text in featured])
    if steps := {note.folder for note in notes if note.text not in featured}:
        runs = counted(len(steps), "run")
        sentences.append(f"tables/notes.csv has more on {runs} at other values that were tried.")
    return sentences


def _sentences(study: Study, notes: Sequence[Note]) -> list[str]:
    patterns: dict[str, dict[str, list[Note]]] = {}
    for note in notes:
        pattern = patterns.setdefault(re.sub(r"\d[\d.,]*", "0", note.text), {})
        pattern.setdefault(note.text, []).append(note)
    sentences = []
    for wordings in patterns.values():
        if len(wordings) <= _MOST_WORDINGS:
            sentences += [f"{text} ({_runs(study, own)})" for text, own in wordings.items()]
            continue
        alike = [note for own in wordings.values() for note in own]
        sentences.append(
            f"{alike[0].text} ({_runs(study, alike[:1])} With figures of their own, in"
            f" tables/notes.csv: {_runs(study, alike[1:])})"
        )
    return sentences


def _runs(study: Study, notes: Sequence[Note]) -> str:
    count = len({note.folder for note in notes})
    if count == study.runs["folder"].nunique() > 1:
        return f"All {count:,} runs."
    seeds: dict[str, dict[str, None]] = {}
    for note in notes:
        name = ", ".join(study.labels.setting(key, text) for key, text in note.values.items())
        seeds.setdefault(name, {})[str(note.seed)] = None
    names = [
        f"{name}, seed{'s' * (len(own) > 1)} {first_names(list(own), _MOST_NAMED)}"
        for name, own in seeds.items()
    ]
    more = len(names) - _MOST_NAMED
    rest = [f"and {counted(more, 'more setting')}, in tables/notes.csv"] * (more > 0)
    return f"{counted(count, 'run')}: {'; '.join([*names[:_MOST_NAMED], *rest])}."


def notes_table(study: Study) -> pd.DataFrame:
    return pd.DataFrame(
        note.values
        | {"seed": note.seed, "kind": note.kind, "text": note.text, "folder": note.folder}
        for note in study.notes
    )


def with_caveats(study: Study, numbers: pd.DataFrame, against_baseline: bool) -> pd.DataFrame:
    """With a first column of the caveats behind each row, so that the file stays plain CSV."""
    axes, compared = study.summary["axes"], study.summary["compared"]
    by_setting: dict[tuple[str, ...], dict[str, None]] = {}
    for note in study.notes:
        if note.taints:
            by_setting.setdefault(tuple(note.values[axis] for axis in axes), {})[note.text] = None
    if not by_setting:
        return numbers

    def settings_behind(row: Mapping[Any, Any]) -> Iterator[tuple[str, ...]]:
        if not row.keys() >= set(axes):  # a rank or a search rests on many settings
            yield from (
                k
                for k in by_setting
                if all(row.get(a, v) == v for a, v in zip(axes, k, strict=True))
            )
            return
        yield tuple(row[axis] for axis in axes)
        if against_baseline:
            yield tuple(study.summary["baseline"] if a == compared else row[a] for a in axes)

    texts = [
        " ".join({text: None for key in settings_behind(row) for text in by_setting.get(key, ())})
        for row in numbers.to_dict("records")
    ]
    return numbers.assign(caveats=texts)[["caveats", *numbers.columns]]
