"""The one search that every method gets: climb each ladder of values in turn."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

Changes = dict[str, Any]
"""Dotted keys of a scenario, each with its value."""


class Ladder(NamedTuple):
    """The values to try for one key, in order, and the one at which the search starts."""

    key: str
    values: tuple[Any, ...]
    start: Any


def climb(ladders: Sequence[Ladder], score: Callable[[Changes], float]) -> Changes:
    """For one ladder after another, move to the better neighbour until neither is better."""
    best = {ladder.key: ladder.start for ladder in ladders}
    for key, values, _ in ladders:
        while True:
            place = values.index(best[key])
            neighbours = [best | {key: value} for value in values[max(place - 1, 0) : place + 2]]
            better = max([best, *neighbours], key=score)
            if better == best:
                break
            best = better
    return best


RATES = (0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03)
_DISTILLATION = Ladder("distillation_weight", (0.02, 0.1, 0.5, 2), 0.5)
_AFDL = (_DISTILLATION, Ladder("activation", ("relu", "sigmoid"), "relu"))
OPTIONS = {
    "afdl": _AFDL,
    "afdl_m1": _AFDL,
    "afdl_m2": _AFDL,
    "afdl_m3": _AFDL,
    "reference_only": _AFDL[1:],
    "feddf": (Ladder("distillation_steps", (10, 50, 200, 600), 50),),
    "fedkd": (Ladder("turn_steps", (3, 10, 30, 100), 10),),
    "fedgpd": (Ladder("prototype_weight", (0.02, 0.1, 0.5, 2), 0.5),),
    "fedprox": (Ladder("mu", (0.001, 0.01, 0.1, 1), 0.01),),
    "fedadam": (Ladder("server_rate", (0.003, 0.01, 0.03, 0.1), 0.01),),
    "scaffold": (Ladder("server_rate", (0.5, 1, 2), 1),),
    "fedrl_f1": (Ladder("penalty_weight", (0.00001, 0.0001, 0.001, 0.01), 0.0001),),
    "fedadv_id": (Ladder("adversarial_weight", (0.01, 0.1, 1), 0.1),),
    "fedasync": (Ladder("alpha", (0.1, 0.3, 0.6), 0.3),),
    "fedbuff": (Ladder("server_rate", (0.5, 1, 2), 1),),
    "sketch": (Ladder("min_rows", (5, 10, 20), 10),),
}
"""Each method's main options."""


def ladders(method: str, *, rate: float = 0.003, balance: bool = True) -> tuple[Ladder, ...]:
    """The learning rate from `rate`, the balancing of classes, and then the method's options."""
    own = [
        ladder._replace(key=f"methods.{method}.{ladder.key}") for ladder in OPTIONS.get(method, ())
    ]
    if method == "sketch":  # it trains nothing
        return tuple(own)
    rate_key = "relay_learning_rate" if method == "centralized" else "learning_rate"
    shared = [Ladder(f"training.{rate_key}", RATES, rate)]
    shared += [Ladder("training.class_balance", (0, 1), 0)] * balance
    return (*shared, *own)
