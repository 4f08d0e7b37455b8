"""The colour, marker and dashes of each method, and the colours of what satellites do.

The colours are Okabe and Ito's and Paul Tol's, which readers with colour blindness can tell apart.
There are more methods than such colours, so no two built-in methods share a colour and a marker.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, cycle
from typing import TypeVar

import matplotlib as mpl
from matplotlib.colors import to_hex

BLUE, VERMILION, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
PINK, SKY, INDIGO, WINE = "#CC79A7", "#56B4E9", "#332288", "#882255"
OLIVE, GREY, CHARCOAL = "#999933", "#8A8F98", "#444444"

PALETTE = (BLUE, VERMILION, GREEN, ORANGE, PINK, SKY, INDIGO, OLIVE, WINE, CHARCOAL)
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
DASHES = ("-", "--", "-.", ":")
ORDERED = "viridis"
"""The colour map for ordered values. Its lightness rises evenly, so it prints well in grey."""

Dashes = str | tuple[int, tuple[float, ...]]
_MORE_DASHES = ((7, 1.5), (3, 1, 1, 1, 1, 1), (2, 2.5), (7, 1.5, 2.5, 1.5))
_Mark = TypeVar("_Mark")

UP, DOWN, ACROSS, COMPUTING = VERMILION, BLUE, INDIGO, GREEN
CONTACT = "#7C9CBF"


@dataclass(frozen=True)
class Look:
    colour: str
    marker: str
    dashes: Dashes


_METHODS = {
    "afdl": Look(INDIGO, "o", "-"),
    "afdl_m1": Look(SKY, "o", "--"),
    "afdl_m2": Look(PINK, "o", "-."),
    "afdl_m3": Look(GREEN, "o", ":"),
    "afdl_regional": Look(INDIGO, "P", "--"),
    "fedadv_id": Look(WINE, "P", "-"),
    "fedavg": Look(ORANGE, "s", "--"),
    "fedprox": Look(VERMILION, "v", ":"),
    "fedadam": Look(WINE, "s", ":"),
    "scaffold": Look(INDIGO, "s", "-."),
    "fedrl_f1": Look(OLIVE, "s", "-."),
    "fedbn": Look(GREEN, "s", "--"),
    "wafedl": Look(BLUE, "s", ":"),
    "feddf": Look(SKY, "^", "-"),
    "fedkd": Look(PINK, "^", "-"),
    "fedgpd": Look(BLUE, "^", "--"),
    "fedasync": Look(VERMILION, "D", ":"),
    "fedbuff": Look(BLUE, "D", "-"),
    "fedsat": Look(OLIVE, "D", "-"),
    "fedisl": Look(ORANGE, "P", "--"),
    "hierfavg": Look(SKY, "P", "-."),
    "gossip": Look(PINK, "P", ":"),
    "sketch": Look(GREEN, "X", "-."),
    "local": Look(GREY, "v", "--"),
    "centralized": Look(CHARCOAL, "v", "-"),
    "reference_only": Look(GREY, "X", ":"),
}
_OWN_MARKERS = ("*", "p", "<", ">", "h")


def method_look(name: str) -> Look:
    """A user's own method gets a look from its name alone, with a marker that no built-in has."""
    if name in _METHODS:
        return _METHODS[name]
    rest, colour = divmod(zlib.crc32(name.encode()), len(PALETTE))
    rest, marker = divmod(rest, len(_OWN_MARKERS))
    return Look(PALETTE[colour], _OWN_MARKERS[marker], DASHES[rest % len(DASHES)])


def ordered_looks(values: Sequence[float]) -> list[Look]:
    """From dark for the lowest value to light for the highest, short of the palest yellow."""
    place = {value: n for n, value in enumerate(sorted(values))}
    shades = (0.85 * place[value] / max(1, len(values) - 1) for value in values)
    return [Look(to_hex(mpl.colormaps[ORDERED](shade)), MARKERS[0], DASHES[0]) for shade in shades]


def told_apart(looks: Sequence[Look]) -> list[Look]:
    """For print in grey: a marker or dashes that an earlier look has give way to unused ones."""
    all_dashes: list[Dashes] = [*DASHES, *((0, pattern) for pattern in _MORE_DASHES)]
    markers = _each_once([look.marker for look in looks], [*MARKERS, *_OWN_MARKERS])
    dashes = _each_once([look.dashes for look in looks], all_dashes)
    return list(map(Look, (look.colour for look in looks), markers, dashes))


def _each_once(wished: Sequence[_Mark], stock: Sequence[_Mark]) -> list[_Mark]:
    """Once the stock has run out, it is gone through again."""
    spare = chain((mark for mark in stock if mark not in wished), cycle(stock))
    return [next(spare) if mark in wished[:n] else mark for n, mark in enumerate(wished)]


def numbered_look(index: int) -> Look:
    """For classes, links and other things with no look of their own. The first 70 all differ."""
    return Look(
        PALETTE[index % len(PALETTE)],
        MARKERS[index % len(MARKERS)],
        DASHES[index // len(PALETTE) % len(DASHES)],
    )
