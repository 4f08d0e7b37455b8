"""Set the CPU up for many small float32 products, with one core to each thread."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import torch
from threadpoolctl import threadpool_limits

KEPT_BYTES = 31 * 2**20
"""glibc keeps freed blocks up to the largest size that it has freed, if that is under 32 MiB."""
# What oneDNN costs beyond MKL, as the FLOPs on which it makes that up: for the calls of one step,
# and for compiling the kernels of a stack of a new shape.
STEP_FLOPS = 20e6
SHAPE_FLOPS = 750e6
_PRODUCTS = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
_BY_ONEDNN = "bf16"
"""PyTorch hands float32 products to oneDNN only with this leave to round them."""


def prepare_worker() -> None:
    torch.set_num_threads(1)
    # Adam's moments decay into denormals wherever a gradient stays zero. This is per thread.
    torch.set_flush_denormal(True)


@contextmanager
def tuned_processor() -> Iterator[None]:
    """These settings hold for the whole process, so they are put back at the end."""
    with ExitStack() as undo:
        undo.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1)
        undo.enter_context(threadpool_limits(1, "blas"))
        undo.callback(setattr, _PRODUCTS, "fp32_precision", _PRODUCTS.fp32_precision)
        # Otherwise each step's gradients go back to the system, and return as page faults.
        torch.empty(KEPT_BYTES, dtype=torch.uint8)
        yield


def choose_products(flops: float, steps: int, shapes: int) -> None:
    """Choose the faster library for so much training, and for the scoring that follows it.

    Call it within `tuned_processor`, while no worker is busy.
    """
    if _onednn_is_faster_and_exact():
        pays = flops > steps * STEP_FLOPS + shapes * SHAPE_FLOPS
        _PRODUCTS.fp32_precision = _BY_ONEDNN if pays else "ieee"


def compiles_each_shape() -> bool:
    return bool(_PRODUCTS.fp32_precision == _BY_ONEDNN)


@cache
def _onednn_is_faster_and_exact() -> bool:
    """On AMD's cores MKL leaves AVX-512 unused, and oneDNN is twice as fast.

    oneDNN takes its leave to round only on matrix units (AMX), which these cores lack. A product
    that needs all 24 bits of a float32 confirms that.
    """
    if not hasattr(torch.cpu, "get_capabilities"):
        return False
    core = torch.cpu.get_capabilities()
    if "AMD" not in core.get("cpu_name", "") or not core.get("avx512_bf16") or core.get("amx_bf16"):
        return False
    fine, identity = torch.full((2, 128, 128), 1 + 2**-23), torch.eye(128).repeat(2, 1, 1)
    with tuned_processor():
        _PRODUCTS.fp32_precision = _BY_ONEDNN
        return torch.equal(fine @ identity, fine) and torch.equal(identity[0] @ fine[0], fine[0])
