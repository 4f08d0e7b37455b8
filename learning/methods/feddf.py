"""FedDF (Lin et al., 2020): average each architecture, then distil the uploads into it."""

from collections.abc import Sequence
from typing import Literal

import torch
from pydantic import Field

from learning.inputs.settings import Settings
from learning.interface import Fleet, Process, by_platform
from learning.jobs import Infer, Terms, Train
from learning.losses import distillation, soften
from learning.methods.fedavg import average, deliver, local_update
from learning.methods.parts import needs_reference
from learning.rows import Rows
from learning.training.batches import Batch
from learning.training.model import Model
from learning.weights import Weights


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


def relay(fleet: Fleet, options: Options) -> Process[None]:
    needs_reference(fleet)
    models = fleet.mission.initial_models()
    for _ in fleet.rounds():
        clients = yield fleet.select()
        replies = yield fleet.ask(clients, local_update, lambda client: models[client.platform])
        for platform, updates in by_platform(replies).items():
            ensemble = [reply.value for reply in replies] if options.teachers == "all" else updates
            teachers = [update.weights for update in ensemble]
            rows = fleet.reference[platform]
            models[platform] = yield from fuse(average(updates), teachers, rows, options)
        fleet.deploy(models)
    yield from deliver(fleet, models)
