"""Getting data in: ``read``, ``inspect``, ``convert`` and ``fetch``."""

from dataclasses import replace
from inspect import signature
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

from panelsmith import atomic, io
from panelsmith.arrays import Floats
from panelsmith.cohort import Cohort
from panelsmith.errors import InputError
from panelsmith.io import disk, read
from panelsmith.io.h5ad import DiskValues, write_h5ad
from panelsmith.workflows import inspection

__all__ = ["convert", "fetch", "inspect", "read"]

READING = tuple(signature(io.read).parameters)[1:]


def load(data: Any, options: dict[str, Any]) -> Cohort:
    """``read``, with those of ``options`` that are its own."""
    return read(data, **{name: options[name] for name in READING if name in options})


def inspect(data: Any, **reading: Any) -> inspection.Inspection:
    """What was read: assay, shape, missingness, and the sample columns with their values."""
    return inspection.inspect(read(data, **reading))


def convert(data: Any, *, out: str | Path, force: bool = False, **reading: Any) -> Cohort:
    """Read and join ``data`` once, and store it with its sample columns as h5ad.

    A matrix too large for ``memory`` passes through a scratch file beside ``out``, and the values
    of the cohort that is returned stay on disk.
    """
    target = Path(out).expanduser()
    if target.suffix.lower() != ".h5ad":
        raise InputError(f"--out must end in .h5ad; got {target.name!r}.")
    atomic.check_file(target, force=force)
    atomic.check_not_input(target, data)
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".panelsmith-partial-", dir=target.parent) as scratch:
        with disk.spilling(Path(scratch)):
            cohort = read(data, **reading)
        if cohort.assay == "images":
            raise InputError("Images are not stored as h5ad; give their folder to each command.")
        stored = write_h5ad(cohort, target)
    on_disk = isinstance(cohort.values, DiskValues)
    return replace(cohort, values=cast(Floats, stored)) if on_disk else cohort


def fetch(accession: str) -> list[Path]:
    """Download ``GSE66695``, ``TCGA-BRCA`` or ``manifest:450k`` into the cache; list the files."""
    from panelsmith.io import archives

    return archives.fetch(accession)
