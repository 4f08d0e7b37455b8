"""A mission's events, alarms and spread of new faults, as tables and as headline figures."""

import math
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import pandas as pd

from constellation_sim.fleet.live.alarms import corrected_f_half, first_during, overlap
from constellation_sim.fleet.live.monitor import Knowledge, Monitor
from constellation_sim.run_format import COLUMNS, FLEET_SHARE
from learning.data.dataset import Dataset
from learning.data.live import Event
from learning.scoring.alarms import ROWS_IN_A_ROW
from learning.units import DAY_S, HOUR_S

MOST_NORMAL_IN_ALARM = 0.05


class MissionLog(NamedTuple):
    tables: dict[str, pd.DataFrame]
    figures: dict[str, float | None]
    warnings: tuple[str, ...] = ()


def mission_log(
    dataset: Dataset, monitor: Monitor, end_s: float, method_end_s: float
) -> MissionLog:
    assert dataset.live
    live, names = dataset.live, (*dataset.classes, "unknown")
    events, slack_s = live.events(end_s), (ROWS_IN_A_ROW - 1) * live.row_period_s
    by_client: list[list[Event]] = [[] for _ in dataset.clients]
    for event in events:
        by_client[event.client].append(event)
    event_rows, alarm_rows, false, rows_in_alarm = [], [], 0, 0
    for client, own, answers in zip(dataset.clients, by_client, monitor.answers, strict=True):
        alarms = list(answers.runs(of_one_answer=False))
        namings = list(answers.runs(of_one_answer=True))
        for event in own:
            right = [naming for naming in namings if naming.label == event.label]
            times_s = (first_during(event, runs, slack_s) for runs in (alarms, right))
            event_rows.append(
                (client.name, names[event.label], event.start_s, event.end_s, *times_s)
            )
        for alarm in alarms:
            is_false = not any(overlap(alarm, event, slack_s) for event in own)
            alarm_rows.append(
                (client.name, alarm.start_s, alarm.end_s, names[alarm.label], is_false)
            )
            false, rows_in_alarm = false + is_false, rows_in_alarm + alarm.normal_rows
    tables = {
        name: pd.DataFrame(rows, columns=list(COLUMNS[name]))
        for name, rows in (
            ("events", sorted(event_rows, key=itemgetter(2))),
            ("alarms", sorted(alarm_rows, key=itemgetter(1))),
            ("spread", _spread(dataset, events, monitor.knowledge, end_s)),
        )
    }
    # An event that the run's end cuts short may yet have raised its alarm.
    judged = tables["events"].query("end_s <= @end_s or alarm_s.notna()")
    found = int(judged["alarm_s"].notna().sum())
    days = sum(answers.rows for answers in monitor.answers) * live.row_period_s / DAY_S
    in_alarm = rows_in_alarm / max(sum(answers.normal_rows for answers in monitor.answers), 1)
    f_half = corrected_f_half(found, len(judged) - found, false, in_alarm)
    figures = {
        "event_recall": found / len(judged) if len(judged) else None,
        "detection_delay_s": (judged["alarm_s"] - judged["start_s"]).median() if found else None,
        "false_alarms_per_day": false / days if days else None,
        "normal_share_in_alarm": in_alarm if days else None,
        "fleet_knows_s": _fleet_knows_s(tables["spread"]),
        "event_f05": f_half if len(judged) else None,
    }
    unlearnt = sum(method_end_s < event.labelled_s <= end_s for event in events)
    return MissionLog(tables, figures, tuple(_warnings(in_alarm, unlearnt, method_end_s)))


def _warnings(in_alarm: float, unlearnt: int, method_end_s: float) -> Iterator[str]:
    if unlearnt:
        yield (
            f"The method ended at hour {method_end_s / HOUR_S:.1f}, so it learnt nothing from the "
            f"{unlearnt:,} event(s) labelled later. To let it go on, set training.rounds: "
            "unlimited and a training.period_h."
        )
    if in_alarm > MOST_NORMAL_IN_ALARM:
        yield (
            f"An alarm was sounding on {in_alarm:.0%} of the normal rows. One that never stops "
            "finds every event at once and is never counted as false, so judge by event_f05."
        )


def _spread(
    dataset: Dataset,
    events: Sequence[Event],
    knowledge: Sequence[dict[int, Knowledge]],
    end_s: float,
) -> list[tuple[object, ...]]:
    """For each new fault that has struck, and each satellite of a platform that it has struck."""
    assert dataset.live
    rows: list[tuple[object, ...]] = []
    for label in dataset.live.new_classes:
        for platform in dataset.platforms:
            own = [
                event
                for event in events
                if event.label == label and dataset.clients[event.client].platform == platform
            ]
            labelled_s = min((event.labelled_s for event in own), default=math.inf)
            first = (own[0].start_s, labelled_s if labelled_s <= end_s else math.nan) if own else ()
            rows += [
                (dataset.classes[label], client.name, *first, *known.get(label, (math.nan,) * 2))
                for client, known in zip(dataset.clients, knowledge, strict=True)
                if own and client.platform == platform
            ]
    return rows


def _fleet_knows_s(spread: pd.DataFrame) -> float | None:
    """The median over the new faults that were labelled and can be tested. None for never."""
    judged = spread.dropna(subset=["labelled_s", "recall"])
    waits_s = (judged["known_s"] - judged["labelled_s"]).fillna(math.inf).clip(lower=0)
    by_fault = [
        np.quantile(own, FLEET_SHARE, method="inverted_cdf")
        for _, own in waits_s.groupby(judged["fault"])
    ]
    middle_s = float(np.median(by_fault)) if by_fault else math.inf
    return middle_s if middle_s < math.inf else None
