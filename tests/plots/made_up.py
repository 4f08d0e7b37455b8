"""A small made-up run folder whose numbers follow from simple arithmetic.

Round r begins at (r - 1) x ROUND_S. Its k-th client has a contact from 10 + k x STAGGER_S later,
acquires for 3 s, downloads DOWN_BYTES in 4 s, trains for 10 s and uploads UP_BYTES in 2 s.
"""

from datetime import datetime

import numpy as np
import pandas as pd

from constellation_sim.orbits.constellation import build_constellation
from constellation_sim.orbits.settings import Group
from constellation_sim.results.destination import claim
from constellation_sim.results.folder import write_run
from constellation_sim.run_format import COLUMNS

START = "2027-01-01T00:00:00Z"
ROUND_S, STAGGER_S, CONTACT_S = 3600.0, 600.0, 300.0
DOWN_BYTES, UP_BYTES = 1_000_000, 500_000
CLASSES = ("normal", "gyro_bias", "wheel_friction")


def made_up_run(
    folder, *, names=6, rounds=4, per_round=3, classes=CLASSES, timed=True, summary=(), **tables
):
    """Write the folder and return it. `tables` maps a log's name to a function that changes it."""
    names = np.array([f"sat-{i}" for i in range(names)] if isinstance(names, int) else names)
    logs = _traffic(names, rounds, per_round) | _learning(names, rounds, per_round, list(classes))
    if not timed:
        logs["contacts"] = logs["contacts"][:0]
        for log in logs.values():
            log[[column for column in log if column.endswith("_s")]] = 0.0
    # Columns that no figure shows stay empty.
    logs = {n: log.reindex(columns=log.columns.union(COLUMNS[n])) for n, log in logs.items()}
    logs |= {name: change(logs[name]) for name, change in tables.items()}
    total = int(logs["transfers"]["bytes"].sum())
    facts = {
        "name": "made-up",
        "method": "afdl",
        "seed": 0,
        "start": START,
        "network": "orbits" if timed else "ideal",
        "stop_reason": "finished",
        "rounds": rounds,
        "sim_time_s": rounds * ROUND_S * timed,
        "bytes_total": total,
        "bytes_end_to_end": total,
        "raw_rows_sent": 0,
        "synthetic": True,
        "data_source": "adcs",
        "server_accuracy": 0.875 if rounds else None,
        "majority_accuracy": 0.5,
    }
    with claim(folder, "made-up", overwrite=False) as claimed:
        write_run(claimed.staging, logs, facts | dict(summary), "seed: 0\n")
    return folder


def _traffic(names, rounds, per_round):
    turn = np.arange(rounds * per_round)
    number, client = turn // per_round + 1, names[turn % len(names)]
    seen_s = (number - 1) * ROUND_S + 10 + turn % per_round * STAGGER_S * min(1, 5 / per_round)

    def transfers(direction, sender, receiver, offsets_s, size):
        times = dict(
            zip(("acquire_s", "start_s", "end_s"), np.add.outer(offsets_s, seen_s), strict=True)
        )
        ends = {"origin": sender, "sender": sender, "destination": receiver, "receiver": receiver}
        return pd.DataFrame(
            {
                "round": number,
                "link": "access",
                "direction": direction,
                **ends,
                **times,
                "bytes": size,
            }
        )

    moved = pd.concat(
        [
            transfers("down", "relay-0", client, (0, 3, 7), DOWN_BYTES),
            transfers("up", client, "relay-0", (17, 17, 19), UP_BYTES),
        ]
    ).sort_values("start_s")
    causes = {
        "waiting_s": np.where(moved["direction"] == "down", 100.0, 0),
        "queueing_s": 0.0,
        "acquisition_s": moved["start_s"] - moved["acquire_s"],
        "sending_s": moved["end_s"] - moved["start_s"],
        "propagation_s": 0.02,
    }
    messages = moved[["round", "direction", "bytes"]].assign(fate="delivered", **causes)
    contacts = {"a": "relay-0", "b": client, "start_s": seen_s, "end_s": seen_s + CONTACT_S}
    compute = {"node": client, "round": number, "start_s": seen_s + 7, "end_s": seen_s + 17}
    return {
        "transfers": moved,
        "messages": messages.assign(message=range(len(moved)), latency_s=sum(causes.values())),
        "contacts": pd.DataFrame(contacts).assign(link="access"),
        "compute": pd.DataFrame(compute).assign(kind="train"),
        "outages": pd.DataFrame(columns=["node", "link", "cause", "start_s", "end_s"]),
        "failures": pd.DataFrame(columns=["time_s", "round", "node", "cause"]),
        "links": pd.DataFrame(
            [("access", "relay", "sat", 0.01, DOWN_BYTES * len(turn), 2.0)],
            columns=["link", "sender_group", "receiver_group", "use", "bytes", "throughput_mbps"],
        ),
        "nodes": _nodes(names),
    }


def _nodes(names):
    shell = {"planes": 1, "per_plane": len(names), "altitude_km": 780, "inclination_deg": 86}
    groups = {
        "sat": Group(role="client", platform="small", walker=shell),
        "relay": Group(role="relay", orbits=[{"altitude_km": 8000, "inclination_deg": 0}]),
    }
    table = build_constellation(groups, datetime.fromisoformat(START)).table()
    return table.assign(node=[*names, "relay-0"])


def _learning(names, rounds, per_round, classes):
    number = np.arange(1, rounds + 1)
    accuracy = 1 - 0.5 * 0.5 ** (2 * number / max(rounds, 1))
    random = np.random.default_rng(0)
    centres = random.normal(size=(len(classes), 5))
    return {
        "rounds": pd.DataFrame(
            {
                "round": number,
                "phase": np.where(number <= rounds / 2, "1", "2"),
                "start_s": (number - 1) * ROUND_S,
                "end_s": number * ROUND_S,
                "bytes_up": 1000,
                "bytes_down": 1000,
            }
        ),
        "scores": pd.DataFrame(
            {
                "time_s": number * ROUND_S,
                "round": number,
                "bytes_total": number * per_round * (DOWN_BYTES + UP_BYTES),
                "server_accuracy": accuracy,
                "client_accuracy": accuracy - 0.1,
                "seen_accuracy": accuracy + 0.05,
                "unseen_accuracy": accuracy - 0.5,
            }
        ),
        "clients": pd.DataFrame({"node": names, "platform": "small", "turns": 2}).assign(
            bytes_up=UP_BYTES,
            bytes_down=DOWN_BYTES,
            accuracy=0.8,
            seen_accuracy=0.9,
            unseen_accuracy=None,
        ),
        # Three quarters of each class are right, and the rest are taken for the next class.
        "confusion": pd.DataFrame(
            [
                ("server", name, classes[(i + wrong) % len(classes)], 10 if wrong else 30)
                for i, name in enumerate(classes if rounds else [])
                for wrong in (0, 1)
            ],
            columns=["model", "true", "predicted", "rows"],
        ),
        "classes": pd.DataFrame(
            [
                (node, name, 40 if j else 400)
                for i, node in enumerate(names)
                for j, name in enumerate(classes)
                if j == 0 or (i + j) % 3 == 0
            ],
            columns=["node", "class", "rows"],
        ),
        "samples": pd.DataFrame(
            [
                ("small", name, sample, f"channel_{channel}", value + 0.3 * random.normal())
                for name, centre in zip(classes, centres, strict=True)
                for sample in range(10)
                for channel, value in enumerate(centre)
            ],
            columns=["platform", "class", "sample", "channel", "value"],
        ),
    }
