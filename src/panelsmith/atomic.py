"""Output appears whole or not at all, and replaces only what panelsmith wrote."""

import errno
import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from panelsmith.errors import InputError, listing

MANIFEST = ".panelsmith-files"
_PARTIAL = ".panelsmith-partial-"
# What a desktop leaves in a folder, and what a fresh volume comes with.
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini", "lost+found"}
_LEAST_FREE = 5_000_000  # bytes; a report with its figures and tables takes a few MB


def check_file(target: Path, *, force: bool) -> None:
    """Refuse a file that may not be written, before any work is spent on it."""
    with _refusing(target):
        _try_writing(target.resolve().parent, target.resolve().name)
        if target.is_dir():
            raise InputError(f"{target} is a folder; give --out the name of a file.")
        if target.exists() and not force:
            raise InputError(f"{target} exists; choose another --out, or replace it with --force.")


def check_folder(target: Path, *, force: bool) -> None:
    """Refuse a folder that may not be written, before any work is spent on it."""
    with _refusing(target):
        if target.exists():
            _check_replaceable(target, force=force)
        _try_writing(target.resolve(), MANIFEST)


def check_not_input(target: Path, inputs: Iterable[Path]) -> None:
    """Refuse to replace one of ``inputs``, or a folder that holds one, under any of its names."""
    if not target.exists():
        return
    for path in inputs:
        if path.samefile(target):
            raise InputError(
                f"--out {target} is also an input, which would be lost; choose another."
            )
        if any(folder.samefile(target) for folder in path.resolve().parents):
            raise InputError(
                f"--out {target} holds the input {path}, which would be lost; choose another."
            )


def distinct_name(text: str, taken: set[str], noun: str) -> str:
    """Make of a user's text a name that is safe on every file system, and add it to ``taken``.

    Names are distinct even without case. The ``noun`` goes before one that is empty or reserved.
    """
    stem = re.sub(r"[^\w+-]+", "_", text).strip("_").lstrip("-")[:60]
    if re.fullmatch(r"(?i)|figures|con|prn|aux|nul|(com|lpt)\d", stem):
        stem = f"{noun}_{stem}"
    names = (stem if k == 1 else f"{stem}_{k}" for k in range(1, len(taken) + 2))
    name = next(name for name in names if name.lower() not in taken)
    taken.add(name.lower())
    return name


@contextmanager
def new_file(target: Path) -> Iterator[Path]:
    """Yield a path to write; it becomes ``target`` only if the block finishes."""
    target = target.resolve()
    with scratch_in(target.parent) as scratch:
        partial = scratch / target.name
        yield partial
        try:
            partial.replace(target)
        except OSError as error:
            if error.errno != errno.EBUSY:
                raise
            shutil.copyfile(partial, target)  # a mounted file can be filled, but not replaced


@contextmanager
def new_folder(target: Path, *, force: bool) -> Iterator[Path]:
    """Yield a folder to fill; it becomes ``target`` only if the block finishes.

    A folder that exists stays where it is and gets new contents, since it may be a mount point,
    or the only place that the user may write in.
    """
    check_folder(target, force=force)
    target = target.resolve()
    with scratch_in(target if target.exists() else target.parent) as scratch:
        new = scratch / "new"
        new.mkdir()
        yield new
        (new / MANIFEST).write_text("\n".join(sorted(_files_in(new))), "utf-8")
        if target.exists():
            _check_replaceable(target, force=force)
            _exchange_contents(target, new, scratch / "old")
        else:
            new.replace(target)


@contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    """Yield a temporary folder inside ``folder``, whose permissions it inherits.

    ``tempfile`` makes its folders private, and on Windows files stay so after they are moved out.
    """
    scratch = folder / f"{_PARTIAL}{secrets.token_hex(6)}"
    scratch.mkdir(parents=True)
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _check_replaceable(target: Path, *, force: bool) -> None:
    """Refuse an existing folder unless it is empty, or holds our result and ``force`` is set."""
    if not target.is_dir():
        raise InputError(f"{target} is a file; give --out the name of a folder.")
    if target.samefile("."):
        raise InputError("--out is the working folder itself; name a folder inside it.")
    manifest = target / MANIFEST
    ours = set(manifest.read_text("utf-8").splitlines()) if manifest.is_file() else set()
    present = _files_in(target)
    if foreign := sorted(present - ours):
        raise InputError(
            f"{target} holds files that panelsmith did not write ({listing(foreign)}); "
            "move them, or choose another --out."
        )
    if present and not force:
        raise InputError(
            f"{target} holds an earlier result; choose another --out, or replace it with --force."
        )
    for entry in _entries(target):
        if entry.is_dir() and not os.access(entry, os.W_OK):
            raise InputError(f"You may not replace {entry}; choose another --out.")


def _exchange_contents(target: Path, new: Path, old: Path) -> None:
    """Move the earlier entries out and the new ones in; undo it all if one move fails."""
    old.mkdir()
    # The manifest leaves last and comes first, so that a killed run leaves no file unlisted.
    leaving = sorted(_entries(target), key=lambda entry: entry.name == MANIFEST)
    coming = sorted(new.iterdir(), key=lambda entry: entry.name != MANIFEST)
    moves = [(entry, old / entry.name) for entry in leaving]
    moves += [(entry, target / entry.name) for entry in coming]
    try:
        for source, destination in moves:
            source.replace(destination)
    except BaseException:
        for source, destination in reversed(moves):
            if destination.exists() and not source.exists():
                destination.replace(source)
        raise


def _try_writing(folder: Path, name: str) -> None:
    """Rehearse the write, since only the file system knows what it will refuse."""
    nearest = next((each for each in (folder, *folder.parents) if each.exists()), folder)
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"{nearest} is not a folder that you may write in; choose another --out.")
    usage = shutil.disk_usage(nearest)
    if usage.total and usage.free < _LEAST_FREE:  # some network drives report no size at all
        raise InputError(f"The disk of {nearest} is full; make room, or choose another --out.")
    with scratch_in(nearest) as scratch:
        trial = scratch / folder.relative_to(nearest) / name
        trial.parent.mkdir(parents=True, exist_ok=True)
        trial.touch()


@contextmanager
def _refusing(target: Path) -> Iterator[None]:
    """Turn an error of the file system into a message about ``--out``."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{target} cannot be written ({error.strerror or error}); choose another --out."
        ) from None


def _entries(folder: Path) -> list[Path]:
    """List what a folder holds, apart from litter and unfinished output."""
    return [
        entry
        for entry in folder.iterdir()
        if entry.name not in _LITTER and not entry.name.startswith(_PARTIAL)
    ]


def _files_in(folder: Path) -> set[str]:
    """Return the relative paths of all files under a folder, apart from the manifest."""
    files = set()
    for entry in _entries(folder):
        if entry.is_dir() and not entry.is_symlink():
            files |= {f"{entry.name}/{name}" for name in _files_in(entry)}
        elif entry.name != MANIFEST:
            files.add(entry.name)
    return files
