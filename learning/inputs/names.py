"""Match names as people type them: in any letter case, with or without spaces."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence

from learning.inputs.errors import SettingError

SHOWN_NAMES = 12
SHOWN_CHARACTERS = 60


def plain(name: object) -> str:
    """What is left to compare, so that `Inner Race` and `inner_race` are one name."""
    composed = unicodedata.normalize("NFKC", str(name))
    # Numbers stay apart, or `cell_1_11` and `cell_11_1` would be one name.
    apart = re.sub(r"(?<=\d)[\s_]+(?=\d)", "/", composed)
    return re.sub(r"[\s_\0\u200b\ufeff]+|\.$", "", apart).casefold()


def printable(name: object) -> str:
    """One line, with a plain space for each control character, odd space or unseen mark."""
    return "".join(letter if letter.isprintable() else " " for letter in str(name))


def natural_order(name: str) -> list[tuple[int, str]]:
    """A sort key under which `fault 2` comes before `fault 10`."""
    pieces = re.split(r"([0-9]+)", plain(name))
    return [(len(piece) if place % 2 else 0, piece) for place, piece in enumerate(pieces)]


def quoted(name: object) -> str:
    text = str(name)
    return repr(text if len(text) <= SHOWN_CHARACTERS else f"{text[:SHOWN_CHARACTERS]}...")


def listed(names: Iterable[object]) -> str:
    """Put names into a message.

    Parameters
    ----------
    names
        Any number of them.

    Returns
    -------
    str
        The first few in quotes, and how many more there are.
    """
    names = list(names)
    more = f" and {len(names) - SHOWN_NAMES} more" if len(names) > SHOWN_NAMES else ""
    return ", ".join(map(quoted, names[:SHOWN_NAMES])) + more


def nearest(word: str, choices: Iterable[str], likeness: float = 0.6) -> str | None:
    """The choice that a mistyped word most likely meant."""
    spelled = spellings(choices)
    matches = difflib.get_close_matches(plain(word), spelled, n=1, cutoff=likeness)
    return spelled[matches[0]] if matches else None


def suggestion(name: str, known: Iterable[str]) -> str:
    """The remedy for an unknown name: the nearest known one, or else the choice."""
    choices = spellings(known).values()
    if (guess := nearest(name, choices)) is not None:
        return f"did you mean {quoted(guess)}?"
    return f"choose from {listed(choices)}"


def spellings(names: Iterable[str]) -> dict[str, str]:
    """Each name by its plain form. Of two that are alike, the last."""
    return {plain(name): name for name in names}


def places_of(names: Iterable[str]) -> dict[str, int]:
    """Each name's place by its plain form. Of two that are alike, the last."""
    return {plain(name): place for place, name in enumerate(names)}


def positions(wanted: Iterable[str], known: Sequence[str], key: str, kind: str) -> list[int]:
    """Where each name that the setting `key` lists stands among the known names of its kind."""
    places = places_of(known)
    found = []
    for name in wanted:
        if plain(name) not in places:
            raise SettingError(key, f"there is no {kind} {quoted(name)}; {suggestion(name, known)}")
        found.append(places[plain(name)])
    return list(dict.fromkeys(found))
