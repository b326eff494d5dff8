"""Getting data in: ``read``, ``inspect``, ``convert`` and ``fetch``."""

from inspect import signature
from pathlib import Path
from typing import Any

from panelsmith import atomic, io
from panelsmith.cohort import Cohort
from panelsmith.errors import InputError
from panelsmith.io import read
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
    """Read and join ``data`` once, and store it with its sample columns as h5ad."""
    from panelsmith.io.h5ad import write_h5ad

    target = Path(out).expanduser()
    if target.suffix.lower() != ".h5ad":
        raise InputError(f"--out must end in .h5ad; got {target.name!r}.")
    atomic.check_file(target, force=force)
    cohort = read(data, **reading)
    write_h5ad(cohort, target)
    return cohort


def fetch(accession: str) -> list[Path]:
    """Download ``GSE66695``, ``TCGA-BRCA`` or ``manifest:450k`` into the cache; list the files."""
    from panelsmith.io import archives

    return archives.fetch(accession)
