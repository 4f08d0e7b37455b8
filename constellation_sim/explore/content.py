"""What the page knows about a run: its logs as columns, in which nodes go by number."""

from typing import Any

import pandas as pd

from constellation_sim.explore.layers import LAYERS
from constellation_sim.explore.tracks import tracks
from constellation_sim.plots.run.activity import is_relay, node_rows
from constellation_sim.reports.critical_path import Chains, Wait, crossings
from constellation_sim.results.folder import Run

NODE_COLUMNS = ["node", "a", "b", "sender", "receiver", "origin", "destination", "peer"]
_COLUMNS = {
    "nodes": "name group role platform plane",  # first, since the others refer to it
    "contacts": "link a b start_s end_s",
    "transfers": "message round kind link hop sender receiver acquire_s start_s end_s arrival_s"
    " bytes repeated_bytes crosses",
    "messages": "message round kind origin destination bytes fate sent_s latency_s waiting_s"
    " queueing_s acquisition_s sending_s propagation_s",
    "compute": "node round kind start_s end_s",
    "outages": "node link cause start_s end_s",
    "rounds": "round phase start_s end_s participants",
    "scores": "time_s server_accuracy client_accuracy",
    "chains": "round cause start_s end_s node peer message",
    "events": "node fault start_s end_s alarm_s named_s",
    "alarms": "node start_s end_s diagnosis is_false",
    "spread": "fault node onset_s labelled_s known_s recall",
}
_LIVE = ("events", "alarms", "spread")


def content(run: Run) -> dict[str, Any]:
    tables = _tables(run)
    layers = [(layer, layer.marks(tables[layer.table])) for layer in LAYERS]
    return {
        "end_s": run.summary["sim_time_s"],
        "tracks": tracks(run),
        "layers": [layer._asdict() | {"has": has.tolist()} for layer, has in layers if has.any()],
        "tables": {
            name: {
                column: values.astype(object).where(values.notna(), None).tolist()
                for column, values in tables[name].reindex(columns=columns.split()).items()
            }
            for name, columns in _COLUMNS.items()
        },
    }


def _tables(run: Run) -> dict[str, pd.DataFrame]:
    end_s = run.summary["sim_time_s"]
    chains = [(n, *wait) for n, chain in Chains(run).of_rounds().items() for wait in chain]
    locks_on = run.transfers["acquire_s"] < run.transfers["start_s"]
    logs = {
        "contacts": run.contacts[run.contacts["start_s"] <= end_s],
        "transfers": run.transfers.assign(crosses=crossings(run), locks_on=locks_on),
        "chains": pd.DataFrame(chains, columns=["round", *Wait._fields]),
        **{name: pd.DataFrame(columns=_COLUMNS[name].split()) for name in _LIVE},
    }
    read = ("messages", "compute", "outages", *(_LIVE if run.is_live else ()))
    logs |= {name: getattr(run, name) for name in read}
    tables = {name: _numbered(run, log) for name, log in logs.items()}
    for name, table in tables.items():
        if "start_s" in table:  # what has not ended lasts as long as the run
            tables[name] = table.fillna({"end_s": end_s}).sort_values("start_s", kind="stable")
    contacts, relay = tables["contacts"], is_relay(run)
    contacts["to_relay"] = relay[contacts["a"].to_numpy(int)] != relay[contacts["b"].to_numpy(int)]

    # An outage of a whole link gets a lane of its own, after those of the nodes.
    outages = tables["outages"]
    codes, links = pd.factorize(outages["link"].where(outages["node"].isna()))
    outages["node"] = outages["node"].where(codes < 0, len(run.nodes) + codes)
    nodes = pd.concat([run.nodes, pd.DataFrame({"node": links, "role": "link"})])
    nodes = nodes.rename(columns={"node": "name"})
    return tables | {"nodes": nodes, "rounds": run.rounds, "scores": run.scores}


def _numbered(run: Run, log: pd.DataFrame) -> pd.DataFrame:
    numbers = {}
    for column in log.columns.intersection(NODE_COLUMNS):
        named = log[column].dropna()
        numbers[column] = pd.Series(node_rows(run, named), named.index, dtype="Int64")
    return log.assign(**numbers)
