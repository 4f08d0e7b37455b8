"""Run a user's module for a whole stack in one pass, with the jobs' rows end to end.

Whatever treats each row by itself then needs no change. Layers with weights are replaced by ones
that give each job's rows that job's weights. A convolution becomes a grouped one, with a group
for each job. Its result stays grouped, and channels-last, until something needs its rows.
"""

from collections.abc import Mapping, Sequence
from itertools import repeat
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from learning.models.draws import DROPOUTS, Function, Interception, dropout_mask, masked


def _functions(names: str) -> set[Function | None]:
    """In every spelling: of `torch`, `functional` or a tensor, and in place or not."""
    homes = torch, functional, Tensor
    return {
        getattr(h, name + end, None) for h in homes for name in names.split() for end in ("", "_")
    }


_PLANEWISE = _functions(
    "relu relu6 leaky_relu elu selu celu gelu silu mish hardswish hardsigmoid hardtanh softplus "
    "sigmoid tanh max_pool1d avg_pool1d adaptive_avg_pool1d adaptive_max_pool1d "
    "max_pool2d avg_pool2d adaptive_avg_pool2d adaptive_max_pool2d"
)
_WITHOUT_WEIGHTS = {
    *_PLANEWISE,
    *_functions(
        "softmax log_softmax abs neg square clamp add sub mul div __rsub__ mean sum amax "
        "max_pool3d avg_pool3d "
        "pad interpolate reshape flatten unflatten squeeze unsqueeze permute transpose contiguous "
        "clone float cat stack chunk split __getitem__ size dim __len__"
    ),
    *(getattr(Tensor, name).__get__ for name in ("shape", "ndim", "device")),
}
"""None of them draws, or hands a value to Python. A trial shows whether they mix rows."""
_MAX_POOLS = (functional.max_pool1d, functional.max_pool2d)
_AXES = {functional.conv1d: 3, functional.conv2d: 4}
_JOB_BY_JOB = (
    functional.conv3d,
    functional.layer_norm,
    functional.group_norm,
    functional.batch_norm,
)


class UnfoldableError(Exception):
    """The module does something that only a plain pass is sure to get right."""


class Folded(Interception):
    """Within it, a module reads [jobs x rows, ...] and uses the stack's weights for its own.

    `stacked` has those by the `id` of the module's tensors, and None for its counters. Job j draws
    its dropout masks from `generators[j]`, for `batch_rows[j]` rows whatever the padding.
    """

    def __init__(
        self,
        stacked: Mapping[int, Tensor | None],
        rows: int,
        generators: Sequence[torch.Generator],
        batch_rows: Sequence[int],
    ) -> None:
        super().__init__()
        self._stacked, self._jobs, self._rows = stacked, len(generators), rows
        self._generators, self._batch_rows = generators, batch_rows
        # All are by the `id` of a grouped image. Holding on to it keeps that from being reused.
        self._grouped: dict[int, Tensor] = {}
        self._unrectified: set[int] = set()
        self._successors: dict[int, Tensor] = {}

    def call(self, function: Function, args: Sequence[Any], options: Mapping[str, Any]) -> Any:
        if not args or self._holds_weights(args[0]):
            if function is Tensor.add_ and self._stacked.get(id(args[0]), ...) is None:
                return args[0]  # BatchNorm counts its batches, and each pass starts from 0 again
            raise UnfoldableError
        h = self._latest(args[0])
        if id(h) in self._grouped and function in _PLANEWISE:
            return self._planewise(function, h, args[1:], options)
        if function in _AXES and h.ndim == _AXES[function]:
            return self._as_grouped(self._convolved(self._rectified(h), *args[1:], **options))
        args = self._in_rows(args)
        options = {name: self._in_rows(value) for name, value in options.items()}
        if function is functional.linear:
            return self._linear(*args, **options)
        if function in _JOB_BY_JOB:
            return self._job_by_job(function, args, options)
        if function in DROPOUTS:
            return self._dropped(function, args[0], options)
        if function is Tensor.view:  # which channels-last images seldom allow
            function = Tensor.reshape
        if function not in _WITHOUT_WEIGHTS or self._holds_weights((*args, *options.values())):
            raise UnfoldableError
        return function(*args, **options)

    def _as_grouped(self, image: Tensor) -> Tensor:
        self._grouped[id(image)] = image
        return image

    def _latest(self, value: Any) -> Any:
        """What has taken the place of a tensor that the module still holds."""
        while id(value) in self._successors:
            value = self._successors[id(value)]
        return value

    def _planewise(
        self, function: Function, h: Tensor, args: Sequence[Any], options: Mapping[str, Any]
    ) -> Tensor:
        """A ReLU is put off, since after max pooling it gives the same for far less work."""
        if function in (functional.relu, torch.relu):
            h = h if options.get("inplace") else h.view_as(h)
            self._unrectified.add(id(h))
        elif function in _MAX_POOLS and id(h) in self._unrectified:
            h = function(h, *args, **options).relu()
        else:
            h = function(self._rectified(h), *args, **options)
        return self._as_grouped(h)

    def _rectified(self, h: Any) -> Any:
        if id(h) in self._unrectified:
            self._successors[id(h)] = self._as_grouped(h.relu())
        return self._latest(h)

    def _in_rows(self, value: Any) -> Any:
        """From [rows, jobs x planes, ...] to [jobs x rows, planes, ...], once and for good."""
        if type(value) in (tuple, list):
            return type(value)(map(self._in_rows, value))
        if id(h := self._rectified(self._latest(value))) in self._grouped:
            planes_last = h.movedim(1, -1).unflatten(-1, (self._jobs, -1))
            self._successors[id(h)] = planes_last.movedim(-2, 0).flatten(0, 1).movedim(-1, 1)
        return self._latest(h)

    def _holds_weights(self, value: object) -> bool:
        if isinstance(value, tuple | list):
            return any(map(self._holds_weights, value))
        return id(value) in self._stacked

    def _own(self, tensor: Tensor) -> Tensor:
        if (stacked := self._stacked.get(id(tensor))) is None:
            raise UnfoldableError
        return stacked

    def _by_job(self, h: Tensor) -> Tensor:
        if len(h) % (self._jobs * self._rows or 1):
            raise UnfoldableError
        return torch.unflatten(h, 0, (self._jobs, len(h) // self._jobs))

    def _linear(self, input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        h, matrix = self._by_job(input).flatten(1, -2), self._own(weight)
        # In this order the weights' gradient comes out in their layout, and needs no copy.
        product = (
            torch.bmm(matrix, h.mT)
            if bias is None
            else torch.baddbmm(self._own(bias).unsqueeze(2), matrix, h.mT)
        )
        return product.mT.reshape(*input.shape[:-1], matrix.shape[1])

    def _convolved(
        self,
        input: Tensor,
        weight: Tensor,
        bias: Tensor | None = None,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
    ) -> Tensor:
        h, kernels = input, self._own(weight).flatten(0, 1)
        if id(h) not in self._grouped:
            h = self._by_job(h).movedim((0, 2), (-2, -1)).flatten(-2).movedim(-1, 1)
        if is_signal := h.ndim == 3:  # only images, here of height 1, can be channels-last
            h, kernels = h.unsqueeze(2), kernels.unsqueeze(2)
            stride, dilation = _across(1, stride), _across(1, dilation)
            padding = padding if isinstance(padding, str) else _across(0, padding)
        h = functional.conv2d(
            h.to(memory_format=torch.channels_last),
            kernels.to(memory_format=torch.channels_last),
            None if bias is None else self._own(bias).flatten(),
            stride,
            padding,
            dilation,
            groups * self._jobs,
        )
        return h.squeeze(2) if is_signal else h

    def _job_by_job(
        self, function: Function, args: Sequence[Any], options: Mapping[str, Any]
    ) -> Tensor:
        def each(value: Any) -> Any:
            return self._own(value).unbind() if isinstance(value, Tensor) else repeat(value)

        rows = self._by_job(args[0]).unbind() if self._jobs > 1 else args[:1]
        values = map(each, (*args[1:], *options.values()))
        results: list[Tensor] = [
            function(*own[: len(args)], **dict(zip(options, own[len(args) :], strict=True)))
            for own in zip(rows, *values, strict=False)
        ]
        return torch.cat(results) if self._jobs > 1 else results[0]

    def _dropped(self, dropout: Function, h: Tensor, options: Mapping[str, Any]) -> Tensor:
        if not options["training"]:
            return h
        mask = torch.ones(self._by_job(h).shape)
        per_row = mask.shape[1] // self._rows
        for part, own, rows in zip(mask, self._generators, self._batch_rows, strict=True):
            drawn = dropout_mask(dropout, (rows * per_row, *h.shape[1:]), options, own)
            part[: len(drawn)] = drawn[: len(part)]
        return masked(h, mask.flatten(0, 1), options)


def _across(down: int, along: int | Sequence[int]) -> tuple[int, ...]:
    return (down, along) if isinstance(along, int) else (down, *along)
