"""What those who write a run folder and those who read it agree on: columns, causes and endings."""

_COLUMNS = {
    "alarms": "node start_s end_s diagnosis is_false",
    "classes": "node class rows",
    "clients": "node platform turns bytes_up bytes_down accuracy",
    "compute": "node round kind start_s end_s",
    "confusion": "model true predicted rows",
    "contacts": "link a b start_s end_s",
    "energy": "node compute_wh sending_wh idle_wh solar_wh lowest_battery_wh waiting_s",
    "events": "node fault start_s end_s alarm_s named_s",
    "failures": "time_s round node cause",
    "links": "link sender_group receiver_group contact_s busy_s use bytes throughput_mbps",
    "messages": "message round kind origin destination direction bytes fate sent_s arrival_s hops"
    " waiting_s acquisition_s queueing_s sending_s propagation_s latency_s",
    "nodes": "node group role platform",
    "notes": "time_s round node name value",
    "outages": "node link cause start_s end_s",
    "rounds": "round phase start_s end_s participants bytes_up bytes_down",
    "samples": "platform class sample channel value",
    "scores": "time_s round bytes_total",
    "spread": "fault node onset_s labelled_s known_s recall",
    "transfers": "message round kind origin destination sender receiver queued_s start_s end_s"
    " arrival_s bytes repeated_bytes link acquire_s hop direction",
}
COLUMNS = {log: names.split() for log, names in _COLUMNS.items()}
"""Those that each log has in every folder of this format. Some logs have more, such as scores."""

ADDED_COLUMNS = {"clients": {"bytes_across": 0}, "rounds": {"bytes_across": 0}}
"""Those that folders of version 0.1 lack, with the value that they have there."""

DIRECTIONS = ("down", "up", "across")
"""From a relay to a client, even from the ground; back; and between two clients or two relays."""

FLEET_SHARE = 0.9
"""The fleet knows a new fault once this share of its platform's satellites do."""

LATENCY_CAUSES = {
    "waiting": "Waiting for contact",
    "queueing": "Queueing",
    "acquisition": "Acquisition",
    "sending": "Sending",
    "propagation": "Light time",
}
"""The parts of a message's latency, by their keys in the summary."""

ENDINGS = {
    "finished": "finished",
    "horizon": "ran out of time (duration_h)",
    "interrupted": "was interrupted",
    "stalled": "stalled",
    "diverged": "diverged",
}
"""For each `stop_reason`, what the run did."""
NO_LABELS = (
    "The data have no labels, so every row counted as normal, only the guard was fitted, and there"
    " is no accuracy."
)
SOUND_ENDINGS = ("finished", "horizon")
"""The stop reasons that give exit status 0."""
