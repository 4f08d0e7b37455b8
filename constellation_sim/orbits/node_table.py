"""A constellation's nodes as the rows of nodes.csv, and back."""

from collections.abc import Sequence
from dataclasses import fields
from datetime import datetime
from typing import Any

import pandas as pd

from constellation_sim.orbits.arrays import Ints
from constellation_sim.orbits.clock import as_utc
from constellation_sim.orbits.elements import Elements
from constellation_sim.orbits.members import Member, Place
from constellation_sim.orbits.nodes import NodeRecord
from constellation_sim.orbits.settings import Station

ORBIT_COLUMNS = [field.name for field in fields(Elements) if field.name != "epoch"]
STATION_COLUMNS = ["latitude_deg", "longitude_deg", "altitude_m", "min_elevation_deg"]


def write_rows(nodes: Sequence[NodeRecord], places: Sequence[Place], planes: Ints) -> pd.DataFrame:
    table = pd.DataFrame(
        {
            "node": [node.name for node in nodes],
            "group": [node.group for node in nodes],
            "role": [node.role for node in nodes],
            "platform": [node.platform for node in nodes],
            "plane": pd.Series(planes, dtype="Int64").where(planes >= 0),
            "catalogue_number": pd.array([node.catalogue_number for node in nodes], dtype="Int64"),
            "epoch": [p.epoch.isoformat() if isinstance(p, Elements) else None for p in places],
        }
    )
    for column in ORBIT_COLUMNS + STATION_COLUMNS:
        table[column] = pd.Series([getattr(place, column, None) for place in places], dtype=float)
    return table


def read_rows(table: pd.DataFrame) -> tuple[list[NodeRecord], list[Member]]:
    nodes, members = [], []
    rows: Any = table.astype(object).where(table.notna(), None).to_dict("records")
    for index, row in enumerate(rows):
        name, place, number = str(row["node"]), _place(row), _whole(row["catalogue_number"])
        on_ground = isinstance(place, Station)
        nodes.append(
            NodeRecord(
                index, name, str(row["group"]), row["role"], row["platform"], on_ground, number
            )
        )
        members.append(Member(name, place, _whole(row["plane"]), number))
    return nodes, members


def _place(row: dict[str, Any]) -> Place:
    if row["epoch"] is not None:
        epoch = as_utc(datetime.fromisoformat(str(row["epoch"])))
        return Elements(epoch, *(float(row[column]) for column in ORBIT_COLUMNS))
    if row["latitude_deg"] is not None:
        stated = {key: row[key] for key in STATION_COLUMNS if key in row}
        return Station(name=str(row["node"]), **stated)
    return None


def _whole(number: float | None) -> int | None:
    return None if number is None else int(number)
