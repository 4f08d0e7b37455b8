"""Choose the element sets that a group asks for, one for each satellite."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from fnmatch import fnmatchcase

from constellation_sim.orbits.elements import BadSet, ElementSet, Entry
from constellation_sim.orbits.names import pick
from constellation_sim.orbits.settings import ElementFile
from learning.inputs.errors import InputError, SettingError

PLACEHOLDER_NUMBERS = (None, 0, 99999)
"""What tools write for a satellite that is in no catalogue."""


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
