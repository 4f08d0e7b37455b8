"""The tables of a run folder, from what a simulation left behind."""

from operator import attrgetter

import numpy as np
import pandas as pd

from constellation_sim.fleet.assembly import Setup
from constellation_sim.fleet.journal import Failure
from constellation_sim.fleet.simulation import RunOutcome
from constellation_sim.run_format import COLUMNS
from learning.data.dataset import Dataset
from learning.scoring.scores import ClientScores


def run_tables(setup: Setup, outcome: RunOutcome) -> dict[str, pd.DataFrame]:
    journal, transfers = outcome.journal, outcome.network_tables["transfers"]
    types = {"raw_rows": "int64", "staleness": "Int64", "late": "bool"}
    payload = pd.DataFrame(
        map(attrgetter(*types), journal.payload.values()), list(journal.payload), list(types)
    )
    return outcome.network_tables | {
        "messages": outcome.network_tables["messages"].join(payload.astype(types)),
        "rounds": _rounds(outcome, transfers),
        "clients": _clients(outcome, transfers),
        "scores": pd.DataFrame(journal.scores, dtype=float).astype(
            {"round": "int64", "bytes_total": "int64"}
        ),
        "confusion": _confusion(outcome, setup.dataset),
        "notes": pd.DataFrame(journal.notes, columns=COLUMNS["notes"]),
        "failures": pd.DataFrame(journal.failures, columns=Failure._fields),
        "nodes": setup.constellation.table(),
        "classes": classes_table(setup.dataset),
    }


def _bytes(transfers: pd.DataFrame, direction: str, by: str, keys: pd.Series) -> np.ndarray:
    chosen = transfers[transfers["direction"] == direction]
    totals = chosen.groupby(by, observed=True)["bytes"].sum().to_dict()
    return np.array([totals.get(key, 0) for key in keys], np.int64)


def _rounds(outcome: RunOutcome, transfers: pd.DataFrame) -> pd.DataFrame:
    table = pd.DataFrame(
        [
            (each.round, each.phase, float(each.start_s), float(each.end_s), len(each.participants))
            for each in outcome.journal.rounds
        ],
        columns=["round", "phase", "start_s", "end_s", "participants"],
    )
    return table.assign(
        bytes_up=_bytes(transfers, "up", "round", table["round"]),
        bytes_down=_bytes(transfers, "down", "round", table["round"]),
        bytes_across=_bytes(transfers, "across", "round", table["round"]),
    )


def _clients(outcome: RunOutcome, transfers: pd.DataFrame) -> pd.DataFrame:
    table = pd.DataFrame(
        [(*satellite.peer, satellite.turns) for satellite in outcome.satellites],
        columns=["node", "platform", "turns"],
    )
    return table.assign(
        bytes_up=_bytes(transfers, "up", "origin", table["node"]),
        bytes_down=_bytes(transfers, "down", "destination", table["node"]),
        bytes_across=_bytes(transfers, "across", "origin", table["node"]),
    ).join(pd.DataFrame(outcome.scores.clients, columns=ClientScores._fields, dtype=float))


def _confusion(outcome: RunOutcome, dataset: Dataset) -> pd.DataFrame:
    rows = [
        (model, dataset.classes[true], dataset.classes[predicted], round(count))
        for model, counts in sorted(outcome.scores.confusion.items(), reverse=True)
        for (true, predicted), count in np.ndenumerate(counts)
    ]
    return pd.DataFrame(rows, columns=COLUMNS["confusion"])


def classes_table(dataset: Dataset) -> pd.DataFrame:
    rows = [
        (client.name, dataset.classes[label], count)
        for client in dataset.clients
        for label, count in enumerate(np.bincount(client.train.y).tolist())
        if count
    ]
    return pd.DataFrame(rows, columns=COLUMNS["classes"])
