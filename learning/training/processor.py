"""Set the CPU up for many small float32 products, with one core to each thread."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import torch
from threadpoolctl import threadpool_limits

KEPT_BYTES = 31 * 2**20
"""glibc keeps freed blocks up to the largest size that it has freed, if that is under 32 MiB."""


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
        if _onednn_is_faster_and_exact():
            undo.enter_context(_products_by_onednn())
        # Otherwise each step's gradients go back to the system, and return as page faults.
        torch.empty(KEPT_BYTES, dtype=torch.uint8)
        yield


@contextmanager
def _products_by_onednn() -> Iterator[None]:
    """PyTorch hands float32 products to oneDNN only with leave to round them to bfloat16."""
    products = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    before, products.fp32_precision = products.fp32_precision, "bf16"
    try:
        yield
    finally:
        products.fp32_precision = before


@cache
def _onednn_is_faster_and_exact() -> bool:
    """On AMD's cores MKL leaves AVX-512 unused, and oneDNN is twice as fast.

    oneDNN takes its leave to round only on matrix units (AMX), which these cores lack. A product
    that needs all 24 bits of a float32 confirms that.
    """
    core = torch.cpu.get_capabilities()
    if "AMD" not in core.get("cpu_name", "") or not core.get("avx512_bf16") or core.get("amx_bf16"):
        return False
    fine, identity = torch.full((2, 128, 128), 1 + 2**-23), torch.eye(128).repeat(2, 1, 1)
    with _products_by_onednn():
        return torch.equal(fine @ identity, fine) and torch.equal(identity[0] @ fine[0], fine[0])
