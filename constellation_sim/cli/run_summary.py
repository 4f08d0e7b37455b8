"""What `run` says while it works, and when it has ended."""

from collections.abc import Iterator, Mapping
from typing import Any

from constellation_sim.cli.terminal import named, say, say_table, say_where
from constellation_sim.fleet.progress import Progress
from constellation_sim.reports.mission import operators_answers
from constellation_sim.reports.run import across_words, apart_facts
from constellation_sim.reports.units import counted, duration, megabytes, percent
from constellation_sim.results.folder import Run
from constellation_sim.run_format import ENDINGS, NO_LABELS

_SCORES = {
    "Server": {
        "server_accuracy": "accuracy",
        "server_balanced_accuracy": "balanced",
        "server_false_alarm_rate": "false alarms",
    },
    "Clients": {
        "client_accuracy": "accuracy",
        "seen_accuracy": "on seen classes",
        "unseen_accuracy": "on unseen faults",
        "client_false_alarm_rate": "false alarms",
    },
    "Boosted trees": {
        "ceiling_accuracy": "accuracy",
        "ceiling_balanced_accuracy": "balanced",
        "ceiling_false_alarm_rate": "false alarms",
    },
    "Guard": {"flagged_share": "of the held-out rows flagged as unknown"},
    "Baseline": {"majority_accuracy": "accuracy by always answering the commonest class"},
}


def progress_words(now: Progress) -> str:
    accuracy = "" if now.accuracy is None else f", accuracy {percent(now.accuracy)}"
    of = f"/{now.rounds}" if now.rounds else ""
    return (
        f"{duration(now.time_s)} simulated, round {now.round}{of}{accuracy}, "
        f"{megabytes(now.bytes_total)}"
    )


def say_summary(run: Run) -> None:
    summary = run.summary
    for caveat in run.caveats:
        say(caveat)
    if summary.get("labelled") is False:
        say(NO_LABELS)
    ending = ENDINGS[summary["stop_reason"]]
    rounds = f"{counted(summary['rounds'], 'round')} and " if summary["rounds"] else ""
    say(
        f"{summary['method']} on {summary['name']} {ending} after {rounds}"
        f"{duration(summary['sim_time_s'])} of simulated time."
    )
    if summary["stop_reason"] != "finished" and summary.get("stop_detail"):
        say(summary["stop_detail"])
    rows = [*operators_answers(run).items(), *_score_rows(summary), *_cost_rows(run)]
    say_table([*rows, *_note_rows(summary)], text_columns=2)
    say_where(run.folder)


def _score_rows(summary: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for who, scores in _SCORES.items():
        known = [key for key in scores if summary.get(key) is not None]
        if known:
            yield who, ", ".join(f"{percent(summary[key])} {scores[key]}" for key in known)


def _cost_rows(run: Run) -> Iterator[tuple[str, str]]:
    summary = run.summary
    raw_rows = summary["raw_rows_sent"]
    raw = f"including {counted(raw_rows, 'raw row')}" if raw_rows else "with no copy of a raw row"
    yield "Traffic", f"{megabytes(summary['bytes_total'])}, {raw}"
    if by_direction := across_words(run):
        yield "", "; ".join(by_direction)
    latency_s = dict(summary.get("latency_s") or {})
    if total_s := latency_s.pop("total", 0):
        cause = max(latency_s, key=latency_s.__getitem__)
        share = percent(latency_s[cause] / total_s)
        words = "waiting for contact" if cause == "waiting" else cause
        yield "Latency", f"{duration(total_s)} a message on average, {share} of it {words}"
    fewest, most = summary["turns"]["min"], summary["turns"]["max"]
    spread = f" to {most:,} a client, median {summary['turns']['median']:g}"
    yield "Turns", f"{fewest:,}{' for every client' if fewest == most else spread}"


def _note_rows(summary: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for key in ("unreachable", "lost"):
        if names := summary[key]:
            yield key.capitalize(), f"{counted(len(names), 'client')}: {named(names)}"
    yield from (("Models", fact) for fact in apart_facts(summary.get("trained_apart") or []))
    notes = summary["data_notes"]
    if summary["synthetic"] and "synthetic" not in " ".join(notes):
        yield "Data", "The data are synthetic."
    yield from (("Data", note) for note in notes)
    yield from (("Warning", warning) for warning in summary["warnings"])
