"""Files into the cache, checked before they count as there."""

import re
from contextlib import suppress
from pathlib import Path

from panelsmith import progress
from panelsmith.errors import InputError
from panelsmith.io import limits
from panelsmith.io.archives import transfer
from panelsmith.io.archives.addresses import MANIFESTS, Remote
from panelsmith.io.archives.cache import entry
from panelsmith.io.parsing.files import WEB_PAGE, opened

_MAGIC = {".gz": b"\x1f\x8b", ".zip": b"PK", ".xlsx": b"PK"}


def download(remote: Remote) -> Path:
    """The file's place in the cache, after downloading it if it was absent or damaged."""

    def write(part: Path) -> None:
        transfer.resume(remote, part)
        try:
            _verify(part)
        except InputError as error:
            part.unlink()
            raise transfer.TransferError(remote.url, str(error).partition(";")[0]) from error

    return entry(remote.cached, write, _verify)


def manifest_if_possible(platform: str | None) -> list[Path]:
    """Download an array's manifest; an analysis can do without it, and says so itself."""
    if platform in MANIFESTS:
        with suppress(InputError):
            return [download(MANIFESTS[platform])]
    return []


def _verify(path: Path) -> None:
    """Refuse what is no whole file. The archives publish no checksums, but gzip and zip do."""
    with path.open("rb") as file:
        start = file.read(512)
    if not start or re.match(WEB_PAGE, start) or not start.startswith(_MAGIC.get(path.suffix, b"")):
        raise InputError("the server sent something else, such as a login or error page")
    size = path.stat().st_size
    with opened(path) as contents, progress.step(f"Checking {path.name}"):
        while contents.stream.read(1 << 22):
            limits.check_expansion(contents.stream.tell(), size, path.name)
