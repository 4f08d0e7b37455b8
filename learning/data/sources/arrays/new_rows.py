"""Read new arrays or images as the flat rows that a trained model takes."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, ValidationError

from learning.data.sources.arrays import axes, images, npz
from learning.inputs.errors import InputError
from learning.inputs.names import positions


class _Reading(BaseModel):
    shape: tuple[int, ...]
    """Of a row, as it was saved."""
    channel_axis: Literal["first", "last", "none"]
    bytes: bool


def read_new_arrays(
    path: Path, channels: Sequence[str], reading: Mapping[str, Any]
) -> tuple[npz.Array, pd.DataFrame]:
    """From an NPZ or NPY file, an image or a folder of images, with each row's number or file."""
    try:
        trained = _Reading.model_validate(reading)
    except ValidationError as error:
        raise InputError("the model's saved shape of a row is damaged") from error
    held = axes.channels_first(np.empty((0, *trained.shape)), trained.channel_axis).shape[1:]
    shape = axes.planes_shape(held, trained.channel_axis)
    if path.is_dir() or path.suffix.lower() in images.SUFFIXES:
        if not (files := images.image_files(path) if path.is_dir() else [path]):
            raise InputError(f"{path}: holds no image; check the path")
        x = images.read_images(files)
        x = x.repeat(3, axis=1) if (x.shape[1], shape[0]) == (1, 3) else x
        folder = path if path.is_dir() else path.parent
        where = pd.DataFrame({"file": [file.relative_to(folder).as_posix() for file in files]})
    else:
        x = npz.read_unlabelled(path)
        if x.shape[1:] == trained.shape:
            x = axes.channels_first(x, trained.channel_axis).reshape(len(x), *shape)
        where = pd.DataFrame({"row": np.arange(len(x))})
    if x.shape[1:] != shape:
        raise InputError(
            f"{path}: a row has the shape {x.shape[1:]}, but the model was trained on rows of "
            f"{trained.shape}; give it such rows, along the first axis"
        )
    # Pixels from 0 to 1 would all pass for black, and the reverse for glaring white.
    if trained.bytes != (x.dtype == np.uint8) and not (trained.bytes and _could_be_bytes(x)):
        was = "uint8, from 0 to 255" if trained.bytes else "floating-point values"
        raise InputError(f"{path}: the model was trained on {was}; convert these rows likewise")
    flat, names = x.reshape(len(x), -1), axes.value_names(shape)
    if tuple(channels) != names:
        flat = flat[:, positions(channels, names, "data.channels", "channel")]
    return flat, where


def _could_be_bytes(x: npz.Array) -> bool:
    return bool((x == np.floor(x).clip(0, 255)).all())
