"""What a message weighs on a link, and what its receiver gets once a codec has been through it."""

import dataclasses
import math
from collections.abc import Hashable, Iterator, Mapping, MutableMapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from learning.networks import Network
from learning.rows import Rows
from learning.settings import CodecName
from learning.weights import Change, Weights

HEADER_BYTES = 64
NUMBER_BYTES = 8
LABEL_BYTES = 2
INT8_RANGE_BYTES = 8
TOP_K_ENTRY_BYTES = 8  # a float32 and its index
FLOAT16_MAX = torch.finfo(torch.float16).max


class Codec(NamedTuple):
    name: CodecName = "none"
    top_k_fraction: float = 1.0


class Packet(NamedTuple):
    value: Any
    """What the receiver gets."""
    size_bytes: int
    raw_rows: int


def pack(
    message: Any,
    codec: Codec,
    residuals: MutableMapping[Hashable, Tensor],
    download: Any = None,
) -> Packet:
    """Measure and code a message: tensors, weights, rows and numbers, in any plain containers.

    Only float32 tensors are coded, so labels, counts and raw rows arrive exactly. `top_k` thins
    changes, and weights that can be sent as a change to those in `download`, which both ends hold.
    What it leaves out is kept in `residuals`, and added to the next message.
    """
    packer = _Packer(codec, residuals, {w.network: w for w in _weights_in(download)})
    value = packer.pack(message, ())
    return Packet(value, HEADER_BYTES + packer.size_bytes, packer.raw_rows)


def _fields(message: Any) -> Mapping[Any, Any] | None:
    """The parts of a container, or None for anything else."""
    if isinstance(message, Mapping):
        return message
    if isinstance(message, tuple | list):
        return dict(enumerate(message))
    if dataclasses.is_dataclass(message) and not isinstance(message, Network):
        return {field.name: getattr(message, field.name) for field in dataclasses.fields(message)}
    return None


def _rebuilt(container: Any, fields: dict[Any, Any]) -> Any:
    if isinstance(container, Mapping):
        return fields
    if isinstance(container, tuple | list):
        return getattr(container, "_make", type(container))(fields.values())
    return dataclasses.replace(container, **fields)


def _weights_in(message: Any) -> Iterator[Weights]:
    if isinstance(message, Weights):
        yield message
    else:
        for part in (_fields(message) or {}).values():
            yield from _weights_in(part)


@dataclasses.dataclass
class _Packer:
    codec: Codec
    residuals: MutableMapping[Hashable, Tensor]
    bases: Mapping[Network, Weights]
    size_bytes: int = 0
    raw_rows: int = 0

    def pack(self, part: Any, place: tuple[Hashable, ...]) -> Any:
        match part:
            case Weights():
                return self._weights(part, place)
            case Change() if self.codec.name == "top_k":
                return Change(self._thinned(part.values, place))
            case Rows():
                return self._rows(part)
            case Tensor():
                return self._tensor(part)
            case np.ndarray():
                return self._tensor(torch.tensor(part)).numpy()
            case str():
                self.size_bytes += len(part.encode())
            case int() | float() | np.number() | np.bool_():
                self.size_bytes += NUMBER_BYTES
            case _ if (fields := _fields(part)) is not None:
                packed = {key: self.pack(value, (*place, key)) for key, value in fields.items()}
                return _rebuilt(part, packed)
            case _ if part is not None:
                raise TypeError(f"a message cannot hold a {type(part).__name__}; send tensors")
        return part

    def _weights(self, weights: Weights, place: tuple[Hashable, ...]) -> Weights:
        network = weights.network
        if self.codec.name in ("float16", "int8"):
            tensors = {name: self._tensor(tensor) for name, tensor in weights.tensors().items()}
            return weights.with_values(network.flatten(tensors))
        if self.codec.name == "top_k" and network in self.bases:
            # Running statistics go whole: a variance with a late correction could turn negative.
            trainable = network.trainable_size
            base = self.bases[network].values[:trainable]
            change = self._thinned(weights.values[:trainable] - base, place)
            statistics = self._tensor(weights.values[trainable:])
            return weights.with_values(torch.cat([base + change, statistics]))
        self.size_bytes += weights.values.nbytes
        return weights

    def _rows(self, rows: Rows) -> Rows:
        self.size_bytes += LABEL_BYTES * len(rows)
        if rows.raw:
            self.raw_rows += len(rows)
            self.size_bytes += rows.x.nbytes
        columns = {name: self._tensor(column) for name, column in rows.columns.items()}
        return dataclasses.replace(
            rows, x=rows.x if rows.raw else self._tensor(rows.x), columns=columns
        )

    def _tensor(self, tensor: Tensor) -> Tensor:
        coded = tensor.dtype == torch.float32 and tensor.numel() > 0
        if coded and self.codec.name == "float16":
            self.size_bytes += 2 * tensor.numel()
            return tensor.clamp(-FLOAT16_MAX, FLOAT16_MAX).half().float()
        if coded and self.codec.name == "int8":
            self.size_bytes += tensor.numel() + INT8_RANGE_BYTES
            low, high = tensor.aminmax()
            step = (high - low) / 255
            return low + ((tensor - low) / step).round() * step if step > 0 else tensor
        self.size_bytes += tensor.nbytes
        return tensor

    def _thinned(self, change: Tensor, place: tuple[Hashable, ...]) -> Tensor:
        kept = math.ceil(self.codec.top_k_fraction * change.numel())
        if kept * TOP_K_ENTRY_BYTES >= change.nbytes:
            return self._tensor(change)
        key = (place, change.shape)
        owed = (change + self.residuals.get(key, 0)).flatten()
        largest = owed.abs().topk(kept, sorted=False).indices
        sent = torch.zeros_like(owed).index_copy_(0, largest, owed[largest])
        self.residuals[key] = (owed - sent).view_as(change)
        self.size_bytes += kept * TOP_K_ENTRY_BYTES
        return sent.view_as(change)
