"""Getting data in: ``read``, ``convert`` and ``fetch``."""

from dataclasses import replace
from pathlib import Path
from typing import cast

from panelsmith import assays, atomic, io
from panelsmith.api.inputs import input_paths
from panelsmith.arrays import Floats
from panelsmith.cohort import Cohort
from panelsmith.errors import InputError
from panelsmith.io import disk, read
from panelsmith.io.h5ad import DiskValues, write_h5ad
from panelsmith.options.commands import ConvertOptions
from panelsmith.options.keywords import keywords
from panelsmith.options.types import Data

__all__ = ["convert", "fetch", "read"]


@keywords(ConvertOptions)
def convert(data: Data, options: ConvertOptions) -> Cohort:
    """Read and join ``data`` once, and store it with its sample columns as h5ad.

    A matrix too large for ``memory`` passes through a scratch file beside ``out``, and the values
    of the cohort that is returned stay on disk.
    """
    target = Path(options.out or "").expanduser()
    if target.suffix.lower() != ".h5ad":
        raise InputError(f"--out must end in .h5ad; got {target.name!r}.")
    atomic.check_file(target, force=options.force)
    atomic.check_not_input(target, input_paths(options, data))
    with atomic.scratch_in(target.parent) as scratch:
        with disk.spilling(scratch):
            cohort = io.load(data, options)
        if assays.of(cohort).pictured:
            raise InputError("Images are not stored as h5ad; give their folder to each command.")
        stored = write_h5ad(cohort, target)
    on_disk = isinstance(cohort.values, DiskValues)
    return replace(cohort, values=cast(Floats, stored)) if on_disk else cohort


def fetch(accession: str) -> list[Path]:
    """Download ``GSE66695``, ``TCGA-BRCA`` or ``manifest:450k`` into the cache; list the files."""
    from panelsmith.io import archives

    return archives.fetch(accession)
