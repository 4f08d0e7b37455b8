"""AFDL's ablation M2: whole weights travel in phase 1, and are averaged for each platform."""

from learning import Client, Fleet, Process, Train, Weights, by_platform, supervised
from learning.methods import fedavg
from learning.methods.afdl.ledger import Ledger, Report, report
from learning.methods.afdl.method import phase1_is_done, specialise
from learning.methods.afdl.options import Options
from learning.methods.parts import needs_reference, validate


def local_update(
    client: Client, weights: Weights, options: Options
) -> Process[tuple[fedavg.Update, Report]]:
    update = yield from fedavg.local_update(client, weights, options)
    return update, (yield from report(client))


def relay(fleet: Fleet, options: Options) -> Process[None]:
    needs_reference(fleet)
    splits = {name: rows.hold_out(options.held_out_every) for name, rows in fleet.reference.items()}
    models = {
        name: fleet.mission.initial_weights(options.network(network))
        for name, network in fleet.mission.networks.items()
    }
    steps = -(-options.relay_steps // len(models))
    ledger = Ledger(fleet)

    for _ in fleet.rounds(
        options.phase1_rounds(fleet.mission.training.planned_rounds), phase="phase 1"
    ):
        clients = yield fleet.select()
        replies = yield fleet.ask(clients, local_update, lambda client: models[client.platform])
        ledger.reports |= {reply.client: reply.value[1] for reply in replies}
        for platform, values in by_platform(replies).items():
            updates = (update for update, _ in values)
            models[platform] = fedavg.average(updates, fleet.mission.training)

        accuracies = []
        for platform, (reference, held_out) in splits.items():
            trained = yield Train(supervised, model=models[platform], batch=reference, steps=steps)
            models[platform] = trained.weights
            accuracies.append((yield from validate(trained.weights, held_out)))
        fleet.deploy(models)
        if phase1_is_done(fleet, ledger, accuracies, options):
            break

    yield from fedavg.deliver(fleet, models)
    yield from specialise(fleet, ledger, models, options)
