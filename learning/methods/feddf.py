"""FedDF (Lin et al., 2020): average each architecture, then distil the uploads into it."""

from collections.abc import Sequence
from typing import Literal

import torch
from pydantic import Field

from learning import (
    Batch,
    Fleet,
    Infer,
    Model,
    Process,
    Reply,
    Rows,
    Settings,
    Terms,
    Train,
    Weights,
    by_platform,
    distillation,
    soften,
)
from learning.methods import fedavg
from learning.methods.parts import needs_reference


class Options(Settings):
    distillation_steps: int = Field(200, ge=1, le=1_000_000)
    """The relay's steps for each platform in each round."""
    temperature: float = Field(1, gt=0)
    """Softens both sides of the distillation loss."""
    teachers: Literal["own_platform", "all"] = "own_platform"
    """Whose uploads answer a platform's reference rows."""


def ensemble_distillation(model: Model, batch: Batch, temperature: float) -> Terms:
    teacher = soften(batch["mean_logits"], temperature)
    return {"distillation": batch.mean(distillation(teacher, model(batch).logits, temperature))}


def fuse(
    student: Weights, teachers: Sequence[Weights], rows: Rows, options: Options
) -> Process[Weights]:
    """The labels of the rows are never read."""
    outputs = yield [Infer(teacher, rows) for teacher in teachers]
    mean_logits = torch.stack([output.logits for output in outputs]).mean(0)
    trained = yield Train(
        ensemble_distillation,
        steps=options.distillation_steps,
        cosine_decay=True,
        model=student,
        batch=rows.with_columns(mean_logits=mean_logits),
        temperature=options.temperature,
    )
    fused: Weights = trained.weights
    return fused


def aggregate(fleet: Fleet, replies: list[Reply], options: Options) -> Process[dict[str, Weights]]:
    models = {}
    for platform, updates in by_platform(replies).items():
        ensemble = [reply.value for reply in replies] if options.teachers == "all" else updates
        teachers = [update.weights for update in ensemble]
        rows = fleet.reference[platform]
        student = fedavg.average(updates, fleet.mission.training)
        models[platform] = yield from fuse(student, teachers, rows, options)
    return models


def relay(fleet: Fleet, options: Options) -> Process[None]:
    needs_reference(fleet)
    yield from fedavg.relay(fleet, options, aggregate=aggregate)
