"""Test rows that are chosen and not drawn: the future, some satellites, or the data's own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
from numpy.typing import NDArray

from learning.data.cuts import groups
from learning.data.dataset import Ints
from learning.data.roster import Roster
from learning.data.splitting.split import Part
from learning.inputs.errors import SettingError
from learning.inputs.names import listed
from learning.inputs.tables import Times


@dataclass(frozen=True)
class HeldOut:
    rows: NDArray[np.bool_]
    key: str
    """The setting that chose them."""
    description: str
    """It completes "The test rows are"."""
    whole_units: bool = False
    """An event or episode that begins outside them gives no test rows."""

    def notes(self, y: Ints, part: NDArray[np.int8], classes: Sequence[str]) -> Iterator[str]:
        yield f"The test rows are {self.description}."
        if untested := np.setdiff1d(y[part == Part.TRAIN], y[part == Part.TEST]).tolist():
            yield f"The test rows hold no row of {listed(classes[label] for label in untested)}."

    def parts(self, rows: Ints, unit: Ints, original: Ints | None) -> NDArray[np.int8]:
        """Test or training for each of `rows`. Other copies of a test row are left out."""
        test = self.rows[rows]
        part = np.where(test, Part.TEST, Part.TRAIN).astype(np.int8)
        if self.whole_units:
            part[test & np.isin(unit[rows], unit[rows[~test]])] = Part.UNUSED
        if original is not None:
            tested = original[rows[part == Part.TEST]]
            part[~test & np.isin(original[rows], tested)] = Part.UNUSED
        return part


def future(
    share: float, start: float | datetime | None, time: Times | None, series: Ints
) -> HeldOut:
    """The rows from `start` on, or else the last `share`: of each series, if they have no time."""
    key = "data.split" if start is None else "data.test_from"
    if time is None:
        if start is not None:
            raise SettingError(key, "the rows have no time; name its column as data.time")
        rows = np.zeros(len(series), bool)
        for own in groups(series):
            rows[own[round((1 - share) * len(own)) :]] = True
        return HeldOut(rows, key, f"the last {share:.0%} of the rows", whole_units=True)
    if start is None:
        place = min(round((1 - share) * len(time)), len(time) - 1)
        first = np.partition(time, place)[place]
    elif isinstance(start, datetime) != (time.dtype.kind == "M"):
        raise SettingError(key, f"write it like the rows' times, such as {_spelled(time.max())}")
    elif isinstance(start, datetime):
        first = as_stamp(start)
    else:
        first = start
    return HeldOut(time >= first, key, f"those from {_spelled(first)} on", whole_units=True)


def as_stamp(time: datetime) -> np.datetime64:
    """As the rows' dates are held: in UTC, without a zone."""
    return np.datetime64(time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time)


def held_out_clients(names: Sequence[str], client: Ints | None, roster: Roster) -> HeldOut:
    key = "data.test_clients"
    if client is None:
        raise SettingError(
            key,
            "the data do not say whose each row is; name that column as data.client, or give "
            "data.file a glob with one file a satellite",
        )
    chosen = roster.of_names(names, key)
    description = f"those of {listed(roster.names[place] for place in chosen)}"
    return HeldOut(np.isin(client, chosen), key, description)


def check_held_out(
    y: Ints, part: NDArray[np.int8], classes: Sequence[str], normal: int | None, test: HeldOut
) -> None:
    """Refuse test rows that leave a class nothing to learn from, or that hold no new fault."""
    tested, others = (np.unique(y[rows]) for rows in (part == Part.TEST, part < Part.TEST))
    if unlearnt := np.setdiff1d(tested, others).tolist():
        raise SettingError(
            test.key,
            f"the test rows, {test.description}, hold all rows of "
            f"{listed(classes[label] for label in unlearnt)}, so no model can learn that class; "
            "choose other test rows, or list only the other faults under data.faults",
        )
    if test.whole_units and all(tested == normal) and any(others != normal):
        raise SettingError(
            test.key,
            f"no event or episode of a fault begins among the test rows, {test.description}; "
            "choose an earlier data.test_from, or a larger data.test_fraction",
        )


def _spelled(time: object) -> str:
    return str(time).removesuffix(".000000").removesuffix(".0")
