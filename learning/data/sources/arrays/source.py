"""Split, partition and scale rows of any shape. They keep it, and bytes stay bytes."""

import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np

from learning.data.audit.copies import originals
from learning.data.dataset import Dataset, Holder, Labelled
from learning.data.files import require
from learning.data.settings import ArraysSettings
from learning.data.sources.arrays import axes, images, npz
from learning.data.splitting.holdout import HeldOut
from learning.data.splitting.partition import numbered_classes
from learning.data.splitting.pool import PooledRows, partition_rows
from learning.inputs.errors import SettingError


def input_files(settings: ArraysSettings) -> list[Path]:
    path = require(settings.file, "data.file")
    return images.image_files(path) if path.is_dir() else [path]


def load(
    settings: ArraysSettings, holders: Sequence[Holder], seed: int, start: datetime | None
) -> Dataset:
    path = require(settings.file, "data.file")
    x, labels, test = (images if path.is_dir() else npz).read_labelled(path)
    axis = "first" if path.is_dir() else axes.channel_axis(x.shape[1:], settings.channel_axis)
    saved_shape, x = x.shape[1:], axes.channels_first(x, axis)
    shape = axes.planes_shape(x.shape[1:], axis)
    if settings.channels and shape[1:]:
        raise SettingError("data.channels", "signals and images are read whole; set it to null")

    names, codes = np.unique(labels, return_inverse=True)
    y, classes, normal = numbered_classes(names.tolist(), codes, settings.normal)
    flat = x.reshape(len(x), -1)
    pool = PooledRows(
        flat,
        y,
        axes.value_names(shape),
        tuple(classes),
        normal,
        test=None if test is None else HeldOut(test, "data.file", "the data's own"),
        event=None if settings.split == "random" else np.arange(len(y)),
        original=originals(flat, y),
        notes=(_note(shape),) if shape[1:] else (),
        window=math.prod(shape[1:]),
    )
    dataset = partition_rows(pool, settings, holders, seed)
    reading = {"shape": saved_shape, "channel_axis": axis, "bytes": x.dtype == np.uint8}
    dataset = replace(dataset, files={path: None}, reading={"arrays": reading})
    return _shaped(dataset, x.shape[1:], shape) if shape[1:] else dataset


def _note(shape: tuple[int, ...]) -> str:
    if len(shape) == 2:
        return f"Each row is {shape[0]} signal(s) of {shape[1]} samples (data.channel_axis)."
    return f"Each row is an image of {shape[2]} x {shape[1]} pixels in {shape[0]} plane(s)."


def _shaped(dataset: Dataset, held: tuple[int, ...], shape: tuple[int, ...]) -> Dataset:
    def unfolded(rows: Labelled) -> Labelled:
        return replace(rows, x=rows.x.reshape(len(rows), *held))

    clients = tuple(
        replace(client, train=unfolded(client.train), validation=unfolded(client.validation))
        for client in dataset.clients
    )
    platforms = {
        name: replace(own, test=unfolded(own.test), reference=unfolded(own.reference), shape=shape)
        for name, own in dataset.platforms.items()
    }
    return replace(dataset, clients=clients, platforms=platforms)
