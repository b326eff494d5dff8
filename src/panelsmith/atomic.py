"""Output appears whole or not at all, and replaces only what panelsmith wrote."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from panelsmith.errors import InputError, listing

MANIFEST = ".panelsmith-files"
_DESKTOP_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}


def check_file(target: Path, *, force: bool) -> None:
    """Refuse a file that may not be written, before any work is spent on it."""
    _check_parents(target)
    if target.is_dir():
        raise InputError(f"{target} is a folder; give --out the name of a file.")
    if target.exists() and not force:
        raise InputError(f"{target} exists; choose another --out, or replace it with --force.")


def check_not_input(target: Path, inputs: object) -> None:
    """Refuse to write over one of ``inputs``: paths, other things, or lists of them."""
    if isinstance(inputs, list | tuple):
        for each in inputs:
            check_not_input(target, each)
    elif isinstance(inputs, str | Path) and Path(inputs).expanduser().resolve() == target.resolve():
        raise InputError(f"--out {target} is also an input, which would be lost; choose another.")


def check_folder(target: Path, *, force: bool) -> None:
    """Refuse a folder that may not be written, before any work is spent on it."""
    _check_parents(target)
    if not target.exists():
        return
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


@contextmanager
def new_file(target: Path) -> Iterator[Path]:
    """Yield a path to write; it becomes ``target`` only if the block finishes."""
    target = target.resolve()
    with _beside(target) as scratch:
        yield scratch / target.name
        (scratch / target.name).replace(target)


@contextmanager
def new_folder(target: Path, *, force: bool) -> Iterator[Path]:
    """Yield a folder to fill; it becomes ``target`` only if the block finishes."""
    target = target.resolve()
    check_folder(target, force=force)
    with _beside(target) as scratch:
        new, old = scratch / "new", scratch / "old"
        new.mkdir()
        yield new
        (new / MANIFEST).write_text("\n".join(sorted(_files_in(new))), "utf-8")
        check_folder(target, force=force)
        try:
            if target.exists():
                target.replace(old)
            new.replace(target)
        finally:
            if old.exists() and not target.exists():
                old.replace(target)


def _check_parents(target: Path) -> None:
    nearest = next((each for each in target.absolute().parents if each.exists()), None)
    if nearest and not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"{nearest} is not a folder that you may write in; choose another --out.")


@contextmanager
def _beside(target: Path) -> Iterator[Path]:
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=".panelsmith-partial-", dir=target.parent))
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _files_in(folder: Path) -> set[str]:
    return {
        path.relative_to(folder).as_posix()
        for path in folder.rglob("*")
        if (path.is_symlink() or not path.is_dir())
        and path.name not in {MANIFEST, *_DESKTOP_LITTER}
    }
