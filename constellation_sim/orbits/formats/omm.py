"""Read CCSDS Orbit Mean-Elements Messages (OMM) as JSON, CSV, XML and KVN."""

import json
import re
from collections.abc import Mapping
from datetime import datetime, timedelta
from pathlib import Path
from xml.parsers import expat

from constellation_sim.orbits.clock import as_utc
from constellation_sim.orbits.elements import (
    AGAIN,
    SGP4_EPHEMERIS_TYPES,
    BadSet,
    Catalogue,
    Elements,
    ElementSet,
    Entry,
)
from learning.inputs.errors import InputError
from learning.inputs.names import printable, quoted

NUMBER_KEYS = {
    "MEAN_MOTION": "mean_motion_rev_per_day",
    "ECCENTRICITY": "eccentricity",
    "INCLINATION": "inclination_deg",
    "RA_OF_ASC_NODE": "raan_deg",
    "ARG_OF_PERICENTER": "argument_of_perigee_deg",
    "MEAN_ANOMALY": "mean_anomaly_deg",
    "BSTAR": "bstar",
}
# Elements of any other kind would load, and give the wrong orbit.
SGP4_ONLY = {
    "MEAN_ELEMENT_THEORY": ("SGP4", "SGP/SGP4"),
    "EPHEMERIS_TYPE": (*SGP4_EPHEMERIS_TYPES, "SGP4"),
    "REF_FRAME": ("TEME",),
    "TIME_SYSTEM": ("UTC",),
    "CENTER_NAME": ("EARTH",),
}
READ_KEYS = {*NUMBER_KEYS, *SGP4_ONLY, "EPOCH", "OBJECT_NAME", "OBJECT_ID", "NORAD_CAT_ID"}

_EPOCH = re.compile(
    r"(?P<year>\d{4})-(?:(?P<day_of_year>\d{3})|(?P<date>\d\d-\d\d))[T ]"
    r"(?P<minute>\d\d:\d\d):(?P<second>(?:[0-5]\d|60)(?:[.,]\d*)?) ?(?P<zone>Z|[+-]\d\d:?\d\d)?",
    re.ASCII | re.IGNORECASE,
)
_UNIT = re.compile(r"\[[^\[\]]*\]$")
_KVN_LINE = re.compile(r"(\w[\w ]*)=(.*)")
_JSON_GAP = re.compile(r"[\s,]*")


class _Message:
    """The keys of one message, each with its place in the file."""

    def __init__(self, where: str, fields: Mapping[str, object] | None = None) -> None:
        self.where = where
        self._texts: dict[str, str] = {}
        self._places: dict[str, str] = {}
        for key, value in (fields or {}).items():
            self.add(key, value, where)

    def add(self, key: str, value: object, where: str) -> None:
        key = _key(key)
        if key not in READ_KEYS or value is None or not (text := printable(value).strip()):
            return
        if key in self._texts:
            raise InputError(
                f"{where}: {key} appears twice in one message; give each satellite a message of "
                "its own, which starts with CCSDS_OMM_VERS"
            )
        self._texts[key], self._places[key] = text, where

    def entry(self) -> Entry:
        name, number = self._texts.get("OBJECT_NAME"), None
        try:
            number = self._catalogue_number()
            name = name or str(number or self._texts.get("OBJECT_ID", "UNKNOWN"))
            return ElementSet(name, number, self._elements(), self.where)
        except InputError as error:
            return BadSet(name or "UNKNOWN", number, str(error))

    def _elements(self) -> Elements:
        for key, allowed in SGP4_ONLY.items():
            if self._texts.get(key, allowed[0]).upper().removesuffix(".0") not in allowed:
                raise self._refusal(key, f"not {allowed[0]}; use elements made for SGP4")
        numbers = {field: self._number(key) for key, field in NUMBER_KEYS.items()}
        return Elements(self._epoch(), **numbers)

    def _text(self, key: str) -> str:
        if key not in self._texts:
            raise InputError(f"{self.where}: the message has no {key}, which SGP4 needs; {AGAIN}")
        return self._texts[key]

    def _number(self, key: str) -> float:
        try:
            return float(_UNIT.sub("", self._text(key)))
        except ValueError:
            raise self._refusal(key, f"not a number; {AGAIN}") from None

    def _catalogue_number(self) -> int | None:
        if "NORAD_CAT_ID" not in self._texts:
            return None
        number = self._number("NORAD_CAT_ID")
        if not (number.is_integer() and 0 <= number < 1e9):
            raise self._refusal("NORAD_CAT_ID", f"not a whole number of up to 9 digits; {AGAIN}")
        return int(number)

    def _epoch(self) -> datetime:
        try:
            return _parse_epoch(self._text("EPOCH"))
        except (ValueError, OverflowError):
            problem = "not a time such as 2026-04-27T10:38:42.298; use the file as downloaded"
            raise self._refusal("EPOCH", f"{problem}, since spreadsheets rewrite times") from None

    def _refusal(self, key: str, problem: str) -> InputError:
        return InputError(f"{self._places[key]}: {key} is {quoted(self._texts[key])}, {problem}")


def _key(spelling: str) -> str:
    return spelling.strip().upper().replace(" ", "_")


def _parse_epoch(text: str) -> datetime:
    parts = _EPOCH.fullmatch(text)
    if parts is None:
        raise ValueError(text)
    zone = (parts["zone"] or "").upper()
    minute = datetime.fromisoformat(
        f"{parts['year']}-{parts['date'] or '01-01'}T{parts['minute']}{zone}"
    ) + timedelta(days=int(parts["day_of_year"] or 1) - 1)
    if minute.year != int(parts["year"]):
        raise ValueError(text)
    return as_utc(minute) + timedelta(seconds=float(parts["second"].replace(",", ".")))


def parse_json(text: str, path: Path) -> Catalogue:
    """One message, a list of them, or one a line. They are decoded singly, to know their lines."""
    body = text.rstrip()
    at = len(body) - len(body.lstrip())
    if body[at] == "[":
        if not body.endswith("]"):
            last = body.count("\n") + 1
            raise InputError(f"{path}:{last}: the JSON list is cut off; download it again")
        body, at = body[:-1], at + 1
    catalogue, decoder, line, counted = Catalogue(), json.JSONDecoder(), 1, 0
    while (gap := _JSON_GAP.match(body, at)) and (at := gap.end()) < len(body):
        line, counted = line + body.count("\n", counted, at), at
        try:
            fields, at = decoder.raw_decode(body, at)
        except json.JSONDecodeError as error:
            raise InputError(f"{path}:{error.lineno}: bad JSON ({error.msg}); {AGAIN}") from None
        except (RecursionError, ValueError):
            fields = None
        if not isinstance(fields, dict):
            raise InputError(f"{path}:{line}: expected an OMM object with its keys; {AGAIN}")
        catalogue.entries.append(_Message(f"{path}:{line}", fields).entry())
    return catalogue


def parse_csv(path: Path) -> Catalogue:
    from learning.inputs.tables import read_table

    catalogue, table = Catalogue(), read_table(path)
    rows = table.astype(object).where(table.notna(), None)
    for line, *values in rows.itertuples(name=None):
        if len(filled := [value for value in values if value is not None]) == 1:
            catalogue.passed_over[line] = str(filled[0])
        else:
            fields = dict(zip(rows.columns, values, strict=True))
            catalogue.entries.append(_Message(f"{path}:{line}", fields).entry())
    return catalogue


def parse_kvn(text: str, path: Path) -> Catalogue:
    messages: list[_Message] = []
    passed_over = {}
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if not line or line.upper().startswith(("COMMENT", "#")):
            continue
        where, pair = f"{path}:{number}", _KVN_LINE.fullmatch(line)
        key = _key(pair[1]) if pair else None
        if key == "CCSDS_OMM_VERS" or (key in READ_KEYS and not messages):
            messages.append(_Message(where))
        if pair and messages:
            messages[-1].add(pair[1], pair[2], where)
        else:
            passed_over[number] = line
    return Catalogue([message.entry() for message in messages], passed_over)


def parse_xml(text: str, path: Path) -> Catalogue:
    """Every `omm` element, in any namespace. Expat gives the lines, which ElementTree drops."""
    parser = expat.ParserCreate(namespace_separator=" ")
    body = text.lstrip()
    skipped_lines = text.count("\n", 0, len(text) - len(body))
    messages: list[_Message] = []
    characters: list[str] = []

    def here() -> str:
        return f"{path}:{skipped_lines + parser.CurrentLineNumber}"

    def start(tag: str, _attributes: object) -> None:
        characters.clear()
        if tag.rpartition(" ")[2].lower() == "omm":
            messages.append(_Message(here()))

    def end(tag: str) -> None:
        if messages:
            messages[-1].add(tag.rpartition(" ")[2], "".join(characters), here())
        characters.clear()

    def refuse_doctype(*_: object) -> None:
        # It could declare entities that swell to gigabytes.
        raise InputError(f"{here()}: an OMM has no DOCTYPE; remove it")

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = characters.append, refuse_doctype
    try:
        parser.Parse(body, True)
    except expat.ExpatError as error:
        cause = expat.ErrorString(error.code)
        raise InputError(f"{here()}: bad XML ({cause}); {AGAIN}") from None
    return Catalogue([message.entry() for message in messages])
