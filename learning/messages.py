"""What a message weighs on a link, and what its receiver gets once a codec has been through it."""

import dataclasses
import math
from collections.abc import Callable, Hashable, Iterator, Mapping, MutableMapping
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from learning.models.networks import Network
from learning.raw_rows import Telemetry
from learning.rows import Rows
from learning.settings import CodecName
from learning.weights import Change, Weights, derived

HEADER_BYTES = 64
"""What every message weighs, apart from its content."""
NUMBER_BYTES = 8
"""What a plain number weighs in a message."""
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


class Broadcast:
    """A message for many receivers: it is measured and coded once, and all hold the one copy.

    Send it in place of the value, as the whole message. Each receiver gets the value itself, as it
    was when first sent, and must not change it. Each is still sent its own bytes.

    Parameters
    ----------
    value
        Anything that a message can hold. `top_k` leaves it whole.
    """

    def __init__(self, value: Any) -> None:
        self._value = value
        self._packet: Packet | None = None

    def _packed(self, codec: Codec, telemetry: Telemetry | None) -> Packet:
        if self._packet is None:
            codec = Codec() if codec.name == "top_k" else codec
            self._packet, self._value = pack(self._value, codec, {}, None, telemetry), None
        return self._packet


def pack(
    message: Any,
    codec: Codec,
    residuals: MutableMapping[Hashable, Tensor],
    download: Any = None,
    telemetry: Telemetry | None = None,
) -> Packet:
    """Measure and code a message: tensors, weights, rows and numbers, in any plain containers.

    Only float32 tensors are coded, so labels, counts and raw rows arrive exactly. `top_k` thins
    changes, and weights that can be sent as a change to those in `download`, which both ends hold.
    What it leaves out is kept in `residuals`, and added to the next message. Tensors that hold
    rows of the sender's `telemetry` count as raw rows. The packet shares no memory with `message`.
    """
    if isinstance(message, Broadcast):
        return message._packed(codec, telemetry)
    bases = {w.network: w for w in weights_in(download)} if codec.name == "top_k" else {}
    packer = _Packer(codec, residuals, bases, telemetry or Telemetry([]))
    value = packer.pack(message, ())
    return Packet(value, HEADER_BYTES + packer.size_bytes, packer.raw_rows)


_snapshots: WeakKeyDictionary[Weights, Weights] = WeakKeyDictionary()


def snapshot(weights: Weights) -> Weights:
    """A copy. All who are sent the same weights share it, so it is scored and saved once."""
    copy = _snapshots.get(weights)
    if copy is None or not (weights.pending or torch.equal(copy.values, weights.values)):
        copy = _snapshots[weights] = weights.with_values(derived(_copied, weights))
    return copy


def _copied(tensor: Tensor) -> Tensor:
    return tensor.detach().clone()


def _coded_bytes(codec: CodecName, values: int) -> int:
    """Of so many float32 values in one tensor."""
    if codec == "int8" and values:
        return values + INT8_RANGE_BYTES
    return values * (2 if codec == "float16" else 4)


def _coded(codec: CodecName, tensor: Tensor) -> Tensor:
    if codec == "float16":
        return tensor.clamp(-FLOAT16_MAX, FLOAT16_MAX).half().float()
    if codec == "int8" and tensor.numel():
        low, high = tensor.aminmax()
        if (step := (high - low) / 255) > 0:
            return low + ((tensor - low) / step).round() * step
    return _copied(tensor)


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


def mapped(message: Any, function: Callable[[Any], Any]) -> Any:
    """With each part put through `function`. A container that it leaves as it is, is opened."""
    if (result := function(message)) is not message or (fields := _fields(message)) is None:
        return result
    return _rebuilt(message, {key: mapped(part, function) for key, part in fields.items()})


def weights_in(message: Any) -> Iterator[Weights]:
    if isinstance(message, Weights):
        yield message
    else:
        for part in (_fields(message) or {}).values():
            yield from weights_in(part)


@dataclasses.dataclass
class _Packer:
    codec: Codec
    residuals: MutableMapping[Hashable, Tensor]
    bases: Mapping[Network, Weights]
    telemetry: Telemetry
    size_bytes: int = 0
    raw_rows: int = 0

    def pack(self, part: Any, place: tuple[Hashable, ...]) -> Any:
        match part:
            case Weights():
                return self._weights(part, place)
            case Change() if self.codec.name == "top_k":
                return Change(self._thinned(part.values, place))
            case Change() if part.pending:
                self.size_bytes += _coded_bytes(self.codec.name, part.size)
                return Change(derived(partial(_coded, self.codec.name), part), part.size)
            case Change():
                return Change(self.pack(part.values, place))
            case Rows():
                return self._rows(part)
            case Tensor():
                self.raw_rows += self.telemetry.rows_in(part)
                return self._tensor(part)
            case np.ndarray():
                return self.pack(torch.from_numpy(np.array(part, order="C")), place).numpy()
            case str():
                self.size_bytes += len(part.encode())
            case int() | float() | np.number() | np.bool_():
                self.size_bytes += NUMBER_BYTES
            case _ if (fields := _fields(part)) is not None:
                self.raw_rows += self.telemetry.rows_in_numbers(list(fields.values()))
                packed = {key: self.pack(value, (*place, key)) for key, value in fields.items()}
                return _rebuilt(part, packed)
            case _ if part is not None:
                raise TypeError(f"a message cannot hold a {type(part).__name__}; send tensors")
        return part

    def _weights(self, weights: Weights, place: tuple[Hashable, ...]) -> Weights:
        network = weights.network
        if (codec := self.codec.name) in ("float16", "int8"):

            def coded(values: Tensor) -> Tensor:
                tensors = network.split(values).items()
                return network.flatten({name: _coded(codec, tensor) for name, tensor in tensors})

            sizes = (math.prod(entry.shape) for entry in network.layout.values())
            self.size_bytes += sum(_coded_bytes(codec, size) for size in sizes)
            return weights.with_values(derived(coded, weights))
        if network in self.bases:
            # Running statistics go whole: a variance with a late correction could turn negative.
            trainable = network.trainable_size
            base = self.bases[network].values[:trainable]
            change = self._thinned(weights.values[:trainable] - base, (*place, network))
            statistics = self._tensor(weights.values[trainable:])
            return weights.with_values(torch.cat([base + change, statistics]))
        self.size_bytes += 4 * weights.size if weights.pending else weights.values.nbytes
        return snapshot(weights)

    def _rows(self, rows: Rows) -> Rows:
        self.size_bytes += LABEL_BYTES * len(rows)
        self.raw_rows += len(rows) if rows.raw else self.telemetry.rows_in(rows.x)
        x = self._exact(rows.x) if rows.raw else self._tensor(rows.x)
        columns = {name: self._tensor(column) for name, column in rows.columns.items()}
        return dataclasses.replace(rows, x=x, y=rows.y.clone(), columns=columns)

    def _exact(self, tensor: Tensor) -> Tensor:
        self.size_bytes += tensor.nbytes
        return _copied(tensor)

    def _tensor(self, tensor: Tensor) -> Tensor:
        if tensor.dtype != torch.float32:
            return self._exact(tensor)
        self.size_bytes += _coded_bytes(self.codec.name, tensor.numel())
        return _coded(self.codec.name, tensor)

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
