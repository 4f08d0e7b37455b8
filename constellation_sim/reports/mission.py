"""An operator's four answers about a live mission: alarms, spread, false alarms and cost."""

import pandas as pd

from constellation_sim.reports.units import counted, duration, megabytes, percent, rounded
from constellation_sim.results.folder import Run


def operators_answers(run: Run) -> dict[str, str]:
    """A sentence under each of four headings. None for a run that was not live."""
    if not run.is_live:
        return {}
    total = run.summary["bytes_total"]
    return {
        "Alarms": _alarms(run),
        "New faults": _spread(run),
        "False alarms": _false_alarms(run),
        "Cost": f"The links carried {megabytes(total)}, or {megabytes(total / len(run.clients))} a"
        f" satellite, in {duration(run.summary['sim_time_s'])}.",
    }


def mission_headlines(run: Run) -> list[tuple[str, str]]:
    summary = run.summary
    waits = {
        "detection_delay_s": "until an alarm",
        "fleet_knows_s": "until the fleet knows a new fault",
    }
    per_day = summary["false_alarms_per_day"]
    return [
        *(
            ("never" if summary[key] is None else duration(summary[key]), label)
            for key, label in waits.items()
            if was_awaited(run, key)
        ),
        *([] if per_day is None else [(rounded(per_day), "false alarms a satellite and day")]),
        (megabytes(summary["bytes_total"]), "moved, on all hops"),
    ]


def was_awaited(run: Run, wait: str) -> bool:
    """A wait is null if it never ended, but also if there was no event, or no fault to learn."""
    if wait == "fleet_knows_s":
        return not judged_spread(run).empty
    return run.summary["event_recall"] is not None


def judged_spread(run: Run) -> pd.DataFrame:
    """The rows of spread.csv whose fault was labelled, and has held-out rows to be tested on."""
    return run.spread.dropna(subset=["labelled_s", "recall"])


def spread_by_fault(run: Run) -> pd.DataFrame:
    """For each new fault: its first onset and label, who knows it, and their mean recall."""
    return (
        run.spread.groupby("fault", sort=False, observed=True)
        .agg(
            onset_s=("onset_s", "min"),
            labelled_s=("labelled_s", "min"),
            satellites=("node", "size"),
            knowing=("known_s", "count"),
            recall=("recall", "mean"),
        )
        .reset_index()
    )


def _alarms(run: Run) -> str:
    summary, events = run.summary, run.events
    if summary["event_recall"] is None:
        return "No fault ran its course."
    if summary["detection_delay_s"] is None:
        return f"Of {counted(len(events), 'event')}, none raised an alarm."
    return (
        f"Of {counted(len(events), 'event')}, {events['alarm_s'].count():,} raised an alarm, after"
        f" {duration(summary['detection_delay_s'])} at the median, and"
        f" {events['named_s'].count():,} had the fault named rightly."
    )


def _spread(run: Run) -> str:
    if run.spread.empty:
        return "No new fault struck."
    if (judged := judged_spread(run)).empty:
        return "No new fault had both a label and held-out events, so none can be judged."
    faults = counted(judged["fault"].nunique(), "new fault")
    if (wait_s := run.summary["fleet_knows_s"]) is not None:
        return (
            f"Nine in ten satellites knew a new fault {duration(wait_s)} after its label (the"
            f" median of {faults})."
        )
    return (
        f"Of {faults}, half or more never became known to nine in ten satellites. At the end, a"
        f" satellite named {percent(judged['recall'].mean())} of their held-out rows on average."
    )


def _false_alarms(run: Run) -> str:
    if (per_day := run.summary["false_alarms_per_day"]) is None:
        return "No row was diagnosed."
    return (
        f"A satellite had {rounded(per_day)} false alarms a day, and was in alarm for"
        f" {percent(run.summary['normal_share_in_alarm'])} of its normal rows."
    )
