"""Parsed cohorts in the cache."""

from collections.abc import Callable
from pathlib import Path

from panelsmith.cohort import Assay, Cohort
from panelsmith.io.archives.cache import parsed_once
from panelsmith.io.files import opened
from panelsmith.io.h5ad import read_h5ad, write_h5ad


def kept(source: Path, assay: Assay | None, parse: Callable[[], Cohort]) -> Cohort:
    """A cohort parsed once. A declared ``assay`` must not stick to runs that declare none."""
    return parsed_once(source, f"{assay or 'inferred'}.h5ad", parse, write_h5ad, _restore)


def _restore(path: Path) -> Cohort:
    with opened(path) as contents:
        return read_h5ad(contents)
