"""Cache entries appear whole or not at all, and one process at a time makes each."""

import shutil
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


def entry(target: Path, write: Callable[[Path], object]) -> Path:
    """``target``, made if absent. ``write`` may find in its file what an earlier try left."""
    if not target.exists():
        with _locked(target):
            if not target.exists():
                unfinished = target.parent / ".partial" / target.name
                unfinished.mkdir(parents=True, exist_ok=True)
                try:
                    write(unfinished / target.name)
                except OSError:  # most likely a full disk, which should get its room back
                    shutil.rmtree(unfinished)
                    raise
                (unfinished / target.name).replace(target)
                shutil.rmtree(unfinished)
    return target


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
