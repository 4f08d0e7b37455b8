"""The same work as it is usually done without this package. Each runs as its own process.

python -m tests.benchmarks.peers table TABLE DEVICE
python -m tests.benchmarks.peers images NPZ DEVICE
python -m tests.benchmarks.peers fleet ROUNDS DEVICE
python -m tests.benchmarks.peers passes STATIONS SATELLITES
"""

import math
import sys
import time
from functools import partial

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from tests.benchmarks.digits import LeNet


def fedavg(model, clients, test, optimizer, *, rounds, per_round, epochs, batch_size, device):
    """Textbook PyTorch: a DataLoader, a `torch.optim` optimiser, and one client after another.

    Prints the seconds of the last round, and the accuracy.
    """
    model.to(device)
    loaders = [DataLoader(TensorDataset(*rows), batch_size, shuffle=True) for rows in clients]
    shared = nn.utils.parameters_to_vector(model.parameters()).detach()
    for _ in range(rounds):
        began, total = time.perf_counter(), torch.zeros_like(shared)
        for client in torch.randperm(len(loaders))[:per_round]:
            nn.utils.vector_to_parameters(shared.clone(), model.parameters())
            own = optimizer(model.parameters())
            for _ in range(epochs):
                for inputs, labels in loaders[client]:
                    own.zero_grad()
                    loss = nn.functional.cross_entropy(model(inputs.to(device)), labels.to(device))
                    loss.backward()
                    own.step()
            total += nn.utils.parameters_to_vector(model.parameters()).detach()
        shared = total / per_round
    round_s = time.perf_counter() - began

    nn.utils.vector_to_parameters(shared, model.parameters())
    with torch.no_grad():
        answers = model.eval()(test[0].to(device)).argmax(1).cpu()
    print(round_s, (answers == test[1]).float().mean().item())


def table(path, device):
    import pandas as pd

    rows = pd.read_parquet(path)
    owner = torch.tensor(pd.factorize(rows.pop("satellite"))[0])
    y = torch.tensor(pd.factorize(rows.pop("fault"))[0])
    x = torch.tensor(rows.to_numpy())
    for_test = torch.rand(len(y)) < 0.3
    clients = [(x[own], y[own]) for own in ((owner == n) & ~for_test for n in owner.unique())]
    layers = []
    for fan_in, fan_out in ((x.shape[1], 512), (512, 128)):
        layers += [nn.Linear(fan_in, fan_out), nn.ReLU(), nn.Dropout(0.3)]
    model = nn.Sequential(*layers, nn.Linear(128, 128), nn.Linear(128, int(y.max()) + 1))
    work = {"rounds": 10, "per_round": 10, "epochs": 2, "batch_size": 64}
    fedavg(model, clients, (x[for_test], y[for_test]), torch.optim.Adam, **work, device=device)


class Logits(LeNet):
    def forward(self, x):
        return super().forward(x)[1]


def images(path, device):
    import numpy as np

    with np.load(path) as arrays:
        x, y = torch.tensor(arrays["x"]).flatten(1).float(), torch.tensor(arrays["y"]).long()
    x = (x - x.mean()) / x.std()
    test, learnt = torch.randperm(len(y)).tensor_split([len(y) // 5])
    clients = [(x[own], y[own]) for own in learnt.chunk(20)]
    work = {"rounds": 40, "per_round": 20, "epochs": 1, "batch_size": 10}
    sgd = partial(torch.optim.SGD, lr=0.05)
    fedavg(Logits(10), clients, (x[test], y[test]), sgd, **work, device=device)


def fleet(rounds, device):
    """The steps of the 10,000 satellites, on random rows of their size."""
    y = torch.randint(11, (10_000, 180))
    x = torch.randn(11, 26)[y] + torch.randn(*y.shape, 26)
    model = nn.Sequential(nn.Linear(26, 32), nn.ReLU(), nn.Linear(32, 32), nn.Linear(32, 11))
    work = {"rounds": int(rounds), "per_round": 1000, "epochs": 4, "batch_size": 64}
    adam = partial(torch.optim.Adam, lr=0.02)
    fedavg(model, zip(x[1:], y[1:], strict=True), (x[0], y[0]), adam, **work, device=device)


def passes(path, satellites):
    """Skyfield's `find_events`, for a day of a few satellites at 550 km, over every station."""
    import csv
    from pathlib import Path

    from sgp4.api import WGS72, Satrec
    from skyfield.api import EarthSatellite, load, wgs84

    scale = load.timescale()
    day = scale.utc(2027, 1, 1), scale.utc(2027, 1, 2)
    rows = list(csv.DictReader(Path(path).read_text("utf-8").splitlines()))
    stations = [wgs84.latlon(float(r["latitude_deg"]), float(r["longitude_deg"])) for r in rows]
    per_minute = 60 * math.sqrt(398600.8 / (6378.135 + 550) ** 3)
    began = time.perf_counter()
    for number in range(int(satellites)):
        orbit = Satrec()
        angles = (math.radians(53), number, per_minute, 2 * number)
        orbit.sgp4init(WGS72, "i", number, 28125, 0, 0, 0, 0, 0, *angles)
        satellite = EarthSatellite.from_satrec(orbit, scale)
        for station in stations:
            satellite.find_events(station, *day, altitude_degrees=25)
    print((time.perf_counter() - began) / int(satellites))


if __name__ == "__main__":
    torch.manual_seed(0)
    {peer.__name__: peer for peer in (table, images, fleet, passes)}[sys.argv[1]](*sys.argv[2:])
