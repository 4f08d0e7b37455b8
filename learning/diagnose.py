"""Label new telemetry with a model that a run saved."""

from pathlib import Path

import pandas as pd
import torch

from learning.channels import lined_up
from learning.data.unlabelled import read_rows
from learning.inputs.errors import InputError
from learning.inputs.names import listed, quoted, suggestion
from learning.saved import Index, load_weights, read_index
from learning.training.inference import logits_of


def diagnose(
    models_folder: Path,
    file: Path,
    node: str | None = None,
    platform: str | None = None,
    network_file: Path | None = None,
    *,
    variable: str | None = None,
    sample_rate_hz: float | None = None,
) -> pd.DataFrame:
    """A class and a confidence for each row or window, from the relay's model or a client's."""
    index = read_index(models_folder)
    readable, errors = {}, []
    for name in _candidates(index, node, platform):
        channels = index.platforms[name].channels
        try:
            readable[name] = read_rows(
                file, channels, index.reading, variable=variable, sample_rate_hz=sample_rate_hz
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
    x = torch.from_numpy(index.platforms[name].scaler.apply(raw))
    x = lined_up(x, index.platforms[name].channels, weights.network.channels)
    confidence, labels = logits_of(weights, x).softmax(1).max(1)
    classes = pd.Categorical.from_codes(labels.numpy(), pd.Index(index.classes))
    return where.assign(**{"class": classes}, confidence=confidence.numpy())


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
