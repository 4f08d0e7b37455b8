"""A user's own `nn.Module`, behind the interface of the built-in networks."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm
from torch.nn.parameter import is_lazy
from torch.utils._python_dispatch import TorchDispatchMode

from learning.inputs.code import blaming, load_module
from learning.inputs.errors import InputError
from learning.models.channels import Channels
from learning.models.draws import drawing_from, generator
from learning.models.networks import Entry, Network, Output, Pass
from learning.models.user_module import UserModule
from learning.seeds import stream

_PROBE_ROWS = 2


def _unshaped(module: nn.Module) -> list[str]:
    tensors = (*module.named_parameters(), *module.named_buffers())
    return [name for name, tensor in tensors if is_lazy(tensor)]


class _FlopCounter(TorchDispatchMode):
    """By PyTorch's formulas. Its own counter would import its compiler, which takes a second."""

    def __init__(self) -> None:
        # Imported late, since it brings Triton, which runs of built-in networks do not need.
        from torch.utils.flop_counter import flop_registry

        super().__init__()  # type: ignore[no-untyped-call]
        self._formulas = flop_registry
        self.flops = 0

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if formula := self._formulas.get(func.overloadpacket):
            self.flops += formula(*args, **(kwargs or {}), out_val=result)
        return result


@dataclass(frozen=True)
class UserNetwork(Network):
    """What `network(inputs, classes)` in a file builds: a module giving (features, logits)."""

    file: Path
    inputs: int
    classes: int
    channels: Channels = ()

    def _built(self, seed: int) -> nn.Module:
        with (
            drawing_from(generator(int(stream(seed, "weights").integers(2**32)))),
            blaming(self.file),
        ):
            module = load_module(self.file, "network").network(self.inputs, self.classes)
            if not isinstance(module, nn.Module):
                raise InputError(f"{self.file}: `network` must return a torch.nn.Module")
            if _unshaped(module):
                # Lazy layers take their shapes, and draw their weights, in the first pass.
                with torch.no_grad():
                    module.eval()(torch.zeros(_PROBE_ROWS, self.inputs))
        if unused := _unshaped(module):
            raise InputError(
                f"{self.file}: `{unused[0]}` belongs to a lazy layer that the module does not call"
                " in eval mode; remove the layer, or give its input size"
            )
        return module

    @cached_property
    def _module(self) -> nn.Module:
        return self._built(0)

    @cached_property
    def _counters(self) -> dict[str, Tensor]:
        buffers = self._module.named_buffers()
        return {name: buffer for name, buffer in buffers if not buffer.is_floating_point()}

    @cached_property
    def layout(self) -> Mapping[str, Entry]:
        module = self._module
        norms = {name for name, part in module.named_modules() if isinstance(part, _BatchNorm)}
        entries = {
            name: Entry(tuple(t.shape), t.requires_grad, name.rpartition(".")[0] in norms)
            for name, t in (*module.named_parameters(), *module.named_buffers())
            if name not in self._counters
        }
        return dict(sorted(entries.items(), key=lambda named: not named[1].trainable))

    @cached_property
    def _probe(self) -> tuple[int, int]:
        """The feature width and the FLOPs a row, from one pass over zeros."""
        module = self._built(0).eval()
        with drawing_from(generator(0)), _FlopCounter() as counter:
            output = module(torch.zeros(_PROBE_ROWS, self.inputs))
        match output:
            case (Tensor(ndim=2) as features, Tensor() as logits) if logits.shape[1:] == (
                self.classes,
            ):
                return features.shape[1], counter.flops // _PROBE_ROWS
        raise InputError(
            f"{self.file}: the module must return (features, logits), "
            f"of shapes [rows, any width] and [rows, {self.classes}]"
        )

    @property
    def feature_width(self) -> int:
        return self._probe[0]

    @property
    def flops_per_row(self) -> int:
        return self._probe[1]

    @cached_property
    def constants(self) -> frozenset[str]:
        return frozenset(n for n, t in self._module.named_parameters() if not t.requires_grad)

    def training_flops(self, frozen: frozenset[str]) -> int:
        """Counted in one step over zeros, since only the module knows the order of its layers."""

        def tracked(_: nn.Module, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
            """As in the built-in networks, the first layer that trains counts in full."""
            return tuple(
                x.detach().requires_grad_().clone()
                if isinstance(x, Tensor) and x.is_floating_point() and not x.requires_grad
                else x
                for x in inputs
            )

        module = self._built(0).eval()
        for name in frozen:
            module.get_parameter(name).requires_grad_(False)
        for layer in module.modules():
            if not list(layer.children()) and any(t.requires_grad for t in layer.parameters()):
                layer.register_forward_pre_hook(tracked)
        with drawing_from(generator(0)), torch.enable_grad(), _FlopCounter() as counter:
            module(torch.zeros(_PROBE_ROWS, self.inputs))[1].sum().backward()
        # The counter overstates the backward pass of a grouped convolution.
        return min(counter.flops // _PROBE_ROWS, self.training_flops_per_row)

    def variant(self, **changes: Any) -> "UserNetwork":
        return replace(
            self, **{name: changes[name] for name in changes.keys() & {"inputs", "channels"}}
        )

    def initial(self, seed: int) -> Mapping[str, Tensor]:
        module = self._built(seed)
        tensors = dict((*module.named_parameters(), *module.named_buffers()))
        return {name: tensors[name].detach().float() for name in self.layout}

    @cached_property
    def _passes(self) -> UserModule:
        return UserModule(partial(self._built, 0), self.initial(0), self.inputs)

    @property
    def stackable(self) -> bool:  # type: ignore[override]
        return self._passes.stacks

    def forward(self, tensors: Mapping[str, Tensor], x: Tensor, training: Pass | None) -> Output:
        if training is None:
            return self._passes.run(tensors, x, None, ())
        seeds = [int(random.integers(2**32)) for random in training.random]
        return self._passes.run(tensors, x, seeds, training.random.mask_rows(x.shape[1]))
