"""CUDA graphs on the CPU: a capture only records operations, and a replay skips Python."""

from contextlib import nullcontext

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from learning.training.graphs import is_replayable
from learning.training.stack import Stack


class Graph(TorchDispatchMode):
    replays = 0

    def __init__(self):
        super().__init__()
        self.operations = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if operation is torch.ops.aten._local_scalar_dense.default:
            raise RuntimeError("operation not permitted when stream is capturing")
        if operation._schema.is_mutable:
            self.operations.append((operation, args, kwargs, None))
            return args[0] if operation._schema.returns else None
        result = operation(*args, **kwargs)
        if not operation.is_view:
            self.operations.append((operation, args, kwargs, result))
        return result

    @torch.no_grad()
    def replay(self):
        Graph.replays += 1
        for operation, args, kwargs, captured in self.operations:
            result = operation(*args, **kwargs)
            if captured is not None:
                for old, new in zip(tree_leaves(captured), tree_leaves(result), strict=True):
                    if old is not None:
                        old.copy_(new)


def capture_on_the_cpu(patch):
    patch.setattr(Graph, "replays", 0)
    patch.setattr(torch.cuda, "CUDAGraph", Graph)
    patch.setattr(torch.cuda, "graph", lambda graph, stream: graph)
    patch.setattr(torch.cuda, "current_stream", nullcontext)
    patch.setattr(Stack, "_captures", lambda stack: is_replayable(stack._first.job))
