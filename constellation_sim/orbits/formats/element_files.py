"""Read an element file of any form, and say what in it was passed over."""

import re
from pathlib import Path

from constellation_sim.orbits.elements import BadSet, Catalogue
from constellation_sim.orbits.formats import omm, tle
from learning.inputs.errors import InputError
from learning.inputs.names import listed, quoted

MAX_FILE_MB = 200
SHOWN_LINES, SHOWN_NUMBERS = 3, 30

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
