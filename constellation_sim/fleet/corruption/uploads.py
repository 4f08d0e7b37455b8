"""Bit flips and hostile values, in what clients send. Pending weights stay pending."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import torch
from torch import Tensor

from constellation_sim.fleet.corruption.settings import Corruption
from constellation_sim.fleet.corruption.targets import Corrupted
from learning.messages import mapped, weights_in
from learning.mission import Mission
from learning.models.networks import Network
from learning.records import Peer
from learning.rows import Rows
from learning.seeds import stream
from learning.weights import Change, Weights, derived

LARGEST = 1e30
"""Flipped values are clipped here, so that sums and differences of them stay finite."""
ABSURD = 1e4
"""No trained weight or scaled row comes near this size."""
_INTEGERS = {2: torch.int16, 4: torch.int32, 8: torch.int64}


class Uploads:
    """Changes the replies and letters of corrupted clients, before the codec sees them."""

    def __init__(
        self,
        corrupted: Sequence[Corrupted],
        mission: Mission,
        deployed: Callable[[Peer], Weights],
        counts: Counter[str],
    ) -> None:
        """`counts` is told how many bits were `flipped`, and made a value `invalid` or `absurd`."""
        self._mission, self._deployed, self._counts = mission, deployed, counts
        self._scales: dict[str, float] = {}
        self._upsets: dict[str, list[tuple[Corruption, np.random.Generator]]] = defaultdict(list)
        for name, settings, clients in corrupted:
            for client in clients:
                if settings.kind == "sign_flip":  # a client that is chosen twice is hostile once
                    self._scales[client] = max(settings.scale, self._scales.get(client, 0))
                elif settings.kind == "bit_flips":
                    random = stream(mission.seed, "bit flips", name, client)
                    self._upsets[client].append((settings, random))
        self._received: WeakValueDictionary[int, Any] = WeakValueDictionary()
        """By identity, what hostile clients were sent. If they pass it on, it is not their own."""
        self._latest: dict[tuple[Peer, Network], Weights] = {}

    def sent_to(self, receiver: Peer, message: Any) -> None:
        if receiver.name in self._scales:
            mapped(message, self._remember)
            for weights in weights_in(message):
                self._latest[receiver, weights.network] = weights

    def _remember(self, part: Any) -> Any:
        if isinstance(part, Weights | Tensor | np.ndarray) or hasattr(part, "sign_flipped"):
            with suppress(TypeError):  # a tuple takes no weak reference, and is never passed on
                self._received[id(part)] = part
        return part

    def sent_by(self, sender: Peer, message: Any, download: Any) -> Any:
        """What leaves the sender. `download` is the message that this one answers, if any."""
        if scale := self._scales.get(sender.name):
            bases = {weights.network: weights for weights in weights_in(download)}
            message = mapped(message, partial(self._hostile, sender, bases, scale))
        for settings, random in self._upsets.get(sender.name, ()):
            message = mapped(message, partial(self._upset, settings, random))
        return message

    def _hostile(
        self, sender: Peer, bases: Mapping[Network, Weights], scale: float, part: Any
    ) -> Any:
        match part:
            case _ if id(part) in self._received:
                return part
            case _ if hasattr(part, "sign_flipped"):
                return part.sign_flipped(scale)
            case Weights():
                base = bases.get(part.network) or self._base(sender, part)
                size = part.network.trainable_size
                return part.with_values(derived(partial(_reversed, size, scale), part, base))
            case Change():
                return part * -scale
            case Rows():
                columns = {name: _of_floats(_opposite, own) for name, own in part.columns.items()}
                return replace(part, x=_opposite(part.x), columns=columns)
        return _of_floats(_opposite, part)

    def _base(self, sender: Peer, weights: Weights) -> Weights:
        """What an update is taken against, where the message answers no download of weights."""
        deployed, network = self._deployed(sender), weights.network
        if deployed.network == network and deployed is not weights:
            return deployed
        return self._latest.get((sender, network)) or self._mission.initial_weights(network)

    def _upset(self, settings: Corruption, random: np.random.Generator, part: Any) -> Any:
        def flips(values: int, bits: int = 32) -> Callable[[Tensor], Tensor]:
            # Drawn at once, so that the luck does not depend on when pending values are read.
            count = random.binomial(values * bits, settings.bit_error_rate)
            places, bit = np.divmod(random.choice(values * bits, count, replace=False), bits)
            return partial(self._flipped, places, bit, settings.range_check)

        match part:
            case Weights():
                return part.with_values(derived(flips(part.network.trainable_size), part))
            case Change():
                return Change(derived(flips(part.size), part), part.size)
        return _of_floats(lambda own: flips(own.numel(), 8 * own.element_size())(own), part)

    def _flipped(
        self, places: np.ndarray, bits: np.ndarray, range_check: bool, tensor: Tensor
    ) -> Tensor:
        values = tensor.detach().flatten().clone()
        words = values.view(_INTEGERS[values.element_size()]).numpy()
        np.bitwise_xor.at(words, places, np.left_shift(1, bits).astype(words.dtype))
        struck = torch.from_numpy(np.unique(places))
        results = values[struck].double()
        valid = results.abs() <= ABSURD if range_check else results.isfinite()
        results = results.where(valid, 0).clamp(-LARGEST, LARGEST)
        absurd = results.abs() > ABSURD
        self._counts.update(
            flipped=len(bits), invalid=int((~valid).sum()), absurd=int(absurd.sum())
        )
        values[struck] = results.to(values.dtype)
        return values.view(tensor.shape)


def _reversed(trainable: int, scale: float, values: Tensor, base: Tensor) -> Tensor:
    """Running statistics stay, since a reversed variance could be negative."""
    update = values[:trainable] - base[:trainable]
    return torch.cat([base[:trainable] - scale * update, values[trainable:]])


def _opposite(tensor: Tensor) -> Tensor:
    """Values that are never negative, such as probabilities, are mirrored within their range."""
    if not tensor.numel() or tensor.min() < 0:
        return -tensor
    return tensor.max() - tensor + tensor.min()


def _of_floats(function: Callable[[Tensor], Tensor], part: Any) -> Any:
    """Labels, counts and plain numbers stay as they are."""
    if isinstance(part, np.ndarray) and part.dtype.kind == "f":
        return function(torch.from_numpy(np.array(part, order="C"))).numpy()
    return function(part) if isinstance(part, Tensor) and part.is_floating_point() else part
