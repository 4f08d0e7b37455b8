"""A run's headline figures, and what its reader must be warned of."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import median
from typing import Any

import pandas as pd

from constellation_sim.fleet.assembly import Setup
from constellation_sim.fleet.simulation import RunOutcome
from constellation_sim.network.roles import network_warnings
from constellation_sim.run_format import LATENCY_CAUSES
from learning.inputs.names import listed
from learning.scoring.scores import majority_accuracy
from learning.weights import Weights


def run_summary(
    setup: Setup, outcome: RunOutcome, tables: Mapping[str, pd.DataFrame]
) -> dict[str, Any]:
    messages, scores = tables["messages"], outcome.scores.summary
    delivered = messages[messages["fate"] == "delivered"]
    # Rows have left their satellite once a byte of them has, whether or not they arrived.
    departed = messages[messages["message"].isin(tables["transfers"]["message"])]
    turns = [satellite.turns for satellite in outcome.satellites]
    names = [satellite.peer.name for satellite in outcome.satellites]
    lost = _lost(tables["outages"])
    latency_s = {cause: delivered[f"{cause}_s"].mean() for cause in LATENCY_CAUSES}
    links = tables["links"].groupby("link", observed=True, sort=False)
    return {
        "method": setup.method.name,
        "seed": setup.seed,
        "stop_reason": outcome.ending.reason,
        "stop_detail": outcome.ending.detail,
        "rounds": len(outcome.journal.rounds),
        "sim_time_s": float(outcome.end_s),
        "bytes_total": int(tables["transfers"]["bytes"].sum()),
        "bytes_end_to_end": int(delivered["bytes"].sum()),
        "raw_rows_sent": int(departed["raw_rows"].sum()),
        **scores,
        **outcome.mission.figures,
        "server_macro_recall": scores["server_balanced_accuracy"],
        "majority_accuracy": majority_accuracy(setup.dataset),
        "turns": {"min": min(turns), "median": median(turns), "max": max(turns)},
        "unreachable": [n for n in names if n in outcome.journal.unreachable and n not in lost],
        "without_final_model": [n for n in names if n in outcome.journal.left_out],
        "lost": [name for name in names if name in lost],
        "latency_s": latency_s | {"total": delivered["latency_s"].mean()}
        if len(delivered)
        else None,
        "link_use": links["use"].max().to_dict(),
        "trained_apart": trained_apart(setup, outcome.server),
        "network": setup.network.network,
        "start": setup.constellation.start.isoformat(),
        "synthetic": setup.dataset.synthetic,
        "data_notes": list(setup.dataset.notes),
        "warnings": [
            *setup.constellation.notes,
            *network_warnings(
                setup.network, setup.constellation.nodes, regional=bool(setup.method.each_relay)
            ),
            *_warnings(outcome),
            *outcome.mission.warnings,
            *_omissions(setup, outcome, [name for name in names if name not in lost]),
        ],
    }


def trained_apart(setup: Setup, server: Mapping[str, Weights]) -> list[str]:
    """The platforms, if there are several and each ends with a model of its own."""
    platforms = list(setup.dataset.platforms)
    return platforms if len(platforms) > 1 and len(set(server.values())) != 1 else []


def _lost(outages: pd.DataFrame) -> set[str]:
    return set(outages.loc[outages["end_s"].isna() & outages["link"].isna(), "node"])


def _omissions(setup: Setup, outcome: RunOutcome, living: Sequence[str]) -> Iterator[str]:
    if given_up := [name for name in living if name in outcome.journal.given_up]:
        yield (
            f"Messages of {listed(given_up)} were given up, since no route carries them within "
            f"lookahead_h ({setup.network.lookahead_h:g} h); see failures.csv."
        )
    if left_out := [name for name in living if name in outcome.journal.left_out]:
        yield (
            f"The final model did not reach {listed(left_out)}, for an outage or for want of a "
            "route. The scores count what each has on board."
        )


def _warnings(outcome: RunOutcome) -> Iterator[str]:
    failures = outcome.journal.failures
    if diverged := [failure for failure in failures if failure.diverged]:
        places = listed([f"{failure.node} in round {failure.round}" for failure in diverged])
        yield (
            f"Training turned NaN or infinite on {places}. Those results were left out; "
            "see failures.csv, and lower the learning rate."
        )
    if late := outcome.journal.late_letters:
        yield f"Programs went on without {late:,} of the letters that they had waited for."
    rounds = outcome.journal.rounds
    completed = rounds if outcome.ending.reason == "finished" else rounds[:-1]
    if empty := sum(each.asked and not each.participants for each in completed):
        yield f"No reply came in time in {empty} of {len(rounds)} rounds; see rounds.csv."
