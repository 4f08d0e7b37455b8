"""Small pieces that several methods share. A user's own method may import them too."""

import math
from collections.abc import Callable
from typing import Any

from learning import (
    Client,
    Fleet,
    Infer,
    Process,
    Rows,
    SettingError,
    Terms,
    Train,
    Training,
    Weights,
    balanced_accuracy,
)


def train_on_board(client: Client, loss: Callable[..., Terms], **arguments: Any) -> Process[None]:
    """Train the model that stays on the client, with its optimiser, and diagnose with it."""
    optimizer = client.state.get("optimizer")
    trained = yield Train(loss, model=client.deployed, optimizer=optimizer, **arguments)
    client.state["optimizer"] = trained.optimizer
    client.deploy(trained.weights)


def validate(weights: Weights, rows: Rows) -> Process[float | None]:
    """Balanced accuracy on the rows, or None when there are none."""
    if not len(rows):
        return None
    output = yield Infer(weights, rows)
    return balanced_accuracy(output.logits, rows.y)


def needs_reference(fleet: Fleet) -> Rows:
    """The relay's reference rows of all platforms, for a method that cannot do without them."""
    if not all(map(len, fleet.reference.values())):
        problem = "this method needs reference rows on the relay; set it above 0, such as 0.05"
        raise SettingError("data.reference_fraction", problem)
    return Rows.joined(fleet.reference.values())


def needs_equal_features(fleet: Fleet) -> None:
    """Refuse networks whose features cannot be compared."""
    width = fleet.mission.relay_network.feature_width
    for platform, network in fleet.mission.networks.items():
        if network.feature_width != width:
            problem = (
                f"its features are {network.feature_width} wide and the relay's {width}, but this "
                "method compares them; give all platforms the same last hidden width"
            )
            raise SettingError(f"platforms.{platform}.hidden", problem)


def swap_with_relays(fleet: Fleet, tag: str, own: Any) -> Process[list[Any]]:
    """Send a value to every other relay, and give theirs of this round and `own`, in their order.

    No one relay is needed: one that has failed, or that no route reaches, is left out.
    """
    others = [relay for relay in fleet.relays if relay != fleet.peer]
    for relay in others:
        if not fleet.has_failed(relay):
            fleet.post(relay, (tag, fleet.round), own)
    letters = yield fleet.gather((tag, fleet.round), others, fleet.mission.training.patience_s)
    values = {fleet.peer: own} | {letter.sender: letter.value for letter in letters}
    return [values[relay] for relay in fleet.relays if relay in values]


def needs_mean(training: Training, method: str, reason: str) -> None:
    """Refuse a robust aggregation, in a method that never has the uploads side by side."""
    if training.aggregation != "mean":
        raise SettingError(
            "training.aggregation",
            f"{method} {reason}, so it cannot take their {training.aggregation.replace('_', ' ')}; "
            f"use another method, or set methods.{method}.aggregation to mean",
        )


def turns_per_round(fleet: Fleet) -> int:
    everyone = len(fleet.clients)
    return min(fleet.mission.training.clients_per_round or everyone, everyone)


def cosine_rate(first_rate: float, done: float, total: float) -> float:
    """A learning rate that falls along half a cosine, for training that spans several jobs."""
    return first_rate * (1 + math.cos(math.pi * done / total)) / 2
