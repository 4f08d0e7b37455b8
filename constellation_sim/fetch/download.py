"""Download one file: try again after a pause, and go on from the bytes that have come."""

import http.client
import re
import ssl
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from importlib.metadata import version
from pathlib import Path

from constellation_sim.fetch.catalogue import Remote
from learning.inputs.errors import InputError
from learning.inputs.names import quoted

Progress = Callable[[str, int, int | None], None]
"""Called with a file's name, its bytes so far, and its size if the server gave one."""

UNFINISHED = ".unfinished"
PAUSES_S = (2, 4, 8, 16, 32)
"""Between attempts that bring nothing new."""
LONGEST_PAUSE_S = 300
TIMEOUT_S = 60
BLOCK_BYTES = 1 << 18
EXPLANATION_LENGTH = 400
PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
NETWORK_ERRORS = (OSError, http.client.HTTPException)

_MARKUP = re.compile(r"<(head|style|script)\b.*?(?:</\1>|$)|<[^>]*>?", re.DOTALL | re.IGNORECASE)


class _SetbackError(Exception):
    """A failure that another attempt may not meet."""

    def __init__(self, cause: str, pause_s: float = 0) -> None:
        super().__init__(cause)
        self.pause_s = pause_s


def download(remote: Remote, folder: Path, progress: Progress, warn: Callable[[str], None]) -> None:
    """The file gets its name once it is whole and checked. Until then it ends in `.unfinished`."""
    part = folder / (remote.name + UNFINISHED)
    most_bytes, failures = _size(part), 0
    while True:
        try:
            _attempt(remote, part, progress).replace(folder / remote.name)
        except _SetbackError as setback:
            if _size(part) > most_bytes:
                most_bytes, failures = _size(part), 0
            if not remote.retried or failures == len(PAUSES_S) or setback.pause_s > LONGEST_PAUSE_S:
                when = f"in {setback.pause_s / 60:,.0f} min" if setback.pause_s >= 60 else "later"
                kept = f", to go on from the {_size(part):,} bytes in {part}" * part.exists()
                raise InputError(f"{remote.address}: {setback}; fetch again {when}{kept}") from None
            pause_s, failures = max(PAUSES_S[failures], setback.pause_s), failures + 1
            warn(f"{remote.name}: {setback}; trying again in {pause_s:.0f} s")
            time.sleep(pause_s)
        else:
            part.unlink(missing_ok=True)
            return


def _attempt(remote: Remote, part: Path, progress: Progress) -> Path:
    """Ask for what `part` lacks, and return the path of a whole, good file."""
    offset = _size(part)
    response = _open(remote.address, offset)
    if response is None or response.status == HTTPStatus.PARTIAL_CONTENT:
        if response is not None:
            with response:
                sent = response.headers.get("Content-Range", f"bytes {offset}-")
                if not sent.startswith(f"bytes {offset}-"):
                    raise _SetbackError("the server sent another part than was asked for")
                _receive(response, remote, part, progress)
        if remote.is_good(part):
            return part
        part.unlink()
        raise _SetbackError(f"the parts together are not {remote.expected}, and were removed")
    # The server starts from the first byte. Its answer may be an error page, or break off early,
    # so the bytes at hand give way only to more.
    fresh = part.with_name(f".{part.name}") if offset else part
    fresh.unlink(missing_ok=True)
    try:
        with response:
            _receive(response, remote, fresh, progress)
        _check(remote, fresh)
    except BaseException as error:
        if isinstance(error, InputError) or remote.changes or _size(fresh) <= offset:
            fresh.unlink(missing_ok=True)
        else:
            fresh.replace(part)
        raise
    return fresh


def _check(remote: Remote, path: Path) -> None:
    if not remote.is_good(path):
        with path.open(encoding="utf-8", errors="replace") as text:
            opening = text.read(100)
        raise InputError(
            f"{remote.address}: the answer is not {remote.expected}, and begins "
            f"{quoted(opening)}; check the address, or fetch again later"
        )


def _receive(
    response: http.client.HTTPResponse, remote: Remote, path: Path, progress: Progress
) -> None:
    """Add the whole answer to the file."""
    with path.open("ab") as file:
        total = None if response.length is None else file.tell() + response.length
        while block := _read(response):
            if (total or file.tell()) > remote.max_bytes:
                raise InputError(
                    f"{remote.address}: the answer is over {remote.max_bytes:,} bytes, too "
                    f"large to be {remote.expected}; check the address"
                )
            file.write(block)
            progress(remote.name, file.tell(), total)
        # A server may send less than the rest, and say so.
        whole = response.headers.get("Content-Range", "").rpartition("/")[2]
        if file.tell() < (int(whole) if whole.isdecimal() else total or 0):
            raise _SetbackError("the transfer broke off")


def _read(response: http.client.HTTPResponse) -> bytes:
    try:
        return response.read1(BLOCK_BYTES)
    except NETWORK_ERRORS as error:
        raise _SetbackError(f"the transfer broke off ({error})") from None


def _open(address: str, offset: int) -> http.client.HTTPResponse | None:
    """The answer from this byte on, or None if the file ends before it."""
    headers = {"User-Agent": f"constellation-sim/{version('constellation-sim')}"}
    if offset:
        headers["Range"] = f"bytes={offset}-"
    try:
        request = urllib.request.Request(address, headers=headers)
        response: http.client.HTTPResponse = urllib.request.urlopen(request, timeout=TIMEOUT_S)
    except urllib.error.HTTPError as error:
        with error:
            if offset and error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                return None
            answer = f"the server answered {error.code} {quoted(error.reason)}{_explanation(error)}"
        if error.code in PASSING_STATUSES:
            raise _SetbackError(answer, _asked_pause_s(error.headers["Retry-After"])) from None
        raise InputError(
            f"{address}: {answer}; fetch again later, or name a copy with --mirror"
        ) from None
    except (*NETWORK_ERRORS, ValueError) as error:
        cause = getattr(error, "reason", error)
        is_mistake = isinstance(cause, ValueError | http.client.InvalidURL)
        was_reached = isinstance(
            cause, TimeoutError | ConnectionResetError | ssl.SSLError | http.client.HTTPException
        )
        # A server that was never reached is more likely mistyped, or the machine offline.
        if not is_mistake and (offset or was_reached):
            raise _SetbackError(f"the connection failed ({cause})") from None
        raise InputError(f"{address}: {cause}; check the address and the connection") from None
    return response


def _explanation(error: urllib.error.HTTPError) -> str:
    """How the server's text begins, without markup. CelesTrak gives the reason for a refusal so."""
    try:
        page = error.read(10 * EXPLANATION_LENGTH).decode(errors="replace")
    except NETWORK_ERRORS:
        return ""
    words = " ".join(_MARKUP.sub(" ", page).split())[:EXPLANATION_LENGTH]
    return f" and wrote {words!r}" if words else ""


def _asked_pause_s(retry_after: str | None) -> float:
    """The header Retry-After holds seconds or a date."""
    if retry_after and retry_after.strip().isdecimal():
        return float(retry_after)
    try:
        return (parsedate_to_datetime(retry_after or "") - datetime.now(UTC)).total_seconds()
    except (ValueError, TypeError):
        return 0


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
