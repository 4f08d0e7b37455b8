"""The control without federation: each client trains on its own rows, and nothing is sent."""

from learning import Client, Fleet, Process, Satellite, Train, supervised
from learning.methods.parts import train_on_board


def train_alone(client: Client, _: None, options: object) -> Process[None]:
    return train_on_board(client, supervised, batch=client.rows)


def relay(fleet: Fleet, options: object) -> Process[None]:
    """Not `ask`, since no link, quorum or deadline has a say in what a client does alone."""
    for _ in fleet.rounds():
        for client in (yield fleet.select(reachable=False)):
            fleet.send(client, train_alone)
        while fleet.pending:
            yield fleet.receive()


def without_relay(node: Satellite, options: object) -> Process[None]:
    """With no relay to choose among them, all clients train in every round."""
    adam = None
    for _ in node.rounds():
        trained = yield Train(supervised, model=node.deployed, batch=node.rows, adam=adam)
        node.deploy(trained.weights)
        adam = trained.adam
