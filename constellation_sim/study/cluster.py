"""Hand runs to a Dask scheduler. Results come back as bytes, so no folder need be shared."""

import logging
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import Any
from urllib.parse import urlsplit

from constellation_sim.study.pool import ProcessPool, RunArchive, Submit
from learning.inputs.errors import InputError

_REMEDY = (
    "give the address that `dask scheduler` printed, or its --scheduler-file, and with --tls the"
    " key file that it was started with"
)
_POOLS: dict[str, ProcessPool] = {}
"""On a Dask worker, the processes for each device. They end when it does."""
_STARTING = Lock()


def _perform(order: bytes, device: str) -> RunArchive:
    from distributed import get_worker

    with _STARTING:
        if device not in _POOLS:
            try:
                _POOLS[device] = ProcessPool(get_worker().state.nthreads, _gpus(device))
            except InputError as error:
                return RunArchive(error=str(error))
    return _POOLS[device].perform(order)


def _gpus(device: str) -> list[int]:
    if device == "cpu":
        return []  # without loading PyTorch into Dask's own process
    from learning.training.devices import usable_gpus

    return usable_gpus(device)


@contextmanager
def dask_cluster(scheduler: str, device: str, tls: Path | None) -> Iterator[Submit]:
    """`scheduler` is an address, or the file that `dask scheduler --scheduler-file` wrote.

    `tls` is a PEM file with a key and its self-signed certificate, which the whole cluster shares.
    """
    try:
        import distributed
    except ImportError as error:
        raise InputError(
            "a scheduler needs Dask; install it with: pip install 'constellation-sim[cluster]'"
        ) from error
    where = "scheduler_file" if Path(scheduler).is_file() else "address"
    if where == "address" and ":" not in scheduler:
        raise InputError(f"{scheduler}: no such file, and no port; {_REMEDY}")
    connect: Any = distributed.Client
    security = _security(tls) if tls else None
    try:
        client = connect(**{where: scheduler}, security=security, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{scheduler}: {str(error).rstrip('.')}; {_REMEDY}") from error
    with client:
        _warn_if_open(client.scheduler.address)
        executor = client.get_executor(pure=False)
        try:
            yield lambda order: executor.submit(_perform, order, device)
        finally:
            executor.shutdown(wait=False)


def _security(tls: Path) -> Any:
    from distributed import Security

    secure: Any = Security
    security = secure(require_encryption=True, tls_ca_file=str(tls), tls_client_cert=str(tls))
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_cert_chain(tls)
    except OSError as error:
        raise InputError(
            f"{tls}: {error.strerror}; --tls takes a PEM file with a key and its certificate"
        ) from error
    return security


def _warn_if_open(address: str) -> None:
    if urlsplit(address).scheme != "tls":
        logging.getLogger(__name__).warning(
            "%s has no TLS, so whoever reaches it can run code on its workers. Start the cluster"
            " as the guide to studies shows.",
            address,
        )
