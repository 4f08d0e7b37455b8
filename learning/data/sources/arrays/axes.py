"""Which axis of a row holds its channels: an image's colour planes, or a window's signals."""

import numpy as np

from learning.data.sources.arrays.npz import Array
from learning.inputs.errors import SettingError

LONGEST_IMAGE = 2
"""Two axes are a grey image, unless one is more than so many times as long as the other."""


def channel_axis(shape: tuple[int, ...], stated: str | None) -> str:
    """`first`, `last` or `none`. Unless it is stated, the shorter end, but for a grey image."""
    if len(shape) > 3:
        raise SettingError(
            "data.file", f"a row has the shape {shape}; reshape it to three axes or fewer"
        )
    if stated == "none" and len(shape) == 3:
        raise SettingError(
            "data.channel_axis", f"a row has the shape {shape}; choose `first` or `last`"
        )
    if stated:
        return stated
    if len(shape) == 2 and max(shape) <= LONGEST_IMAGE * min(shape):
        return "none"
    return "last" if shape[-1] < shape[0] else "first"


def channels_first(x: Array, axis: str) -> Array:
    return np.ascontiguousarray(np.moveaxis(x, -1, 1) if axis == "last" else x)


def planes_shape(shape: tuple[int, ...], axis: str) -> tuple[int, ...]:
    """Of a row whose channels are first, if it has any: (channels, ...)."""
    return (1, *shape) if axis == "none" else shape


def value_names(shape: tuple[int, ...]) -> tuple[str, ...]:
    """`x0` for a plain column, `x0[0]` for a signal's sample, and `x0[0,0]` for a pixel."""
    cells = np.ndindex(*shape[1:])
    places = [f"[{','.join(map(str, cell))}]" if cell else "" for cell in cells]
    return tuple(f"x{channel}{place}" for channel in range(shape[0]) for place in places)
