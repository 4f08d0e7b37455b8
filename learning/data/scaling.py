"""Scale each platform's rows with statistics pooled over its clients' training rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import cast

import numpy as np

from learning.data.dataset import (
    SCALED_LIMIT,
    ClientData,
    Dataset,
    Float32s,
    Labelled,
    PlatformData,
    Raw,
    Scaler,
    cached_rows,
)
from learning.data.features import Features, Recipe
from learning.inputs.errors import InputError, SettingError
from learning.inputs.names import listed

ROUNDING_NOISE = 1e-12
"""A channel whose spread is below this share of its mean is constant. Units play no part."""
FLATTENED_SPREAD = 0.01
"""A channel is flattened when its usual rows, once scaled, span less than this."""
USUAL_PERCENTILES = (2, 98)
SAMPLED_ROWS = 1000


@dataclass(frozen=True)
class RawPlatform:
    """A platform's rows before scaling, in float32 or float64."""

    channels: tuple[str, ...]
    test: Labelled
    reference: Labelled


def scaled_dataset(
    classes: Sequence[str],
    normal: int | None,
    clients: Sequence[ClientData],
    platforms: Mapping[str, RawPlatform],
    *,
    synthetic: bool = False,
    notes: Sequence[str] = (),
    window: int = 1,
    recipe: Recipe | None = None,
    scaling: str = "standard",
) -> Dataset:
    """The data set of these raw rows, each at its own platform's width.

    Each run of `window` columns is one signal, and is scaled as one so that it keeps its shape.
    With a `recipe`, the rows are what its features are made from, and `channels` are its inputs.
    """
    scaled = {}
    features: dict[str, Features] = {}
    scaled_clients = list(clients)
    notes = list(notes)
    for name in dict.fromkeys(client.platform for client in clients):
        raw = platforms[name]
        own = {place: client for place, client in enumerate(clients) if client.platform == name}
        training: list[Raw] = [client.train.x for client in own.values()]
        channels, fitted = raw.channels, None
        if recipe:
            fitted = features[name] = Features.fit(recipe, channels, training)
            channels, training = fitted.channels, [fitted.apply(part) for part in training]
        scaler, constant = _fit(training, channels, window)
        if scaling != "standard":
            scaler = _by_range(training, window) if scaling == "range" else _as_it_is(training)
        if constant:
            notes.append(f"Constant in the training rows of platform {name}: {listed(constant)}.")
        can_flatten = scaling != "none" and training[0].dtype != np.uint8
        if can_flatten and (flattened := _flattened(training, scaler, channels)):
            notes.append(
                f"A few extreme values set the scale of {listed(flattened)} on platform {name}, "
                "so that the other rows hardly differ. Check for fill values such as -9999."
            )
        test, reference = (_scale(rows, fitted, scaler) for rows in (raw.test, raw.reference))
        shape = (len(channels) // window, window) if window > 1 else ()
        scaled[name] = PlatformData(
            channels, test, reference, scaler, fitted.flops if fitted else 0, shape=shape
        )
        for (place, client), x in zip(own.items(), training, strict=True):
            scaled_clients[place] = replace(
                client,
                train=_scale(replace(client.train, x=cast("Float32s", x)), None, scaler),
                validation=_scale(client.validation, fitted, scaler),
            )
    saved = {name: own.model_dump(mode="json") for name, own in features.items()}
    return Dataset(
        tuple(classes),
        normal,
        tuple(scaled_clients),
        scaled,
        synthetic,
        tuple(notes),
        reading={"features": saved} if saved else {},
    )


def model_inputs(raw: Raw, features: Features | None, scaler: Scaler) -> Float32s:
    """Raw rows as a model reads them."""
    return scaler.apply(features.apply(raw) if features else raw)


def _scale(rows: Labelled, features: Features | None, scaler: Scaler) -> Labelled:
    """Bytes stay as they are, and are scaled as they are read."""
    x = rows.x if rows.x.dtype == np.uint8 else model_inputs(rows.x, features, scaler)
    return replace(rows, x=x, y=np.ascontiguousarray(rows.y, np.int64))


def _flattened(parts: Sequence[Raw], scaler: Scaler, channels: Sequence[str]) -> list[str]:
    step = max(1, sum(map(len, parts)) // SAMPLED_ROWS)
    sample = np.concatenate([part[::step] for part in parts])
    low, high = np.percentile(sample, USUAL_PERCENTILES, axis=0)
    usual_spread = (high - low) / scaler.scale
    return list(compress(channels, (high > low) & (usual_spread < FLATTENED_SPREAD)))


def _by_range(parts: Sequence[Raw], window: int) -> Scaler:
    if parts[0].dtype == np.uint8:
        return Scaler(np.zeros(parts[0].shape[1]), np.full(parts[0].shape[1], 255.0))
    by_channel = [part.reshape(len(part), -1, window) for part in parts if len(part)]
    low = np.min([part.min(axis=(0, 2)) for part in by_channel], axis=0).astype(float)
    span = np.max([part.max(axis=(0, 2)) for part in by_channel], axis=0) - low
    return Scaler(low.repeat(window), np.where(span > 0, span, 1).repeat(window))


def _as_it_is(parts: Sequence[Raw]) -> Scaler:
    if (largest := max(float(np.abs(part).max(initial=0)) for part in parts)) > SCALED_LIMIT:
        raise SettingError(
            "data.scaling",
            f"the values reach {largest:g}, and a network's inputs are clipped at "
            f"{SCALED_LIMIT:g}; choose `standard` or `range`",
        )
    return Scaler(np.zeros(parts[0].shape[1]), np.ones(parts[0].shape[1]))


def _fit(parts: Sequence[Raw], channels: Sequence[str], window: int) -> tuple[Scaler, list[str]]:
    """The scaler, and the constant channels, which are only shifted."""
    # Sums about one of the rows keep a small spread on a large offset, and are 0 for a constant.
    origin = next(part[0, ::window] for part in parts if len(part)).astype(float).repeat(window)
    total, squares = np.zeros_like(origin), np.zeros_like(origin)
    count = sum(map(len, parts))
    with np.errstate(over="ignore", invalid="ignore"):
        for part in parts:
            step = cached_rows(part)
            for start in range(0, len(part), step):
                block = part[start : start + step] - origin
                total += np.einsum("ij->j", block)
                squares += np.einsum("ij,ij->j", block, block)
        sums = np.array([total, squares]).reshape(2, -1, window)
        shift, square = sums.mean(axis=2).repeat(window, axis=1) / count
        spread = np.sqrt(np.maximum(square - shift**2, 0))
    if not np.isfinite(spread).all():
        broken = compress(channels, ~np.isfinite(spread))
        raise InputError(
            f"the channels {listed(broken)} hold values that are missing or too large to "
            "standardise; remove fill values, or change the unit"
        )
    mean = origin + shift
    constant = spread <= ROUNDING_NOISE * np.abs(mean)
    return Scaler(mean, np.where(constant, 1, spread)), list(compress(channels, constant))
