"""Label new telemetry with a model that a run saved."""

from pathlib import Path

import numpy as np
import pandas as pd
import torch

from learning.data.unlabelled import read_rows
from learning.inputs.errors import InputError
from learning.inputs.names import listed, quoted, suggestion
from learning.models.channels import lined_up
from learning.saved import RESTORE, Index, load_weights, model_file, read_index
from learning.training.inference import logits_of
from learning.weights import Weights

UNMOVED = 1e-6
"""Averaging copies of the initial weights changes them by rounding, and by less than this."""


def diagnose(
    models_folder: Path,
    file: Path,
    node: str | None = None,
    platform: str | None = None,
    network_file: Path | None = None,
    *,
    seed: int | None = None,
    variable: str | None = None,
    sample_rate_hz: float | None = None,
) -> pd.DataFrame:
    """A class and a confidence for each row or window, from the relay's model or a client's.

    A row with a gap gets neither. With the run's `seed`, a model that never trained is refused.
    """
    index = read_index(models_folder)
    readable, errors = {}, []
    for name in _candidates(index, node, platform):
        channels = index.platforms[name].channels
        try:
            readable[name] = read_rows(
                file,
                channels,
                index.reading,
                platform=name,
                variable=variable,
                sample_rate_hz=sample_rate_hz,
            )
        except InputError as error:
            errors.append(error)
    if not readable:
        raise errors[0]
    # A wrong platform means a wrong scaler, so it is never guessed.
    if len(readable) > 1:
        raise InputError(
            f"{file}: has the columns of {listed(list(readable))}; say which with --platform"
        )

    [(name, (raw, where))] = readable.items()
    number = index.clients[node].model if node else index.relay[name]
    weights = load_weights(models_folder, index, number, network_file)
    path = model_file(models_folder, number)
    if seed is not None and _is_initial(weights, seed):
        raise InputError(
            f"{path}: the model of {quoted(node) if node else 'the relay'} never trained, and still"
            " has its random initial weights; use another node's, or a run in which it trained"
        )
    whole = np.isfinite(raw).all(axis=1)
    x = index.platforms[name].scaler.apply(raw if whole.all() else raw[whole])
    inputs = lined_up(torch.from_numpy(x), index.platforms[name].channels, weights.network.channels)
    best = logits_of(weights, inputs).softmax(1).max(1)
    if not best.values.isfinite().all():
        raise InputError(f"{path}: is damaged: its outputs are not finite; {RESTORE}")
    labels, confidence = np.full(len(raw), -1), np.full(len(raw), np.nan, np.float32)
    labels[whole], confidence[whole] = best.indices.numpy(), best.values.numpy()
    classes = pd.Categorical.from_codes(labels, pd.Index(index.classes))
    return where.assign(**{"class": classes}, confidence=confidence)


def _is_initial(weights: Weights, seed: int) -> bool:
    """BatchNorm's running statistics do not count, since they move even at a learning rate of 0."""
    initial, layout = weights.network.initial(seed), weights.network.layout
    return all(
        torch.allclose(tensor, initial[name], rtol=10 * UNMOVED, atol=UNMOVED)
        for name, tensor in weights.tensors().items()
        if layout[name].trainable
    )


def _candidates(index: Index, node: str | None, platform: str | None) -> list[str]:
    """The platforms whose telemetry the chosen model reads."""
    if node is None and not index.relay:
        example = next(iter(index.clients))
        raise InputError(f"this run left no model on the relay; name a client, as --node {example}")
    if node is not None and node not in index.clients:
        raise InputError(f"no client is called {quoted(node)}; {suggestion(node, index.clients)}")
    platforms = [index.clients[node].platform] if node else list(index.relay)
    if platform is not None and platform not in platforms:
        raise InputError(f"the model reads {listed(platforms)}, not {quoted(platform)}")
    return [platform] if platform else platforms
