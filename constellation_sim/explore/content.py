"""What the page knows about a run: its logs as columns, in which nodes go by number."""

from typing import Any

import pandas as pd

from constellation_sim.explore.layers import LAYERS
from constellation_sim.explore.tracks import tracks
from constellation_sim.plots.run.activity import node_rows
from constellation_sim.reports.critical_path import Chains, Wait
from constellation_sim.results.folder import Run

_COLUMNS = {
    "nodes": "node group role platform plane",
    "contacts": "link a b start_s end_s to_relay",
    "transfers": "message direction link hop sender receiver acquire_s start_s end_s arrival_s"
    " bytes repeated_bytes",
    "messages": "message round kind origin destination bytes fate hops sent_s latency_s waiting_s"
    " queueing_s acquisition_s sending_s propagation_s",
    "compute": "node round kind start_s end_s",
    "outages": "node link cause start_s end_s",
    "rounds": "round phase start_s end_s participants",
    "scores": "time_s server_accuracy client_accuracy",
    "chains": "round cause start_s end_s node peer link message",
    "events": "node fault start_s end_s alarm_s named_s",
    "alarms": "node start_s end_s diagnosis is_false",
    "spread": "fault node onset_s labelled_s known_s recall",
}
_LOGS = ("transfers", "messages", "compute", "outages")
_LIVE = ("events", "alarms", "spread")
_NODE_COLUMNS = ("node", "a", "b", "sender", "receiver", "origin", "destination", "peer")


def content(run: Run) -> dict[str, Any]:
    tables = _tables(run)
    return {
        "end_s": run.summary["sim_time_s"],
        "tracks": tracks(run),
        "layers": [layer._asdict() for layer in LAYERS],
        "tables": {
            name: {
                column: _listed(values)
                for column, values in tables[name].reindex(columns=columns.split()).items()
            }
            for name, columns in _COLUMNS.items()
        },
    }


def _tables(run: Run) -> dict[str, pd.DataFrame]:
    end_s, relays = run.summary["sim_time_s"], run.nodes.loc[run.nodes["role"] == "relay", "node"]
    contacts = run.contacts[run.contacts["start_s"] <= end_s]
    chains = [(n, *wait) for n, chain in Chains(run).of_rounds().items() for wait in chain]
    logs = {
        "contacts": contacts.assign(
            to_relay=contacts["a"].isin(relays) != contacts["b"].isin(relays)
        ),
        "chains": pd.DataFrame(chains, columns=["round", *Wait._fields]),
        **{name: getattr(run, name) for name in (*_LOGS, *(_LIVE if run.is_live else ()))},
    }
    tables = {name: _numbered(run, log) for name, log in logs.items()}
    for name in tables.keys() - {"chains"}:
        if "start_s" in tables[name]:  # what has not ended lasts as long as the run
            tables[name] = tables[name].fillna({"end_s": end_s})
            tables[name] = tables[name].sort_values("start_s", kind="stable")

    # An outage of a whole link gets a lane of its own, after those of the nodes.
    outages = tables["outages"]
    codes, links = pd.factorize(outages["link"].where(outages["node"].isna()))
    tables["outages"] = outages.assign(
        node=outages["node"].where(codes < 0, len(run.nodes) + codes)
    )
    lanes = pd.DataFrame({"node": links, "group": "", "role": "link"})
    nodes = pd.concat([run.nodes, lanes]) if len(lanes) else run.nodes
    others = {"nodes": nodes, "rounds": run.rounds, "scores": run.scores}
    return dict.fromkeys(_LIVE, pd.DataFrame()) | tables | others


def _numbered(run: Run, log: pd.DataFrame) -> pd.DataFrame:
    numbers = {}
    for column in log.columns.intersection(list(_NODE_COLUMNS)):
        named = log[column].dropna()
        numbers[column] = pd.Series(node_rows(run, named), named.index, dtype="Int64")
    return log.assign(**numbers)


def _listed(values: "pd.Series[Any]") -> list[Any]:
    return values.astype(object).where(values.notna(), None).tolist()
