"""The scores of a run, with their labels, units and directions. Loads no PyTorch."""

from typing import NamedTuple

from learning.units import HOUR_S


class Score(NamedTuple):
    """How figures, tables and reports call one score."""

    whose: str
    """For a legend."""
    measure: str
    """For an axis."""
    heading: str
    """For a table's column, or within a sentence."""
    description: str
    """For a report."""
    higher_is_better: bool = True
    unit: str = "%"
    """As tables and figures show it."""
    scale: float = 100
    """From the stored value to `unit`."""
    null_is_never: bool = False
    """Whether it is a wait, which is null in a summary if it never ended."""

    @property
    def is_share(self) -> bool:
        return self.unit == "%"

    @property
    def sign(self) -> int:
        """Values times this are better where they are higher."""
        return 1 if self.higher_is_better else -1


SERVER_VALIDATION, CLIENT_VALIDATION = "server_validation_score", "client_validation_score"

SCORES = {
    "server_accuracy": Score("Server", "Accuracy", "server accuracy", "Server: accuracy"),
    "server_balanced_accuracy": Score(
        "Server",
        "Balanced accuracy",
        "server balanced accuracy",
        "Server: balanced accuracy (macro recall)",
    ),
    "server_macro_f1": Score("Server", "Macro F1", "server macro F1", "Server: macro F1"),
    "server_false_alarm_rate": Score(
        "Server",
        "False alarms",
        "false alarms",
        "Server: false alarms among normal rows",
        higher_is_better=False,
    ),
    "client_accuracy": Score("Clients", "Accuracy", "client accuracy", "Clients: accuracy"),
    "client_balanced_accuracy": Score(
        "Clients", "Balanced accuracy", "client balanced accuracy", "Clients: balanced accuracy"
    ),
    "client_false_alarm_rate": Score(
        "Clients",
        "False alarms",
        "client false alarms",
        "Clients: false alarms among normal rows",
        higher_is_better=False,
    ),
    "seen_accuracy": Score(
        "Clients, seen",
        "Accuracy",
        "seen accuracy",
        "Clients: mean recall of classes that they trained on (seen)",
    ),
    "unseen_accuracy": Score(
        "Clients, unseen",
        "Accuracy",
        "unseen accuracy",
        "Clients: mean recall of classes that they never had (unseen)",
    ),
    SERVER_VALIDATION: Score(
        "Server, validation",
        "Balanced accuracy",
        "server validation score",
        "Server: balanced accuracy on validation rows",
    ),
    CLIENT_VALIDATION: Score(
        "Clients, validation",
        "Balanced accuracy",
        "client validation score",
        "Clients: balanced accuracy on validation rows",
    ),
}
"""The columns of scores.csv, in their order. A summary has the last value of each."""

MISSION_SCORES = {
    "event_recall": Score("Clients", "Event recall", "event recall", "Events that raised an alarm"),
    "detection_delay_s": Score(
        "Clients",
        "Detection delay",
        "detection delay",
        "Median time from an event's start to its alarm",
        higher_is_better=False,
        unit="s",
        scale=1,
        null_is_never=True,
    ),
    "false_alarms_per_day": Score(
        "Clients",
        "False alarms",
        "false alarm rate",
        "False alarms of one satellite",
        higher_is_better=False,
        unit="per day",
        scale=1,
    ),
    "fleet_knows_s": Score(
        "Clients",
        "Time until the fleet knows",
        "time until the fleet knows",
        "Median time from a new fault's label until nine in ten satellites know it",
        higher_is_better=False,
        unit="h",
        scale=1 / HOUR_S,
        null_is_never=True,
    ),
    "event_f05": Score("Clients", "Event F0.5", "event F0.5", "Corrected event-wise F0.5"),
}
"""Of a whole live mission. They are in its summary, and have no column in scores.csv."""

FINAL_SCORES = SCORES | MISSION_SCORES
"""Every score that a summary may hold."""
