"""A study's keys and values as a paper prints them: "Access rate", "3 kbit/s", "FedAsync"."""

import json
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

CASE = "case"

_METHODS = {
    "afdl": "AFDL",
    "afdl_m1": "AFDL-M1",
    "afdl_m2": "AFDL-M2",
    "afdl_m3": "AFDL-M3",
    "afdl_regional": "AFDL, regional",
    "centralized": "Centralised",
    "fedadam": "FedAdam",
    "fedadv_id": "FedAdv_ID",
    "fedasync": "FedAsync",
    "fedavg": "FedAvg",
    "fedbn": "FedBN",
    "fedbuff": "FedBuff",
    "feddf": "FedDF",
    "fedgpd": "FedGPD",
    "fedisl": "FedISL",
    "fedkd": "FedKD",
    "fedprox": "FedProx",
    "fedrl_f1": "FedRL_F1",
    "fedsat": "FedSat",
    "gossip": "Gossip",
    "hierfavg": "HierFAVG",
    "local": "Local",
    "reference_only": "Reference only",
    "scaffold": "SCAFFOLD",
    "sketch": "Sketch",
    "wafedl": "WAFedL",
}
_UNITS: dict[str, dict[str, float]] = {
    "mbps": {"bit/s": 1e-6, "kbit/s": 1e-3, "Mbit/s": 1, "Gbit/s": 1e3},
    "gflops": {"MFLOP/s": 1e-3, "GFLOP/s": 1, "TFLOP/s": 1e3},
    "hz": {"Hz": 1, "kHz": 1e3},
    "mb": {"kB": 1e-3, "MB": 1, "GB": 1e3},
    "kb": {"kB": 1, "MB": 1e3},
    "deg": {"°": 1},
    "w": {"W": 1},
    "wh": {"Wh": 1},
    **{unit: {unit: 1} for unit in ("km", "m", "s", "h", "days", "bytes")},
}
"""By the last word of a key: the units for print, smallest first, each in the key's own unit."""
_NAMED_BLOCKS = ("links", "groups", "platforms", "outages", "power", "methods", "corruption")


def label(value: object) -> str:
    """A varied key's value, as CSV files write it."""
    if isinstance(value, float):
        return repr(float(value)).removesuffix(".0")
    if isinstance(value, str):
        return str(value) or '""'
    return json.dumps(value, ensure_ascii=False, default=str).replace('"', "")


def as_number(text: str) -> float | None:
    """The number that `label` wrote, if it was one."""
    try:
        return float(text) if math.isfinite(float(text)) else None
    except ValueError:
        return None


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def _units(key: str) -> dict[str, float]:
    name, _, suffix = key.rpartition(".")[2].rpartition("_")
    return _UNITS.get(suffix, {}) if name else {}


def unit_for(key: str, value: float) -> tuple[str, float]:
    """The largest unit of the key in which the value is at least 1, and its size."""
    units = list(_units(key).items()) or [("", 1.0)]
    return next((unit for unit in reversed(units) if (abs(value) or 1) >= unit[1]), units[0])


def quantity(key: str, value: float) -> str:
    unit, size = unit_for(key, value)
    return f"{value / size:,.12g}{' ' * (unit not in ('', '°'))}{unit}"


def _distinct(worded: Mapping[str, str]) -> dict[str, str]:
    """Things that would share their words keep their own names."""
    uses = Counter(worded.values())
    found = {name: words if uses[words] == 1 else name for name, words in worded.items()}
    return found if len(set(found.values())) == len(found) else {name: name for name in worded}


@dataclass(frozen=True)
class Labels:
    """The words for one study. No two keys share theirs, nor do two values of one key."""

    values: Mapping[str, Sequence[str]]
    """Each key of the study, with its values as `label` writes them."""
    own: Mapping[str, str]
    """The scenario's `study.labels`."""

    def key(self, key: str) -> str:
        """For the middle of a sentence, and without the unit."""
        return self._keys[key]

    def value(self, key: str, text: str) -> str:
        return self._values[key].get(text, text)

    def setting(self, key: str, text: str) -> str:
        """The value, after its key unless it speaks for itself."""
        value, named = self.value(key, text), (CASE, "method")
        has_unit = _units(key) and as_number(text) is not None
        if key in named or text in self.own or (has_unit and self.values.keys() <= {key, *named}):
            return value
        return f"{self.key(key)} {value}"

    @cached_property
    def _keys(self) -> dict[str, str]:
        return _distinct({key: self.own.get(key) or self._key_words(key) for key in self.values})

    def _key_words(self, key: str) -> str:
        block, *rest = parts = key.split(".")
        last = next((part for part in reversed(parts) if not part.isdecimal()), key)
        words = (last.rpartition("_")[0] if _units(key) else last).replace("_", " ")
        if block in _NAMED_BLOCKS and len(rest) > 1:
            return f"{self._name(rest[0], block == 'methods')} {words}"
        return words

    def _name(self, name: str, may_be_method: bool) -> str:
        return self.own.get(name) or (_METHODS.get(name, name) if may_be_method else name)

    @cached_property
    def _values(self) -> dict[str, dict[str, str]]:
        return {
            key: _distinct({text: self._value_words(key, text) for text in texts})
            for key, texts in self.values.items()
        }

    def _value_words(self, key: str, text: str) -> str:
        if key in (CASE, "method") or (value := as_number(text)) is None:
            return self._name(text, key in (CASE, "method"))
        return quantity(key, value)
