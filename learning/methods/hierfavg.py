"""HierFAVG (Liu et al., 2020): each relay averages its region, and then the relays average."""

from collections import Counter

from pydantic import Field

from learning import Fleet, Process, Settings, Weights, by_platform
from learning.methods.fedavg import Update, average, deliver, local_update
from learning.methods.parts import swap_with_relays


class Options(Settings):
    regional_rounds: int = Field(5, ge=1)
    """Rounds of each region between two averages among the relays."""


def average_with_relays(
    fleet: Fleet, models: dict[str, Weights], rows: Counter[str]
) -> Process[dict[str, Weights]]:
    regional = {name: Update(models[name], rows[name]) for name in +rows}
    updates = yield from swap_with_relays(fleet, "regional_model", regional)
    return {
        name: average(own) if (own := [u[name] for u in updates if name in u]) else model
        for name, model in models.items()
    }


def each_relay(fleet: Fleet, options: Options) -> Process[None]:
    models, rows = fleet.mission.initial_models(), Counter[str]()
    for round in fleet.rounds():
        clients = yield fleet.select()
        replies = yield fleet.ask(clients, local_update, lambda client: models[client.platform])
        for platform, updates in by_platform(replies).items():
            models[platform] = average(updates, fleet.mission.training)
            rows[platform] += sum(update.rows for update in updates)
        if round % options.regional_rounds == 0 or round == fleet.mission.training.most_rounds:
            models.update((yield from average_with_relays(fleet, models, rows)))
            rows.clear()
        fleet.deploy(models)
    yield from deliver(fleet, models)
