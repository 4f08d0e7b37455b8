"""Give a user's layers their job's random numbers, though they draw from a global generator."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

Function = Callable[..., Any]
DROPOUTS = (functional.dropout, functional.dropout1d, functional.dropout2d, functional.dropout3d)
_GLOBAL_GENERATOR = threading.RLock()


def generator(seed: int) -> torch.Generator:
    return torch.Generator().manual_seed(seed)


@contextmanager
def drawing_from(own: torch.Generator) -> Iterator[None]:
    """PyTorch's global generator goes on from `own`. One thread at a time can be inside."""
    with _GLOBAL_GENERATOR:
        before = torch.get_rng_state()
        torch.set_rng_state(own.get_state())
        try:
            yield
        finally:
            own.set_state(torch.get_rng_state())
            torch.set_rng_state(before)


def dropout_mask(
    dropout: Function, shape: Sequence[int], options: Mapping[str, Any], own: torch.Generator
) -> Tensor:
    """The factors that `dropout` would draw on the CPU. A GPU's generator gives others."""
    if dropout is functional.dropout and 0 < (kept := 1 - options["p"]) < 1:
        return torch.empty(shape).bernoulli_(kept, generator=own).div_(kept)
    with drawing_from(own):
        mask: Tensor = dropout(torch.ones(shape), **options)
    return mask


def masked(h: Tensor, mask: Tensor, options: Mapping[str, Any]) -> Tensor:
    return h.mul_(mask.to(h)) if options["inplace"] else h * mask.to(h)


class Interception(TorchFunctionMode):
    """Within it, this thread's calls of PyTorch's functions go to `call`."""

    def __torch_function__(
        self,
        func: Function,
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        return self.call(func, args, kwargs or {})

    def call(self, function: Function, args: Sequence[Any], options: Mapping[str, Any]) -> Any:
        raise NotImplementedError


class OwnDraws(Interception):
    """Runs any module for one job. Only calls that may draw wait for the global generator."""

    def __init__(self, own: torch.Generator, quiet: frozenset[Function]) -> None:
        super().__init__()
        self._own, self._quiet = own, quiet

    def call(self, function: Function, args: Sequence[Any], options: Mapping[str, Any]) -> Any:
        if function in DROPOUTS and options["training"]:
            (h,) = args
            return masked(h, dropout_mask(function, h.shape, options, self._own), options)
        if function in self._quiet:
            return function(*args, **options)
        with drawing_from(self._own):
            return function(*args, **options)


class _Watch(Interception):
    def __init__(self) -> None:
        super().__init__()
        self.called: set[Function] = set()
        self.drew: set[Function] = set()

    def call(self, function: Function, args: Sequence[Any], options: Mapping[str, Any]) -> Any:
        own = generator(0)
        with drawing_from(own):
            result = function(*args, **options)
        self.called.add(function)
        if not torch.equal(own.get_state(), generator(0).get_state()):
            self.drew.add(function)
        return result


def quiet_functions(trial: Callable[[], object]) -> frozenset[Function] | None:
    """Those that `trial` calls and that never draw. None if it draws unseen, as TorchScript can."""
    unseen = generator(0)
    with drawing_from(unseen), _Watch() as watch:
        trial()
    untouched = torch.equal(unseen.get_state(), generator(0).get_state())
    return frozenset(watch.called - watch.drew) if untouched else None
