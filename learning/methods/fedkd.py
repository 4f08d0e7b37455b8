"""FedKD (Wu et al., 2022): a private mentor and a small shared mentee teach each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from learning import (
    Batch,
    Client,
    Fleet,
    Mission,
    Mlp,
    Model,
    Peer,
    Process,
    Settings,
    Terms,
    Train,
    Training,
    Weights,
    adopt,
    aggregated,
    cross_entropy,
    squared_error,
)
from learning.methods.low_rank import Compressed, compress, number_count, restored


class Options(Settings):
    mentee_hidden: tuple[Annotated[int, Field(ge=1, le=2048)], ...] = Field(
        (128, 128), min_length=1, max_length=8
    )
    """Widths of the mentee's hidden layers."""
    turn_steps: int | None = Field(10, ge=1, le=1_000_000)
    """Training steps in a turn, as the authors have it. With `null`, a turn is `epochs` passes."""
    first_energy: float = Field(0.95, gt=0, le=1)
    """Share of a change's energy that the SVD keeps in the first round."""
    last_energy: float = Field(0.98, gt=0, le=1)
    """The same in the last round."""
    loss_floor: float = Field(0.1, gt=0)
    """Least value of the two summed cross-entropies, where they divide the mutual losses."""
    diagnose_with: Literal["mentor", "mentee"] = "mentor"
    """The model that clients are scored on. A final mentee is delivered and paid for."""


class Download(NamedTuple):
    """What brings a client's mentee up to date, and how closely to compress its answer."""

    version: int
    news: Weights | Sequence[Compressed]
    """The whole mentee, or its latest changes, oldest first."""
    energy: float


class Upload(NamedTuple):
    change: Compressed
    rows: int


def mutual_distillation(
    mentor: Model, mentee: Model, projection: Model, batch: Batch, floor: float
) -> Terms:
    """Each learns from the labels, and from the other as far as both predict them well.

    This is the sum of both models' losses, as the authors' code has it: the KL is a mean over
    classes, nothing is detached, and each of the two losses holds the hidden term.
    """
    large, small = mentor(batch), mentee(batch)
    mentor_task = batch.mean(cross_entropy(large.logits, batch.y))
    mentee_task = batch.mean(cross_entropy(small.logits, batch.y))
    doubt = (mentor_task + mentee_task).clamp(min=floor)
    # From logarithms, since the gradient of p ln p is not finite once p has rounded to 0.
    log_large, log_small = large.logits.log_softmax(-1), small.logits.log_softmax(-1)
    to_mentor = (log_small.exp() * (log_small - log_large)).mean(-1)
    to_mentee = (log_large.exp() * (log_large - log_small)).mean(-1)
    hidden = squared_error(projection(small.features).logits, large.features)
    return {
        "mentor_task": mentor_task,
        "mentee_task": mentee_task,
        "mentor_distillation": batch.mean(to_mentor) / doubt,
        "mentee_distillation": batch.mean(to_mentee) / doubt,
        "hidden": 2 * batch.mean(hidden) / doubt,
    }


def initial_mentee(mission: Mission, options: Options) -> Weights:
    """With an adapter, without which a mentee shared by many classes learns far more slowly."""
    channels, classes = mission.relay_network.channels, len(mission.classes)
    return mission.initial_weights(
        Mlp(len(channels), options.mentee_hidden, classes, adapter=True, channels=channels)
    )


# The clients


def catch_up(client: Client, download: Download, options: Options) -> Weights:
    """Skip the changes that it has already: after a late reply, the relay sends some twice."""
    mentee: Weights = client.state.get("mentee") or initial_mentee(client.mission, options)
    missed = download.version - client.state.get("version", 0)
    if isinstance(download.news, Weights):
        mentee = download.news
    else:
        for change in download.news[len(download.news) - missed :]:
            mentee += restored(change, mentee.network)
    client.state.update(mentee=mentee, version=download.version)
    return mentee


def private_models(client: Client, mentee: Weights) -> tuple[Weights, Weights]:
    """The mentor, and the linear map from the mentee's features to the mentor's."""
    projection = Mlp(mentee.network.feature_width, (), client.network.feature_width)
    mentor = client.state.get("mentor") or client.mission.initial_weights(client.network)
    return mentor, client.state.get("projection") or client.mission.initial_weights(projection)


def local_update(client: Client, download: Download, options: Options) -> Process[Upload]:
    mentee = catch_up(client, download, options)
    mentor, projection = private_models(client, mentee)
    trained = yield Train(
        mutual_distillation,
        steps=options.turn_steps,
        mentor=mentor,
        mentee=mentee,
        projection=projection,
        batch=client.rows,
        floor=options.loss_floor,
    )
    mentor, taught, projection = trained.models.values()
    client.state.update(mentor=mentor, projection=projection)
    client.deploy(mentor if options.diagnose_with == "mentor" else mentee)
    change = yield compress(taught - mentee, mentee.network, download.energy)
    return Upload(change, len(client.rows))


# The relay


@dataclass(frozen=True)
class History:
    """The shared mentee, and as many of its latest changes as weigh less than it does."""

    mentee: Weights
    version: int = 0
    changes: tuple[Compressed, ...] = ()

    def after(self, change: Compressed) -> "History":
        """Apply the change as compressed, so that the clients' copies stay equal to this one."""
        network = self.mentee.network
        changes = (*self.changes, change)
        while sum(map(number_count, changes)) >= network.size:
            changes = changes[1:]
        return History(self.mentee + restored(change, network), self.version + 1, changes)

    def download(self, held_version: int, energy: float) -> Download:
        first_missed = len(self.changes) - (self.version - held_version)
        news = self.mentee if first_missed < 0 else self.changes[first_missed:]
        return Download(self.version, news, energy)


def energy_in(fleet: Fleet, options: Options) -> float:
    progress = min((fleet.round - 1) / max(fleet.mission.training.planned_rounds - 1, 1), 1)
    return options.first_energy + progress * (options.last_energy - options.first_energy)


def average(mentee: Weights, uploads: Sequence[Upload], training: Training) -> Weights:
    taught = [mentee + restored(upload.change, mentee.network) for upload in uploads]
    return aggregated(taught, [upload.rows for upload in uploads], training)


def relay(fleet: Fleet, options: Options) -> Process[None]:
    history = History(initial_mentee(fleet.mission, options))
    held: dict[Peer, int] = dict.fromkeys(fleet.clients, 0)
    for _ in fleet.rounds():
        clients = yield fleet.select()
        energy = energy_in(fleet, options)
        downloads = {client: history.download(held[client], energy) for client in clients}
        replies = yield fleet.ask(clients, local_update, downloads.get)
        if replies:
            held.update((reply.client, history.version) for reply in replies)
            uploads = [reply.value for reply in replies]
            change = average(history.mentee, uploads, fleet.mission.training) - history.mentee
            history = history.after((yield compress(change, history.mentee.network, energy)))
            fleet.deploy(history.mentee)
    if options.diagnose_with == "mentee":
        yield fleet.ask(fleet.clients, adopt, history.mentee, everyone=True)
