"""Parsed cohorts in the cache: a NumPy array, followed by the rest as MessagePack.

Not h5ad, because HDF5 crashes the process when the disk fills, and starts more slowly.
"""

from collections.abc import Callable
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd

from panelsmith.cohort import Assay, Cohort, Exclusion, Source
from panelsmith.errors import Notice
from panelsmith.io import limits
from panelsmith.io.archives.cache import parsed_once


class _Table(msgspec.Struct):
    ids: list[str]
    columns: dict[str, list[str | None]]

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "_Table":
        cells = {name: c.to_numpy(object, na_value=None).tolist() for name, c in frame.items()}
        return cls(frame.index.tolist(), cells)

    def frame(self, name: str) -> pd.DataFrame:
        return pd.DataFrame(self.columns, pd.Index(self.ids, object, name=name), dtype=object)


_Rest = tuple[_Table, _Table, Assay, tuple[Exclusion, ...], tuple[Notice, ...], tuple[Source, ...]]


def kept(source: Path, assay: Assay | None, parse: Callable[[], Cohort]) -> Cohort:
    """A cohort parsed once. A declared ``assay`` must not stick to runs that declare none."""
    return parsed_once(source, f"{assay or 'inferred'}.cohort", parse, _store, _restore)


def _store(cohort: Cohort, path: Path) -> None:
    tables = _Table.of(cohort.samples), _Table.of(cohort.features)
    rest = (*tables, cohort.assay, cohort.excluded, cohort.notices, cohort.sources)
    with path.open("wb") as file:
        np.save(file, cohort.values, allow_pickle=False)
        file.write(msgspec.msgpack.encode(rest))


def _restore(path: Path) -> Cohort:
    limits.require_memory(path.stat().st_size, path.parent.name)
    with path.open("rb") as file:
        values = np.lib.format.read_array(file, allow_pickle=False)
        rest = msgspec.msgpack.decode(file.read(), type=_Rest)
    return Cohort(values, rest[0].frame("sample"), rest[1].frame("feature"), *rest[2:])
