"""Cache entries appear whole or not at all, and one process at a time makes each."""

import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from panelsmith import atomic, progress
from panelsmith.errors import InputError
from panelsmith.version import __version__

Parsed = TypeVar("Parsed")

LAYOUT = 1
"""Raised when a parsed copy's content changes between releases."""

_ALWAYS_CHECKED = 1 << 25  # bytes; a larger file is read again only if it has been written to


class _Seal(msgspec.Struct):
    """What an entry was when it was made."""

    size: int
    modified: int
    crc: int


def entry(
    target: Path, write: Callable[[Path], object], verify: Callable[[Path], None] | None = None
) -> Path:
    """Return ``target``, made if absent or damaged. ``write`` may find what an earlier try left.

    ``verify`` raises ``InputError`` for a damaged file, of those that were put there unsealed.
    """
    if not _is_intact(target, verify):
        with _locked(target):
            if not _is_intact(target, verify):
                unfinished = target.parent / ".partial" / target.name
                unfinished.mkdir(parents=True, exist_ok=True)
                try:
                    write(unfinished / target.name)
                except OSError:  # most likely a full disk, which should get its room back
                    shutil.rmtree(unfinished)
                    raise
                _seal_path(target).unlink(missing_ok=True)
                (unfinished / target.name).replace(target)
                _write_seal(target)
                shutil.rmtree(unfinished)
    return target


def _is_intact(target: Path, verify: Callable[[Path], None] | None) -> bool:
    """Whether an entry is as it was sealed. One without a seal is verified, and then sealed."""
    if not target.exists():
        return False
    try:
        seal = msgspec.json.decode(_seal_path(target).read_bytes(), type=_Seal)
    except (OSError, msgspec.DecodeError):
        try:
            if verify:
                verify(target)
        except InputError:
            return False
        _write_seal(target)
        return True
    now = target.stat()
    if now.st_size != seal.size:
        return False
    if now.st_size > _ALWAYS_CHECKED and now.st_mtime_ns == seal.modified:
        return True
    return _crc(target) == seal.crc


def _write_seal(target: Path) -> None:
    now = target.stat()
    with suppress(OSError), atomic.new_file(_seal_path(target)) as partial:  # may be read-only
        partial.write_bytes(msgspec.json.encode(_Seal(now.st_size, now.st_mtime_ns, _crc(target))))


def _seal_path(target: Path) -> Path:
    return target.parent / ".seals" / f"{target.name}.json"


def _crc(path: Path) -> int:
    crc = 0
    with path.open("rb") as file:
        while chunk := file.read(1 << 22):
            crc = zlib.crc32(chunk, crc)
    return crc


def parsed_once(
    source: Path,
    suffix: str,
    parse: Callable[[], Parsed],
    store: Callable[[Parsed, Path], None],
    restore: Callable[[Path], Parsed],
) -> Parsed:
    """What ``parse`` gives, from the copy that this release keeps beside ``source``."""
    copy = source.parent / ".parsed" / source.name / f"{__version__}-{LAYOUT}.{suffix}"
    if copy.exists():
        with suppress(ValueError, msgspec.DecodeError):  # a damaged copy is made again
            return restore(copy)
    parsed = parse()
    # The copy only saves time, so a full or read-only cache does not stop the analysis.
    with suppress(InputError), _locked(copy.parent):
        shutil.rmtree(copy.parent, ignore_errors=True)
        with progress.step("Keeping a parsed copy"), atomic.new_file(copy) as partial:
            store(parsed, partial)
    return parsed


@contextmanager
def _locked(target: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    lock = FileLock(target.parent / ".locks" / f"{target.name}.lock")
    try:
        try:
            lock.acquire(blocking=False)
        except Timeout:
            with progress.step(f"Waiting for another process to finish {target.name}"):
                lock.acquire()
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write to the cache at {target.parent} ({error.strerror or error}); make room, "
            "or set PANELSMITH_CACHE to another folder."
        ) from error
    finally:
        lock.release()
