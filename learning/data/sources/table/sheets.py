"""Join the sheets of a workbook into one table of telemetry."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from learning.data.dataset import Ints
from learning.data.layout import TableReading
from learning.inputs.errors import SettingError
from learning.inputs.names import listed, plain, quoted, spellings
from learning.inputs.tables import optional_column

SHEET = "[sheet]"
"""The column of each row's sheet while a file is read. Users name it as `sheet`."""


def join_sheets(
    sheets: Mapping[str, pd.DataFrame], reading: TableReading, path: Path
) -> tuple[pd.DataFrame, list[str]]:
    """The sheets end to end, and a note on those that were passed over.

    With several sheets, a row's place is given as in a formula: `March!12`.
    """
    if "" in sheets:
        return sheets[""], []
    largest = max(sheets, key=lambda name: sheets[name].size)
    spelling = spellings(sheets[largest].columns)
    tables = {
        name: table.rename(columns=lambda column: spelling.get(plain(column), column))
        for name, table in sheets.items()
        if reading.sheets or not spelling.keys().isdisjoint(map(plain, table.columns))
    }
    # The satellites of different platforms have different channels.
    for name, table in ({} if plain(reading.client) == "sheet" else tables).items():
        differing = sorted(set(table.columns) ^ set(spelling.values()))
        if odd := [one for one in differing if plain(one) not in map(plain, reading.ignore)]:
            raise SettingError(
                "data.sheets",
                f"in {path}, only one of the sheets {quoted(largest)} and {quoted(name)} has "
                f"{listed(odd)}; list the sheets to read, or those columns under data.ignore",
            )
    joined = pd.concat(table.assign(**{SHEET: name}) for name, table in tables.items())
    if len(tables) > 1:
        joined.index = joined[SHEET].to_numpy(object) + "!" + joined.index.astype(str)
    is_named = "sheet" in map(plain, (reading.label, *reading.series))
    if is_named and not optional_column(joined, "sheet"):
        joined["sheet"] = joined[SHEET]
    others = [name for name in sheets if name not in tables]
    note = f"The sheet(s) {listed(others)} of {path.name} have other columns, and are not read."
    return joined, [note] if others else []


def refuse_shared_times(time: pd.Series, sheet: pd.Series, series: Ints, path: Path) -> None:
    """Sheets that cover the same times would be shuffled together if they were one series."""
    spans = time.groupby([series, sheet.to_numpy()]).agg(["min", "max"]).sort_values("min")
    for _, own in spans.groupby(level=0):
        overlaps = own["min"].to_numpy()[1:] < own["max"].to_numpy()[:-1]
        if overlaps.any():
            pair = own.index.get_level_values(1)[overlaps.argmax() :][:2]
            raise SettingError(
                "data.episode",
                f"the sheets {listed(pair)} of {path} cover the same times; write `episode: sheet` "
                "if each is a pass or a day, or `client: sheet` if each is a satellite",
            )
