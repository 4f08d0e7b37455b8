"""Read an angle as people write it: in decimal degrees, or with minutes and seconds."""

import re

_NUMBER = r"\d+(?:[.,]\d*)?|\.\d+"
_DEGREE = r"[°º˚:]|deg(?:rees)?|d"
_MINUTE = r"['\u2032\u2019\u00b4:]|min|m"
_SECOND = r"""["\u2033\u201d]|['\u2032\u2019\u00b4]{2}|sec"""
_SIDE = r"north|south|east|west|[NSEW]"
# After minutes marked m, a lower-case s marks the seconds. Anywhere else it is the south.
_ANGLE = re.compile(
    rf"(?P<before>{_SIDE})? ?(?P<sign>[-+\u2212])? ?(?P<degrees>{_NUMBER}) ?(?:{_DEGREE})?"
    rf"(?:(?<![\d.,])[ -]?(?P<minutes>{_NUMBER}) ?(?:(?P<lettered>(?-i:m))|{_MINUTE})?"
    rf"(?:(?<![\d.,])[ -]?(?P<seconds>{_NUMBER}) ?(?:{_SECOND}|(?(lettered)(?-i:s)))?)?)?"
    rf" ?(?P<after>{_SIDE})?",
    re.ASCII | re.IGNORECASE,
)


def degrees(text: str, hemispheres: str) -> float:
    """The signed angle. `hemispheres` holds the letters that it may carry, such as NS."""
    parts = _ANGLE.fullmatch(" ".join(text.split()))
    if parts is None:
        example = f", 33.5 {hemispheres[1]} or 33°30'00\"{hemispheres[1]}" if hemispheres else ""
        raise ValueError(f"not an angle; write it like 33.5{example}")
    written = [parts[unit] for unit in ("degrees", "minutes", "seconds") if parts[unit]]
    values = [float(number.replace(",", ".")) for number in written]
    if max(values[1:], default=0) >= 60 or not all(number.isdigit() for number in written[:-1]):
        raise ValueError("minutes and seconds must be under 60, with decimals in the last alone")
    letters = {side[0].upper() for side in (parts["before"], parts["after"]) if side}
    if len(letters) > 1 or not letters <= set(hemispheres):
        raise ValueError(f"it takes {' or '.join(hemispheres) or 'no letter'}")
    negative = parts["sign"] not in (None, "+")
    if negative and letters:
        raise ValueError("a minus sign and a hemisphere leave the side in doubt; keep one")
    size = sum(value / 60**place for place, value in enumerate(values))
    return -size if negative or letters & {"S", "W"} else size
