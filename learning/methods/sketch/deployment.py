"""From a set of summaries to the model and guard that a node of `sketch` deploys.

What a node knows is one summary for each class. `absorb` adds to it, and `deployment` turns it
into a model. Neither asks where a summary came from, or on which kind of node it runs.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias
from weakref import WeakValueDictionary

import torch

from learning import (
    Compute,
    Form,
    Guard,
    Infer,
    Mission,
    Process,
    Rows,
    Summary,
    Weights,
    density_model,
)
from learning.methods.sketch.calibration import FLOPS_PER_LOGIT, calibration, least_bias
from learning.methods.sketch.options import Options

Knowledge: TypeAlias = Mapping[int, Summary]
"""By class."""

MOST_COMPONENTS = 32
COMPONENTS = (1, 4, 12, MOST_COMPONENTS)
USUAL_COMPONENTS, USUAL_SHRINKAGE = 4, 0.6
COST_OF_DOUBLING, COST_OF_NO_SHRINKAGE = 0.004, 0.01
"""In nats: what a finer model must gain, since a few validation rows can favour one by chance."""
FEWEST_ROWS = 20
MOST_ROWS = 4096
MOST_RAISE = 3.0
"""In logits: how far a node's own rows, which may be wrong, can raise the bias that it is sent."""


class Tuning(NamedTuple):
    """What is set on validation rows. A `limit` of 0 says that the last three are yet to be set."""

    shrinkage: float = USUAL_SHRINKAGE
    bias: float = 0.0
    sharpness: float = 1.0
    limit: float = 0.0


class Deployment(NamedTuple):
    weights: Weights
    guard: Guard
    tuning: Tuning


class Choice(NamedTuple):
    knowledge: Knowledge
    shrinkage: float
    loss: float
    """Infinite if there were too few rows to tell."""


def absorb(
    knowledge: Knowledge, news: Iterable[Summary], components: int = MOST_COMPONENTS
) -> Process[Knowledge]:
    """Add summaries of further rows. Only their classes cost work, and each keeps its size."""
    by_class = defaultdict(list)
    for summary in news:
        by_class[summary.label].append(summary)
    jobs = [
        Summary.merge([knowledge[label], *own] if label in knowledge else own, components)
        for label, own in by_class.items()
    ]
    return {**knowledge, **dict(zip(by_class, (yield jobs), strict=True))}


def usual_components(form: Form) -> int:
    """For each class, where no rows say otherwise."""
    return MOST_COMPONENTS if form.windowed else USUAL_COMPONENTS


def choose(
    knowledge: Knowledge, validation: Rows, mission: Mission, options: Options
) -> Process[Choice]:
    """The coarsening and the shrinkage that tell the classes of `validation` apart best."""
    validation = _usable(validation, knowledge)
    form = next(iter(knowledge.values())).form
    windowed, usual = form.windowed, usual_components(form)
    if len(validation) < FEWEST_ROWS or len(validation.y.unique()) < 2:
        return Choice((yield from absorb({}, knowledge.values(), usual)), USUAL_SHRINKAGE, math.inf)
    most = max(len(summary.counts) for summary in knowledge.values())
    choices = []
    for count in sorted({min(count, most) for count in ((usual,) if windowed else COMPONENTS)}):
        coarser = yield from absorb({}, knowledge.values(), count)
        for shrinkage in _shrinkages(form):
            weights = yield _densities(coarser, mission, validation, shrinkage)
            logits = (yield Infer(weights, validation)).logits
            fitted = yield _calibration(logits, validation, mission, options)
            cost = COST_OF_DOUBLING * math.log2(count) + COST_OF_NO_SHRINKAGE * (not shrinkage)
            choices.append(Choice(coarser, shrinkage, fitted.loss + cost))
    return min(choices, key=lambda choice: choice.loss)


def deployment(
    knowledge: Knowledge,
    tuning: Tuning,
    validation: Rows,
    mission: Mission,
    options: Options,
    predicted: frozenset[int] = frozenset(),
) -> Process[Deployment]:
    """Make the model and guard, and hold them to the options' rates on this node's rows.

    A tuning that another node has set is kept, unless this node's normal rows need a laxer one.
    `validation` may be empty, but names the channels. Equal results share their `Weights`.
    `predicted` are the classes that have components from reports.
    """
    normal, is_set = mission.normal, bool(tuning.limit)
    validation = _usable(validation, knowledge)
    if is_set:
        validation = validation.of_classes([] if normal is None else [normal])
    plain = yield _densities(knowledge, mission, validation, tuning.shrinkage, predicted)
    _, bias, sharpness, limit = tuning
    strays = 0
    if len(validation):
        distances, logits = yield Infer(plain, validation)
        needed = least_bias(logits, validation.y, normal, options.false_alarm_rate)
        if is_set:
            bias = max(bias, min(needed, bias + MOST_RAISE / sharpness))
            strays = int((distances.amin(1) > limit).sum())
        else:
            fitted = yield _calibration(logits, validation, mission, options)
            bias, sharpness = max(fitted.bias, needed), fitted.sharpness
    if not is_set or strays > math.ceil(options.unknown_rate * len(validation)):
        guard = yield Guard.around(plain, validation, normal, options.unknown_rate)
        limit = max(limit, guard.limit)
    weights = _tuned(plain, knowledge, normal, Tuning(tuning.shrinkage, bias, sharpness))
    return Deployment(
        weights, Guard(weights, limit), Tuning(tuning.shrinkage, bias, sharpness, limit)
    )


def _shrinkages(form: Form) -> tuple[float, ...]:
    """Rows of several blocks can be too wide for any class to show a covariance of its own."""
    if form.windowed:
        return (USUAL_SHRINKAGE,)
    return USUAL_SHRINKAGE, 0.0, *([1.0] if form.blocks > 1 else [])


def _usable(validation: Rows, knowledge: Knowledge) -> Rows:
    known = validation.of_classes(list(knowledge))
    return known[:: max(1, -(-len(known) // MOST_ROWS))]


def _calibration(logits: torch.Tensor, rows: Rows, mission: Mission, options: Options) -> Compute:
    return Compute(
        lambda: calibration(logits, rows.y, mission.normal, options.normal_share),
        FLOPS_PER_LOGIT * logits.numel(),
        "fit",
    )


# Every node is charged for its own model, but a fleet's equal ones are computed and scored once.


def _in_order(knowledge: Knowledge) -> tuple[Summary, ...]:
    return tuple(knowledge[label] for label in sorted(knowledge))


def _densities(
    knowledge: Knowledge,
    mission: Mission,
    rows: Rows,
    shrinkage: float,
    predicted: frozenset[int] = frozenset(),
) -> Compute:
    arguments = (_in_order(knowledge), len(mission.classes), rows.channels, shrinkage, predicted)
    job = density_model(*arguments)
    return Compute(lambda: _computed(*arguments), job.flops, job.kind)


@lru_cache(maxsize=4)
def _computed(*arguments: Any) -> Weights:
    weights: Weights = density_model(*arguments).function()
    return weights


_in_use: WeakValueDictionary[object, Weights] = WeakValueDictionary()


def _tuned(plain: Weights, knowledge: Knowledge, normal: int | None, tuning: Tuning) -> Weights:
    key = (plain.network, _in_order(knowledge), normal, tuning)
    if (weights := _in_use.get(key)) is None:
        bias = tuning.bias * torch.tensor([c == normal for c in range(plain.network.classes)])
        tensors = plain.tensors() | {"bias": bias, "sharpness": torch.tensor([tuning.sharpness])}
        weights = _in_use[key] = plain.with_values(plain.network.flatten(tensors))
    return weights
