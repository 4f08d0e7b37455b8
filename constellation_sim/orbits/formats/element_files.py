"""Read an element file of any form, and choose the satellites that a group asks for."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from fnmatch import fnmatchcase
from pathlib import Path

from constellation_sim.orbits.elements import BadSet, Catalogue, ElementSet, Entry
from constellation_sim.orbits.formats import omm, tle
from constellation_sim.orbits.names import pick
from constellation_sim.orbits.settings import ElementFile
from learning.inputs.errors import InputError, SettingError
from learning.inputs.names import listed, quoted

MAX_FILE_MB = 200
SHOWN_LINES, SHOWN_NUMBERS = 3, 30
PLACEHOLDER_NUMBERS = (None, 0, 99999)
"""What tools write for a satellite that is in no catalogue."""

_WEB_PAGE = re.compile(r"<!doctype html|<html|<pre|<h1", re.IGNORECASE)
_JSON = re.compile(r'\A(?:\{|\[\s*[\[{\]])|"MEAN_MOTION"\s*:')
_KVN = re.compile(r"^ *(?:CCSDS_OMM_VERS|MEAN_MOTION) *=", re.IGNORECASE | re.MULTILINE)
_MEAN_MOTION = re.compile(r"MEAN[_ ]MOTION\b", re.IGNORECASE)
_TLE = re.compile(f"^ *{tle.FIRST_LINE}", re.MULTILINE)
_OPENING_CHARACTERS = 10_000
_SPACES = str.maketrans("\t\u00a0\u2007\u202f", "    ", "\ufeff\u200b")


def read_element_file(path: Path) -> Catalogue:
    """Every element set in the file. Its content tells the form, whatever its name ends in."""
    try:
        if path.stat().st_size > MAX_FILE_MB * 1e6:
            raise InputError(f"{path}: is over {MAX_FILE_MB} MB; keep only the satellites you need")
        text = path.read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8 text; unpack it, or save it as UTF-8") from None
    catalogue = _parse(text.translate(_SPACES), path)
    if not catalogue.entries:
        line, words = next(iter(catalogue.passed_over.items()), (1, ""))
        found = f"{quoted(words)} is no element set, and the file holds none"
        problem = found if words else "holds no element sets"
        raise InputError(f"{path}:{line}: {problem}; download them as TLE or OMM")
    return catalogue


def _parse(text: str, path: Path) -> Catalogue:
    opening = text.lstrip()[:_OPENING_CHARACTERS]
    if opening.startswith("<") and _WEB_PAGE.search(opening):
        raise InputError(
            f"{path}:1: is a web page, perhaps an error page, and not elements; download them "
            "again as plain text"
        )
    # Some messages quote their TLE, and some bulletins' headers speak of the mean motion.
    is_wrapped = re.search(tle.FIRST_LINE, opening) and not _MEAN_MOTION.search(opening)
    if _TLE.search(opening) or is_wrapped:
        return tle.parse_tle(text, path)
    if opening.startswith("<") or "<MEAN_MOTION" in opening:
        return omm.parse_xml(text, path)
    if _JSON.search(opening):
        return omm.parse_json(text, path)
    if _KVN.search(opening):
        return omm.parse_kvn(text, path)
    if _MEAN_MOTION.search(opening):
        return omm.parse_csv(path)
    return tle.parse_tle(text, path)


def one_set_each(entries: Sequence[Entry], start: datetime) -> list[Entry]:
    """Of each object's sets, the one whose epoch is nearest `start`; of equals, the last.

    A bad set stands for its object, since it might have been the nearest.
    """
    kept: dict[object, Entry] = {}
    for found in entries:
        identity: object = found.catalogue_number
        if identity in PLACEHOLDER_NUMBERS:
            identity = found if isinstance(found, BadSet) else (found.name, found.elements)
        rival = kept.setdefault(identity, found)
        if problem := _problem(rival, found):
            # Either name may be the one that a group asks for.
            kept[identity] = BadSet(rival.name, rival.catalogue_number, problem)
            if found.name != rival.name:
                kept[found] = BadSet(found.name, found.catalogue_number, problem)
        elif isinstance(rival, ElementSet) and isinstance(found, ElementSet):
            kept[identity] = min(found, rival, key=lambda each: age_days(each, start))
    return list(kept.values())


def _problem(rival: Entry, found: Entry) -> str | None:
    """Why neither of two sets under one number can be used."""
    if isinstance(rival, BadSet):
        return rival.problem
    if isinstance(found, BadSet):
        return found.problem
    same_epoch = rival.elements.epoch == found.elements.epoch
    if same_epoch and rival.name != found.name and rival.elements != found.elements:
        return (
            f"{found.where}: {found.name} has the catalogue number and epoch of {rival.name} "
            f"({rival.where}) but another orbit; give each satellite its own number"
        )
    return None


def choose(sets: Sequence[Entry], settings: ElementFile, key: str) -> list[ElementSet]:
    """Apply `names`, `match` and `limit`, in that order, and refuse a bad set that is left."""
    chosen = list(sets)
    if settings.names is not None:
        known: dict[str, list[Entry]] = defaultdict(list)
        for found in sets:
            known[found.name].append(found)
            if found.catalogue_number is not None:
                known[str(found.catalogue_number)].append(found)
        chosen = pick(known, settings.names, f"{key}.names", settings.file)
    if settings.match is not None:
        # Square brackets are part of many catalogue names, so they stand for themselves.
        pattern = settings.match.casefold().replace("[", "[[]")
        example = chosen[0].name
        chosen = [found for found in chosen if fnmatchcase(found.name.casefold(), pattern)]
        if not chosen:
            raise SettingError(
                f"{key}.match",
                f"no name in {settings.file.name} fits {settings.match!r}; they look like "
                f"{example!r}, and * stands for any text",
            )
    good = []
    for entry in chosen[: settings.limit]:
        if isinstance(entry, BadSet):
            raise InputError(entry.problem)
        good.append(entry)
    return good


def passed_over_notes(catalogue: Catalogue, path: Path) -> list[str]:
    """What the file holds besides good sets."""
    notes = []
    if lines := catalogue.passed_over:
        shown = "; ".join(f"line {n}, {quoted(lines[n])}" for n in list(lines)[:SHOWN_LINES])
        rest = list(map(str, lines))[SHOWN_LINES:]
        more = f"; also lines {', '.join(rest[:SHOWN_NUMBERS])}" if rest else ""
        more += f" and {len(rest) - SHOWN_NUMBERS:,} more" if len(rest) > SHOWN_NUMBERS else ""
        notes.append(
            f"{path.name} has lines of no element set, which were passed over: {shown}{more}"
        )
    if bad := [entry for entry in catalogue.entries if isinstance(entry, BadSet)]:
        notes.append(
            f"{path.name} has bad element sets that no group asks for, which were passed over: "
            f"{listed(entry.name for entry in bad)}. The first is at {bad[0].problem}"
        )
    return notes


def age_days(found: ElementSet, start: datetime) -> float:
    """How far the epoch is from `start`, before or after."""
    return abs(start - found.elements.epoch) / timedelta(days=1)


def refuse_stale(sets: Sequence[ElementSet], start: datetime, limit_days: float, key: str) -> None:
    stale = [found for found in sets if age_days(found, start) > limit_days]
    if stale:
        worst = max(stale, key=lambda found: age_days(found, start))
        raise SettingError(
            key,
            f"the elements of {len(stale)} of {len(sets)} satellites are more than {limit_days:g} "
            f"days from the start, {start:%Y-%m-%d}: {worst.name} ({worst.where}) is of "
            f"{worst.elements.epoch:%Y-%m-%d}, {age_days(worst, start):.1f} days away; move "
            "`start`, use elements of that date, or raise max_age_days",
        )
