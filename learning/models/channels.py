"""Line rows up with a network's inputs by the names of their channels."""

from collections.abc import Iterable
from functools import cache
from itertools import chain
from typing import TypeAlias

import torch
from torch import Tensor
from torch.nn.functional import pad

Channels: TypeAlias = tuple[str, ...]
"""A name for each column, in order. Empty where the columns have none, as features do."""


def all_channels(parts: Iterable[Channels]) -> Channels:
    """Each name once: those of the widest part in its order, then those that it lacks."""
    return tuple(dict.fromkeys(chain(*sorted(parts, key=len, reverse=True))))


def lined_up(x: Tensor, given: Channels, wanted: Channels) -> Tensor:
    """The `wanted` channels of `x`, whose last axis is `given`. Unnamed columns stay as they are.

    A channel that `x` lacks is 0, which is every channel's mean after scaling.
    """
    if not given or not wanted or given == wanted:
        return x
    return pad(x, (0, 1)).index_select(-1, _columns(given, wanted, x.device))


@cache  # A captured CUDA graph can copy nothing to the device, and needs the index kept alive.
def _columns(given: Channels, wanted: Channels, device: torch.device) -> Tensor:
    places = {name: place for place, name in enumerate(given)}
    return torch.tensor([places.get(name, len(given)) for name in wanted], device=device)
