"""FedSat (Razmi et al., 2022): keep the mean of every client's latest upload, one at a time."""

from collections import Counter
from dataclasses import dataclass, field

from learning import Fleet, Peer, Process, Training, Weights
from learning.methods.asynchronous import Arrival, Schedule, serve
from learning.methods.fedavg import Update, average, local_update

Options = Schedule


@dataclass
class LatestUploads:
    """Each client's previous upload, and the rows of all the clients heard from, by platform."""

    training: Training
    previous: dict[Peer, Update] = field(default_factory=dict)
    rows: Counter[str] = field(default_factory=Counter)

    def merge(self, model: Weights, arrival: Arrival) -> Weights:
        """A first upload takes its share from the model, so the initial weights keep none."""
        client = arrival.client
        upload, rows = Update(*arrival.value)
        earlier, earlier_rows = self.previous.get(client, Update(model, 0))
        self.rows[client.platform] += rows - earlier_rows
        self.previous[client] = Update(upload, rows)
        if self.training.aggregation != "mean":
            own = (own for peer, own in self.previous.items() if peer.platform == client.platform)
            return average(own, self.training)
        total = max(self.rows[client.platform], 1)
        grown = (earlier - model) * ((rows - earlier_rows) / total)  # Rows arrive in a mission.
        return model + (upload - earlier) * (rows / total) + grown


def relay(fleet: Fleet, options: Options) -> Process[None]:
    yield from serve(fleet, options, local_update, LatestUploads(fleet.mission.training).merge)
