"""Find nodes by the names that users type, and give every node a name of its own."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from learning.inputs.errors import SettingError
from learning.inputs.names import plain, quoted, suggestion

T = TypeVar("T")


def pick(known: Mapping[str, Sequence[T]], wanted: Sequence[str], key: str, path: Path) -> list[T]:
    """The entries under the wanted names, in their order, each once."""
    folded: dict[str, list[T]] = defaultdict(list)
    for name, entries in known.items():
        folded[plain(name)] += entries
    picked: list[T] = []
    for name in wanted:
        if not (found := known.get(name) or folded.get(plain(name))):
            raise SettingError(key, f"{path.name} has no {quoted(name)}; {suggestion(name, known)}")
        picked += found
    return list(dict.fromkeys(picked))


def made_unique(names: Sequence[str], catalogue_numbers: Sequence[int | None]) -> list[str]:
    """Repeated names get their catalogue number or, failing that, a count from 2."""
    uses = Counter(names)
    numbered = [
        f"{name} ({number})" if uses[name] > 1 and number is not None else name
        for name, number in zip(names, catalogue_numbers, strict=True)
    ]
    taken, seen = set(numbered), Counter[str]()
    unique = []
    for name in numbered:
        seen[name] += 1
        candidate = name
        while seen[name] > 1 and (candidate := f"{name} ({seen[name]})") in taken:
            seen[name] += 1
        taken.add(candidate)
        unique.append(candidate)
    return unique
