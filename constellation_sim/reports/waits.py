"""What the report says a run waited for."""

from constellation_sim.reports.critical_path import CAUSES, Chains, Wait, totals
from constellation_sim.reports.page import Table
from constellation_sim.reports.units import duration, percent
from constellation_sim.results.folder import Run
from constellation_sim.run_format import LATENCY_CAUSES

_MOST_WAITS = 20


def waits(run: Run) -> list[str | Table]:
    end_s = run.summary["sim_time_s"]
    if not end_s:
        return []
    chain = Chains(run).of_run()
    causes = [
        (
            CAUSES[cause].label,
            link or ("(never left)" if cause in LATENCY_CAUSES else ""),
            CAUSES[cause].remedy,
            duration(seconds),
            percent(seconds / end_s),
        )
        for cause, link, seconds in totals(chain)
    ]
    longest = sorted(chain, key=lambda wait: wait.start_s - wait.end_s)[:_MOST_WAITS]
    return [
        "One chain of waits, transfers and jobs decided the run's length, and adds up to it."
        " Only what is on this chain can shorten the run, and only until another chain is longer.",
        Table(("Spent on", "Link", "Shortened by", "Time", "Share"), causes, text_columns=3),
        Table(
            ("Spent on", "Where", "Message", "From", "Time"),
            [_row(wait) for wait in longest],
            text_columns=2,
            folded_as=f"The {len(longest)} longest of its {len(chain):,} parts",
        ),
    ]


def _row(wait: Wait) -> tuple[object, ...]:
    return (
        CAUSES[wait.cause].label,
        f"{wait.node} → {wait.peer}" if wait.peer else wait.node,
        "" if wait.message is None else wait.message,
        duration(wait.start_s),
        duration(wait.end_s - wait.start_s),
    )
