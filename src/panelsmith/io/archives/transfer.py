"""HTTP with retries and resumption, and failures told apart by what the user can do about them."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter

from panelsmith import progress
from panelsmith.errors import InputError
from panelsmith.io.archives.addresses import DEFAULTS, Remote, configured, offline
from panelsmith.version import __version__

LARGEST_FILE = 50 * 2**30
LARGEST_PAGE = 32 * 2**20
_TRIES = 4
_CHUNK = 2**16
_BUSY = (429, 500, 502, 503, 504)
_ABSENT = (404, 410)
_ALSO_PASSING = {"GEO": (403, 404)}  # NCBI's servers send these under load, for files they have
_ALSO_ABSENT = {"XENA": (403,), "PANCAN": (403,)}  # S3 does not tell strangers what it lacks
_LONGEST_WAIT = 120.0  # seconds, whatever a server's Retry-After asks for


class NotFoundError(InputError):
    """The archive answered that it has no such thing: trying again will not help."""


class TransferError(InputError):
    """The archive could not be reached, or its answer did not arrive whole."""

    def __init__(self, url: str, cause: object) -> None:
        super().__init__(
            f"Transfer failed for {url}: {cause}. Check the connection and run the command again."
        )


class _Interrupted(TransferError):
    """An answer began and did not finish."""


def page(remote: Remote, query: str = "") -> bytes:
    """A small answer, such as a folder listing."""
    for _ in range(_TRIES):
        try:
            with _get(remote, {}, query) as response:
                return b"".join(_body(response, remote.url, LARGEST_PAGE, decode=True))
        except _Interrupted as error:
            failure = error
    raise failure


def resume(remote: Remote, part: Path) -> None:
    """Complete the file ``part``, keeping what it holds if the server's file has not changed."""
    furthest = failures = 0
    while True:
        try:
            return _append(remote, part)
        except _Interrupted:
            size = part.stat().st_size
            failures = 1 if size > furthest else failures + 1
            furthest = max(furthest, size)
            if failures == _TRIES:
                raise


def _append(remote: Remote, part: Path) -> None:
    """Download the rest of ``part`` in one request, or all of it if the file has changed."""
    url = remote.url
    stamp = part.with_name(f"{part.name}.version")
    part.touch()
    version = stamp.read_text("latin-1") if stamp.exists() else ""
    have = part.stat().st_size if version else 0
    # Ranges count the bytes as stored, so the server must not compress them on the way.
    headers = {"Accept-Encoding": "identity"}
    if have:
        headers |= {"Range": f"bytes={have}-", "If-Range": version}
    with _get(remote, headers) as response:
        if response.status_code == 200:
            have = 0
            part.write_bytes(b"")
            tag = response.headers.get("ETag", "W/")
            weak = tag.startswith("W/")
            stamp.write_text(response.headers.get("Last-Modified", "") if weak else tag, "latin-1")
        elif not response.headers.get("Content-Range", "").startswith(f"bytes {have}-"):
            stamp.unlink(missing_ok=True)
            raise _Interrupted(url, "the server sent another part of the file than was asked for")
        left = response.raw.length_remaining
        if left and left > (free := shutil.disk_usage(part).free) and left <= LARGEST_FILE:
            raise InputError(
                f"{url} needs {left / 1e6:,.0f} MB and the cache's disk has {free / 1e6:,.0f} MB "
                "free; make room, or set PANELSMITH_CACHE to a folder on another disk."
            )
        title = f"Downloading {url.rpartition('/')[2]}"
        with part.open("ab") as file, progress.step(title, left and have + left) as advance:
            advance(have)
            for chunk in _body(response, url, LARGEST_FILE - have, decode=False):
                advance(file.write(chunk))


def _body(response: requests.Response, url: str, limit: int, *, decode: bool) -> Iterator[bytes]:
    """The answer's chunks, within a ``limit`` of bytes."""
    size = 0
    declared = response.raw.length_remaining or 0
    try:
        while max(size, declared) <= limit:
            if not (chunk := response.raw.read1(_CHUNK, decode_content=decode)):
                return
            size += len(chunk)
            yield chunk
    except urllib3.exceptions.HTTPError as error:
        stalled = isinstance(error, urllib3.exceptions.TimeoutError)
        raise _Interrupted(url, f"the download {'stalled' if stalled else 'was cut'}") from error
    raise InputError(
        f"{url} is larger than the limit of {limit / 2**20:,.0f} MB; "
        "download it yourself and give its path."
    )


@contextmanager
def _get(remote: Remote, headers: dict[str, str], query: str = "") -> Iterator[requests.Response]:
    """Send a request with retries, and tell an absent file from a failed transfer."""
    url = remote.url
    patience = _timeout()
    retry = _Retry(
        total=_TRIES - 1,
        backoff_factor=min(patience / 60, 1),
        status_forcelist=_BUSY + _ALSO_PASSING.get(remote.archive, ()),
        raise_on_status=False,
    )
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, _OfflineGuard(max_retries=retry))
        session.headers["User-Agent"] = f"panelsmith/{__version__}"
        try:
            response = session.get(
                url, params=query, headers=headers, stream=True, timeout=patience
            )
        except requests.RequestException as error:
            reason = getattr(error.args[0] if error.args else None, "reason", None)
            raise TransferError(url, str(reason or error).rstrip(".")) from error
        with response:
            if response.status_code in _ABSENT + _ALSO_ABSENT.get(remote.archive, ()):
                raise NotFoundError(f"Not found: {url}.")
            if response.status_code not in ((200, 206, 416) if "Range" in headers else (200,)):
                raise TransferError(url, f"the server answered HTTP {response.status_code}")
            yield response


def _timeout() -> float:
    text = os.environ.get("PANELSMITH_TIMEOUT") or "30"
    if not (text.replace(".", "", 1).isdecimal() and float(text) > 0):
        raise InputError(f"PANELSMITH_TIMEOUT is {text!r}; set it to a number of seconds.")
    return float(text)


class _Retry(urllib3.Retry):
    def parse_retry_after(self, retry_after: str) -> float:
        return min(super().parse_retry_after(retry_after), _LONGEST_WAIT)


class _OfflineGuard(HTTPAdapter):
    """Sees each hop, so that a redirect cannot lead from a configured server to another."""

    def send(self, request: Any, *args: Any, **kwargs: Any) -> requests.Response:
        allowed = {urlsplit(configured(archive)).netloc.lower() for archive in DEFAULTS}
        if offline() and urlsplit(request.url).netloc.lower() not in allowed:
            address = request.url.partition("?")[0]
            raise InputError(
                f"{address} is not in the cache, and PANELSMITH_OFFLINE forbids downloading "
                "it; unset that variable, or give the path of a local file."
            )
        return super().send(request, *args, **kwargs)
