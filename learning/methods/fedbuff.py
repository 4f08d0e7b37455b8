"""FedBuff (Nguyen et al., 2022): gather the clients' changes, and apply them a buffer at a time."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pydantic import Field
from torch import Tensor

from learning import (
    Change,
    Client,
    Fleet,
    Peer,
    Process,
    SettingError,
    Training,
    Weights,
    aggregated,
)
from learning.methods import fedavg
from learning.methods.asynchronous import Arrival, Schedule, serve
from learning.methods.parts import turns_per_round

PAPER_BUFFER_SIZE = 10


class Options(Schedule):
    buffer_size: int | None = Field(None, ge=1)
    """Arrivals for one update. Without it, the platform's share of a round, from 1 to 10."""
    server_rate: float = Field(1, gt=0)
    """Multiplies each update."""
    staleness_exponent: float = Field(0.5, ge=0)
    """Each change is divided by (1 + staleness) to this power."""


class Upload(NamedTuple):
    change: Change
    """Of the trainable weights, against what this client downloaded."""
    statistics: Mapping[str, Tensor]
    """The rest, as values: stale changes to a running variance can add up to less than 0."""


def local_update(client: Client, weights: Weights, options: Options) -> Process[Upload]:
    trained, _ = yield from fedavg.local_update(client, weights, options)
    network = weights.network
    return Upload(
        Change((trained - weights).values[: network.trainable_size]),
        {name: t for name, t in trained.tensors().items() if not network.layout[name].trainable},
    )


def apply(
    model: Weights, buffer: Sequence[Arrival], options: Options, training: Training
) -> Weights:
    changes: list[Change] = [
        upload.change * (1 + staleness) ** -options.staleness_exponent
        for _, upload, staleness in buffer
    ]
    values = model.values.clone()
    trainable = values[: model.network.trainable_size]
    trainable.add_(aggregated(changes, None, training).values, alpha=options.server_rate)
    tensors = model.network.split(values)
    for name in buffer[0].value.statistics:
        statistics = [Change(arrival.value.statistics[name]) for arrival in buffer]
        tensors[name].copy_(aggregated(statistics, None, training).values)
    return model.with_values(values)


def buffer_sizes(fleet: Fleet, options: Options) -> dict[str, int]:
    sizes = {}
    for platform, count in Counter(client.platform for client in fleet.clients).items():
        share = turns_per_round(fleet) * count // len(fleet.clients)
        sizes[platform] = options.buffer_size or min(max(share, 1), PAPER_BUFFER_SIZE)
    return sizes


def check(clients: Sequence[Peer], training: Training, options: Options) -> None:
    """Refuse a buffer that a platform's share of all the turns cannot fill."""
    turns = training.most_rounds * min(training.clients_per_round or len(clients), len(clients))
    fewest = min(Counter(client.platform for client in clients).values())
    if (options.buffer_size or 0) > (arrivals := max(turns * fewest // len(clients), 1)):
        raise SettingError(
            "methods.fedbuff.buffer_size",
            f"a platform has about {arrivals} arrivals in the whole run, so the buffer never fills "
            "and its model never changes; lower buffer_size, or raise training.rounds",
        )


def relay(fleet: Fleet, options: Options) -> Process[None]:
    sizes, training = buffer_sizes(fleet, options), fleet.mission.training
    buffers: dict[str, list[Arrival]] = defaultdict(list)

    def merge(model: Weights, arrival: Arrival) -> Weights | None:
        platform = arrival.client.platform
        buffers[platform].append(arrival)
        full = len(buffers[platform]) == sizes[platform]
        return apply(model, buffers.pop(platform), options, training) if full else None

    yield from serve(fleet, options, local_update, merge)
