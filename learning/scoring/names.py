"""The scores of a run, by their columns in scores.csv, with their labels. Loads no PyTorch."""

from typing import NamedTuple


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
    """Only such a score can be the one by which a study chooses."""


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
"""In the order of the columns."""
