"""What the report of one run says: the answer first, then what it rests on."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from constellation_sim.reports.mission import mission_headlines, operators_answers, spread_by_fault
from constellation_sim.reports.page import Link, Page, Picture, Section, Table, render
from constellation_sim.reports.units import (
    counted,
    duration,
    first_names,
    megabytes,
    percent,
    rounded,
)
from constellation_sim.reports.waits import waits
from constellation_sim.results.folder import Run
from constellation_sim.run_format import ENDINGS, LATENCY_CAUSES, NO_LABELS
from learning.scoring.names import SCORES

_SCORES = {"server_accuracy": "", "majority_accuracy": "Always answering the commonest class"}
_SCORES |= {name: score.description for name, score in SCORES.items()}
"""The baseline stands right below the accuracy that it is for."""
_SCORES |= {
    "ceiling_accuracy": "Boosted trees on all training rows: accuracy",
    "ceiling_balanced_accuracy": "Boosted trees: balanced accuracy",
    "ceiling_false_alarm_rate": "Boosted trees: false alarms among normal rows",
    "flagged_share": "Guard: held-out rows flagged as unknown",
}
CAPTIONS = {
    "timeline": "In each lane, uploads and traffic across (between two clients or two relays) are"
    " at the top, training in the middle and downloads at the bottom. Short marks are widened so"
    " that they show. Scores along the way come from a sample of the test rows.",
    "spread": "Of the satellites of the platforms that a fault has struck. One knows it from when"
    " it names 80% of the fault's held-out rows for good.",
    "confusion": "The server's final model on the test rows. Each row adds up to 100%.",
}
EXPLORER = Link(
    "To zoom in, follow a message or play the map, run “constellation-sim explore” on this run's"
    " folder, and then open",
    "explore.html",
)
_MOST_ROWS = 200
_MOST_NAMES = 10

_Columns = Mapping[str, tuple[str, Callable[[Any], str]]]
"""For each column of a log, its heading and how to write a value."""


def run_report(run: Run, images: Mapping[str, bytes]) -> str:
    summary = run.summary

    def picture(name: str) -> list[Picture]:
        return [Picture(images[name], CAPTIONS[name])] if name in images else []

    network = "ideal network" if summary.get("network") == "ideal" else f"from {summary['start']}"
    page = Page(
        title=f"{summary['method']} on {summary['name']}",
        subtitle=f"{counted(len(run.clients), 'client')} · {network} · seed {summary['seed']}",
        caveats=run.caveats,
        answer=" ".join(operators_answers(run).values()) or _answer(summary),
        headlines=mission_headlines(run) if run.is_live else _headlines(summary),
        facts=[
            data_fact([run]),
            raw_rows_fact(summary.get("raw_rows_sent") or 0),
            *apart_facts(summary.get("trained_apart") or []),
        ],
        warnings=_warnings(run),
        sections=[
            Section("About the data", summary.get("data_notes") or []),
            Section("The mission", [*picture("spread"), *_mission(run)]),
            Section("Timeline", [*picture("timeline"), EXPLORER]),
            Section("What the run waited for", waits(run)),
            Section("Scores", [*_scores(summary), *picture("confusion")]),
            Section("Network", _network(run)),
            Section("Clients", _clients(run)),
            Section("Repeating this run", _provenance(summary)),
        ],
    )
    return render(page)


def data_fact(runs: Sequence[Run]) -> str:
    sources = ", ".join(dict.fromkeys(str(run.summary.get("data_source")) for run in runs))
    if any(run.summary.get("synthetic") for run in runs):
        return (
            f"The data are synthetic (source: {sources}). The scores compare methods, and do not"
            " predict accuracy in flight."
        )
    return f"The data were supplied to the simulator (source: {sources}), which generated none."


def raw_rows_fact(rows: int) -> str:
    if rows:
        return f"Raw rows travelled: {rows:,} were sent between nodes."
    return "No message held a copy of a raw row. What others could infer from them is not checked."


def apart_facts(platforms: Sequence[str]) -> list[str]:
    if not platforms:
        return []
    return [
        f"The platforms train apart, each with a model of its own: "
        f"{first_names(platforms, _MOST_NAMES)}. For satellites that differ only in their"
        " computers, use one platform and groups.G.compute_gflops."
    ]


def across_words(run: Run) -> list[str]:
    """The bytes by direction, where some went between two clients or two relays."""
    moved = run.transfers.groupby("direction")["bytes"].sum()
    if not moved.get("across"):
        return []
    words = {"down": "from relays to clients", "up": "from clients to relays"}
    origins = run.transfers.loc[run.transfers["direction"] == "across", "origin"]
    roles = sorted(set(run.nodes.loc[run.nodes["node"].isin(origins), "role"]))
    words["across"] = f"across, {' and '.join(f'between {role}s' for role in roles)}"
    return [f"{megabytes(moved[way])} {words[way]}" for way in words if moved.get(way)]


def _judged(summary: Mapping[str, Any]) -> str | None:
    """Whose score is the answer. Some methods have no server model."""
    scored = (who for who in ("server", "client") if summary.get(f"{who}_accuracy") is not None)
    return next(scored, None)


def _answer(summary: Mapping[str, Any]) -> str:
    cost = f"moving {megabytes(summary['bytes_total'])}"
    if summary["sim_time_s"]:
        cost += f" in {duration(summary['sim_time_s'])} of simulated time"
    who = _judged(summary)
    if (flagged := summary.get("flagged_share")) is not None:
        return f"{NO_LABELS} The guard flags {percent(flagged)} of the held-out rows as unknown."
    if who is None:
        return f"No model was scored. The run ended after {cost}."
    subject = "The server's model" if who == "server" else "The clients' models"
    answer = f"{subject} reached {percent(summary[f'{who}_accuracy'])} accuracy, after {cost}."
    if (majority := summary.get("majority_accuracy")) is not None:
        answer += f" Always answering the commonest class scores {percent(majority)}."
    return answer


def _headlines(summary: Mapping[str, Any]) -> list[tuple[str, str]]:
    who = _judged(summary)
    scores = {f"{who}_accuracy": f"{who} accuracy", f"{who}_balanced_accuracy": "balanced accuracy"}
    scores["flagged_share"] = "of held-out rows flagged"
    return [
        *(
            (percent(summary[k]), label)
            for k, label in scores.items()
            if summary.get(k) is not None
        ),
        (megabytes(summary["bytes_total"]), "moved, on all hops"),
        (duration(summary["sim_time_s"]), "simulated time"),
        *([(f"{summary['rounds']:,}", "rounds")] if summary.get("rounds") else []),
    ]


def _warnings(run: Run) -> list[str]:
    summary = run.summary
    warnings = []
    if (reason := summary["stop_reason"]) != "finished":
        ending = f"The run {ENDINGS.get(reason, reason)} before the method finished."
        warnings.append(f"{ending} {summary.get('stop_detail') or ''}".strip())
    for key, label in (("unreachable", "Out of reach at times"), ("lost", "Lost during the run")):
        if names := summary.get(key):
            warnings.append(f"{label}: {first_names(names, _MOST_NAMES)}.")
    return warnings + list(summary.get("warnings") or [])


def _mission(run: Run) -> Iterator[Table]:
    if not run.is_live:
        return
    columns: _Columns = {
        "fault": ("New fault", str),
        "onset_s": ("First onset", duration),
        "labelled_s": ("First label", duration),
        "satellites": ("Satellites", rounded),
        "knowing": ("That know it", rounded),
        "recall": ("Mean recall", percent),
    }
    if len(run.spread):
        yield _table(spread_by_fault(run), columns, text_columns=1)
    columns = {
        "node": ("Satellite", str),
        "fault": ("Fault", str),
        "start_s": ("Onset", duration),
        "alarm_s": ("Alarm after", duration),
        "named_s": ("Named after", duration),
    }
    if len(events := run.events):
        delays = {name: events[name] - events["start_s"] for name in ("alarm_s", "named_s")}
        yield _table(events.assign(**delays), columns, 2, f"Events: {len(events):,}")


def _scores(summary: Mapping[str, Any]) -> list[Table]:
    rows = [
        (label, percent(summary[k])) for k, label in _SCORES.items() if summary.get(k) is not None
    ]
    return [Table(("At the end of the run", "Score"), rows)] if rows else []


def _network(run: Run) -> list[str | Table]:
    summary = run.summary
    parts: list[str | Table] = [
        f"Messages of {megabytes(summary['bytes_end_to_end'])} from end to end took"
        f" {megabytes(summary['bytes_total'])} on the links, counting every hop and repeat."
    ]
    if by_direction := across_words(run):
        parts.append(f"By direction: {'; '.join(by_direction)}.")
    latency_s = summary.get("latency_s") or {}
    if total_s := latency_s.get("total"):
        rows = [
            (label, duration(latency_s[cause]), percent(latency_s[cause] / total_s))
            for cause, label in (LATENCY_CAUSES | {"total": "In all"}).items()
        ]
        parts.append(Table(("Latency of a message", "Mean", "Share"), rows))
    if summary.get("network") != "ideal" and len(run.links):
        columns: _Columns = {
            "link": ("Link", str),
            "sender_group": ("From", str),
            "receiver_group": ("To", str),
            "bytes": ("Carried", megabytes),
            "use": ("Contact time used", percent),
            "throughput_mbps": ("Throughput (Mbit/s)", rounded),
        }
        parts.append(_table(run.links, columns, text_columns=3))
    return parts


def _clients(run: Run) -> list[str | Table]:
    if run.clients.empty:
        return []
    turns = run.clients["turns"]
    parts: list[str | Table] = [
        f"Turns per client: at least {turns.min():,}, at most {turns.max():,}, and"
        f" {turns.median():g} at the median. Clients without a turn: {(turns == 0).sum():,}."
    ]
    columns: _Columns = {
        "node": ("Client", str),
        "platform": ("Platform", str),
        "turns": ("Turns", rounded),
        "bytes_up": ("Up", megabytes),
        "bytes_down": ("Down", megabytes),
        **({"bytes_across": ("Across", megabytes)} if run.clients["bytes_across"].any() else {}),
        "accuracy": ("Accuracy", percent),
        "seen_accuracy": ("Seen", percent),
        "unseen_accuracy": ("Unseen", percent),
        "false_alarm_rate": ("False alarms", percent),
    }
    columns = {name: how for name, how in columns.items() if name in run.clients}
    parts.append(_table(run.clients, columns, text_columns=2, folded_as="Each client"))
    if len(run.failures):
        columns = {
            "node": ("Node", str),
            "cause": ("Cause", str),
            "round": ("Round", rounded),
            "time_s": ("Time", duration),
        }
        label = f"Failed steps and letters: {len(run.failures):,}"
        parts.append(_table(run.failures, columns, text_columns=2, folded_as=label))
    return parts


def _table(
    log: pd.DataFrame,
    columns: _Columns,
    text_columns: int,
    folded_as: str | None = None,
) -> Table:
    """The first rows of a log."""
    writers = [write for _, write in columns.values()]
    rows = [
        ["" if pd.isna(value) else write(value) for value, write in zip(row, writers, strict=True)]
        for row in log[list(columns)].head(_MOST_ROWS).itertuples(index=False)
    ]
    if folded_as and len(log) > _MOST_ROWS:
        folded_as += f" (the first {_MOST_ROWS})"
    return Table([heading for heading, _ in columns.values()], rows, text_columns, folded_as)


def _provenance(summary: Mapping[str, Any]) -> list[str | Table]:
    versions = ", ".join(f"{name} {v}" for name, v in (summary.get("versions") or {}).items())
    parts: list[str | Table] = [
        "In this folder, “constellation-sim run scenario.yaml” repeats the run, and"
        " “constellation-sim plot .” draws its figures.",
        f"Trained on {summary.get('device')}, with {versions}.",
    ]
    if inputs := list((summary.get("inputs") or {}).items()):
        parts.append(Table(("File", "SHA-256"), inputs, 2, f"Input files: {len(inputs):,}"))
    return parts
