"""FedAdam (Reddi et al., 2021): the relay applies the clients' mean change with Adam."""

from pydantic import Field

from learning import Fleet, Optimizer, Process, Settings, apply_change, by_platform
from learning.methods.fedavg import average, deliver, local_update


class Options(Settings):
    server_rate: float = Field(0.01, gt=0)
    """The relay's learning rate, eta: about the most that a weight moves in a round."""
    beta1: float = Field(0.9, ge=0, lt=1)
    """Decay of the running mean of the changes."""
    beta2: float = Field(0.99, ge=0, lt=1)
    """Decay of the running mean of their squares."""
    tau: float = Field(0.001, gt=0)
    """Added to the root of that mean. The larger, the less the rate adapts to each weight."""


def relay(fleet: Fleet, options: Options) -> Process[None]:
    models = fleet.mission.initial_models()
    adam = Optimizer("adam", betas=(options.beta1, options.beta2), epsilon=options.tau)
    optimizers = dict.fromkeys(models, adam)
    for _ in fleet.rounds():
        clients = yield fleet.select()
        replies = yield fleet.ask(clients, local_update, lambda client: models[client.platform])
        for platform, updates in by_platform(replies).items():
            change = average(updates, fleet.mission.training) - models[platform]
            models[platform], optimizers[platform] = apply_change(
                models[platform], change, optimizers[platform], options.server_rate
            )
        fleet.deploy(models)
    yield from deliver(fleet, models)
