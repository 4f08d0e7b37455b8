"""Rows of bytes, in any shape, train and score as their flat and scaled copies do."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from learning import Rows
from learning.data.dataset import Scaler
from tests.fleet.bench import ROWS, WIDTHS, clusters, simulate


def as_images(keep_bytes):
    """The bench's rows as images of two lines. Scales that are powers of 2 round nothing."""
    data = clusters()
    scalers = {p: Scaler(64.0 + np.arange(n), np.full(n, 32.0)) for p, n in WIDTHS.items()}

    def converted(rows, platform):
        raw = (rows.x * 32 + 64).clip(0, 255).astype(np.uint8)
        x = raw.reshape(len(raw), 1, 2, -1) if keep_bytes else scalers[platform].apply(raw)
        return replace(rows, x=x)

    def with_parts(whole, platform, *parts):
        return replace(whole, **{p: converted(getattr(whole, p), platform) for p in parts})

    platforms = {
        name: replace(
            with_parts(own, name, "test", "reference"),
            scaler=scalers[name],
            shape=(1, 2, WIDTHS[name] // 2),
        )
        for name, own in data.platforms.items()
    }
    clients = tuple(with_parts(own, own.platform, "train", "validation") for own in data.clients)
    return replace(data, platforms=platforms, clients=clients)


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("fedavg", {}),
        ("fedadv_id", {}),
        ("afdl", {"relay_steps": 4}),
        ("centralized", {"least_steps": 0}),
    ],
)
def test_bytes_give_the_same_models_and_scores(method, options):
    small, large = (simulate(method, options, dataset=as_images(kept)) for kept in (True, False))
    for platform, weights in small.outcome.server.items():
        assert torch.equal(weights.values, large.outcome.server[platform].values)
    for score in ("server_accuracy", "client_balanced_accuracy", "raw_rows_sent"):
        assert small.summary[score] == large.summary[score]
    if method == "centralized":
        values = 2 * 2 * ROWS["train"] * sum(WIDTHS.values())
        assert large.summary["bytes_total"] - small.summary["bytes_total"] == (4 - 1) * values


def test_bytes_without_their_scaler_are_refused():
    with pytest.raises(TypeError, match="need their scaler"):
        Rows(torch.zeros(2, 3, dtype=torch.uint8), torch.zeros(2)).inputs_for(())
