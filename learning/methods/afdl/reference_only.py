"""AFDL's control: the same reference rows and plain cross-entropy, with nothing learnt together."""

from learning import Batch, Client, Fleet, Model, Peer, Process, Terms, Train, supervised
from learning.methods.afdl.ledger import Ledger, Lesson, Report, kept_on_board, report, start_model
from learning.methods.afdl.options import ReferenceUse
from learning.methods.parts import needs_reference, train_on_board, validate


class Options(ReferenceUse):
    """The same rows are trained on as in AFDL, and on the relay for as long as there at most."""


def both_streams(model: Model, seen: Batch, unseen: Batch) -> Terms:
    """A batch of each, as in AFDL: among a client's own rows, the few sent ones would drown."""
    streams = {"seen": seen, "unseen": unseen}
    return {name: supervised(model, batch)["cross_entropy"] for name, batch in streams.items()}


def local_training(client: Client, lesson: Lesson | None, options: Options) -> Process[Report]:
    start_model(client, options)
    unseen, held_out = kept_on_board(client, lesson)
    if len(unseen):
        yield from train_on_board(client, both_streams, seen=client.rows, unseen=unseen)
    else:
        yield from train_on_board(client, supervised, batch=client.rows)
    return (yield from report(client, (yield from validate(client.deployed, held_out))))


def relay(fleet: Fleet, options: Options) -> Process[None]:
    mission = fleet.mission
    reference, _ = needs_reference(fleet).hold_out(options.held_out_every)
    server, adam = mission.initial_weights(options.network(mission.relay_network)), None
    ledger = Ledger(fleet)

    def lesson_for(client: Peer) -> Lesson:
        unseen = ledger.unseen_rows(client, fleet.reference[client.platform])
        return Lesson(*unseen.hold_out(options.held_out_every))

    for _ in fleet.rounds():
        if fleet.round <= options.phase1_rounds(mission.training.planned_rounds):
            trained = yield Train(
                supervised, model=server, batch=reference, steps=options.relay_steps, adam=adam
            )
            server, adam = trained.weights, trained.adam
            fleet.deploy(server)
        yield from ledger.teach(local_training, lesson_for)
        if (unseen := ledger.mean_unseen()) is not None:
            fleet.note("unseen_validation_accuracy", unseen)
