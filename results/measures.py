"""The figures of one run that its result file keeps."""

import math
from typing import Any

import constellation_sim as cs
from constellation_sim.study.gather import cost_to_target
from learning.scoring.names import MISSION_SCORES
from learning.units import HOUR_S

TARGET = 0.8
"""The server accuracy to which FedSat's set-up is timed."""
FROM_SUMMARY = (
    "stop_reason",
    "rounds",
    "sim_time_s",
    "bytes_total",
    "raw_rows_sent",
    "client_validation_score",
    "client_accuracy",
    "client_balanced_accuracy",
    "client_false_alarm_rate",
    "seen_accuracy",
    "unseen_accuracy",
    "server_accuracy",
    "server_balanced_accuracy",
)


def measures(run: cs.Run) -> dict[str, Any]:
    figures = {name: run.summary[name] for name in FROM_SUMMARY}
    if run.is_live:
        return figures | _mission(run)
    return figures | (_links(run) if run.summary["network"] != "ideal" else {})


def _links(run: cs.Run) -> dict[str, float]:
    transfers, scores, latency_s = run.transfers, run.scores, run.summary["latency_s"]
    relays = run.nodes.query("role == 'relay'")["node"]
    from_relay, to_relay = transfers["sender"].isin(relays), transfers["receiver"].isin(relays)
    stays = (scores["server_accuracy"] >= TARGET)[::-1].cummin()[::-1]
    return {
        "access_bytes": transfers["bytes"][from_relay ^ to_relay].sum(),
        "trunk_bytes": transfers["bytes"][from_relay & to_relay].sum(),
        "waiting_share": latency_s["waiting"] / latency_s["total"],
        "reaches_target_s": cost_to_target(run, "server_accuracy", TARGET)[1] * HOUR_S,
        "keeps_target_s": scores["time_s"][stays].min(),
    }


def _mission(run: cs.Run) -> dict[str, float]:
    figures = {name: run.summary[name] for name in [*MISSION_SCORES, "normal_share_in_alarm"]}
    new = run.events[run.events["fault"].isin(run.spread["fault"])]
    return figures | {
        "fleet_knows_s": math.inf if figures["fleet_knows_s"] is None else figures["fleet_knows_s"],
        "new_fault_recall": run.spread["recall"].mean(),
        "named_again": new[new.duplicated("fault")]["named_s"].notna().mean(),
    }
