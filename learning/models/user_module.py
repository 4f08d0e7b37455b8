"""The passes of a user's module: folded where a trial shows that to be the same, or else plain."""

import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

import torch
from torch import Tensor, nn

from learning.models.draws import Function, OwnDraws, drawing_from, generator, quiet_functions
from learning.models.folding import Folded, UnfoldableError
from learning.models.networks import Output

_TRIAL_JOBS, _TRIAL_ROWS = 3, 5
_TRIAL_TOLERANCE = 1e-4
"""Of the largest output. Rounding stays well below it."""
Tensors = Mapping[str, Tensor]


class UserModule:
    """Each thread builds a module of its own, so that none waits for another.

    `start` has the tensors that each job holds, with values on which to try the module.
    """

    def __init__(self, build: Callable[[], nn.Module], start: Tensors, inputs: int) -> None:
        self._build = build
        self._modules: dict[int, nn.Module] = {}
        random = generator(0)
        x = torch.randn(_TRIAL_JOBS, _TRIAL_ROWS, inputs, generator=random)

        def varied(tensor: Tensor) -> Tensor:
            """No two jobs' are alike, and no layer is switched off by weights of 0."""
            factors, shifts = torch.rand(2, _TRIAL_JOBS, *tensor.shape, generator=random).unbind()
            return tensor * (0.5 + factors) + 0.05 * shifts * (tensor == 0)

        tensors = {name: varied(tensor) for name, tensor in start.items()}
        self._quiet: frozenset[Function] | None = None
        self._module(training=False)
        with suppress(Exception), torch.no_grad():  # a fault shows in the pass that meets it
            self._quiet = quiet_functions(
                lambda: [self._called(_job(tensors, 0), x[0], mode) for mode in (True, False)]
            )
        self.folds = self._quiet is not None and self._agrees(tensors, x[:1])
        """Whether one job's pass can be folded, which gains channels-last."""
        self.stacks = self.folds and self._agrees(tensors, x) and self._parts_rows(tensors, x)
        """Whether several jobs' can, with padding."""
        self._modules.clear()

    def run(
        self, tensors: Tensors, x: Tensor, seeds: Sequence[int] | None, batch_rows: Sequence[int]
    ) -> Output:
        """As `Network.forward`. In training each job has a seed, and the rows of its full batch."""
        if torch.compiler.is_exporting():
            outputs = self._called(_job(tensors, 0), x.squeeze(0), training=False)
            return Output(*(output.unsqueeze(0) for output in outputs))
        if self.folds:
            with suppress(UnfoldableError):
                return self._folded(tensors, x, seeds, batch_rows)
        return self._plain(tensors, x, seeds)

    def _module(self, training: bool) -> nn.Module:
        if (module := self._modules.get(threading.get_ident())) is None:
            module = self._modules[threading.get_ident()] = self._build().train(training)
        return module if module.training == training else module.train(training)

    def _folded(
        self, tensors: Tensors, x: Tensor, seeds: Sequence[int] | None, batch_rows: Sequence[int]
    ) -> Output:
        module, (jobs, rows, _) = self._module(seeds is not None), x.shape
        own = (*module.named_parameters(), *module.named_buffers())
        stacked = {id(tensor): tensors.get(name) for name, tensor in own}
        generators = list(map(generator, seeds or [0] * jobs))
        joined = x.flatten(0, 1)
        with Folded(stacked, rows, generators, batch_rows):
            outputs = module(joined)
        return Output(*(output.contiguous().unflatten(0, (jobs, rows)) for output in outputs))

    def _plain(self, tensors: Tensors, x: Tensor, seeds: Sequence[int] | None) -> Output:
        outputs = []
        self._module(seeds is not None)  # so that building it takes none of the job's numbers
        for job, seed in enumerate(seeds or [0] * len(x)):
            own, rows, random = _job(tensors, job), x[job], generator(seed)
            with drawing_from(random) if self._quiet is None else OwnDraws(random, self._quiet):
                outputs.append(self._called(own, rows, seeds is not None))
        return Output(*map(torch.stack, zip(*outputs, strict=True)))

    def _called(self, own: Tensors, x: Tensor, training: bool) -> Output:
        module = self._module(training)
        buffers = module.named_buffers()
        counters = {name: t.to(x.device, copy=True) for name, t in buffers if name not in own}
        return Output(*torch.func.functional_call(module, {**own, **counters}, (x,)))

    @torch.no_grad()
    def _agrees(self, tensors: Tensors, x: Tensor) -> bool:
        """Whether a folded pass gives the plain one's outputs, in training and in eval mode."""

        def copy() -> Tensors:
            return {name: tensor[: len(x)].clone() for name, tensor in tensors.items()}

        with suppress(Exception):
            return all(
                ours.shape == plain.shape
                and (ours - plain).abs().max() <= _TRIAL_TOLERANCE * plain.abs().max()
                for seeds in (range(len(x)), None)
                for ours, plain in zip(
                    self._folded(copy(), x.clone(), seeds, [_TRIAL_ROWS] * len(x)),
                    self._plain(copy(), x.clone(), seeds),
                    strict=True,
                )
            )
        return False

    @torch.no_grad()
    def _parts_rows(self, tensors: Tensors, x: Tensor) -> bool:
        """NaN in all other rows would reach a row that depends on them, however faintly.

        That row is of zeros, as padding is, on which the module must stay finite too.
        """
        poisoned = torch.full_like(x, torch.nan)
        poisoned[1, 1] = 0
        return all(
            output[1, 1].isfinite().all()
            for seeds in (range(len(x)), None)
            for output in self._folded(tensors, poisoned.clone(), seeds, [_TRIAL_ROWS] * len(x))
        )


def _job(tensors: Tensors, job: int) -> Tensors:
    """Unlike indexing, squeezing has a gradient that needs no copy."""
    return {name: t.squeeze(0) if len(t) == 1 else t[job] for name, t in tensors.items()}
