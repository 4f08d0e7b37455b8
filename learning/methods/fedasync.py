"""FedAsync (Xie et al., 2019): mix each upload in as it arrives, the less the staler it is."""

from collections.abc import Sequence
from functools import partial

from pydantic import Field

from learning import Fleet, Peer, Process, Training, Weights, weighted_mean
from learning.methods.asynchronous import Arrival, Schedule, serve
from learning.methods.fedavg import local_update
from learning.methods.parts import needs_mean


class Options(Schedule):
    alpha: float = Field(0.3, gt=0, le=1)
    """Share of the next model that a fresh upload makes up."""
    staleness_exponent: float = Field(0.5, ge=0)
    """That share is divided by (1 + staleness) to this power."""


def mix(model: Weights, arrival: Arrival, options: Options) -> Weights:
    share = options.alpha * (1 + arrival.staleness) ** -options.staleness_exponent
    return weighted_mean([model, arrival.value.weights], [1 - share, share])


def check(clients: Sequence[Peer], training: Training, options: Options) -> None:
    needs_mean(training, "fedasync", "mixes in the uploads one at a time")


def relay(fleet: Fleet, options: Options) -> Process[None]:
    yield from serve(fleet, options, local_update, partial(mix, options=options))
