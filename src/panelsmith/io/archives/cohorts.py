"""Parsed cohorts in the cache: a NumPy array, followed by the rest as MessagePack.

Not h5ad, because importing its libraries takes longer than reading a usual cohort.
"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import cast

import msgspec
import numpy as np
import pandas as pd

from panelsmith.arrays import Floats, spans
from panelsmith.cohort import Assay, Cohort, Exclusion, Source
from panelsmith.errors import Notice
from panelsmith.io import limits
from panelsmith.io.archives.cache import parsed_once
from panelsmith.io.disk import DiskValues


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
        header = {"descr": "<f4", "fortran_order": False, "shape": cohort.values.shape}
        np.lib.format.write_array_header_1_0(file, header)
        file.writelines(cohort.values[span].tobytes() for span in spans(cohort.values))
        file.write(msgspec.msgpack.encode(rest))


def _restore(path: Path) -> Cohort:
    with path.open("rb") as file:
        np.lib.format.read_magic(file)
        n_features, n_samples = np.lib.format.read_array_header_1_0(file)[0]
        stored = DiskValues(path, file.tell(), (n_features, n_samples), path.stat().st_mtime_ns)
        file.seek(4 * stored.size, os.SEEK_CUR)
        rest = msgspec.msgpack.decode(file.read(), type=_Rest)
    values = stored[:] if limits.fits(4 * stored.size) else cast(Floats, stored)
    return Cohort(values, rest[0].frame("sample"), rest[1].frame("feature"), *rest[2:])
