"""AnnData's file format: a cohort stored once, and users' own files."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from panelsmith import atomic
from panelsmith.arrays import Floats
from panelsmith.clinical import cells
from panelsmith.cohort import Assay, Cohort, Exclusion, Source
from panelsmith.errors import InputError, Notice
from panelsmith.io import limits
from panelsmith.io.identifiers import sample_table
from panelsmith.io.matrices.assays import with_assay
from panelsmith.io.matrices.assembly import assemble
from panelsmith.io.parsing.files import Contents
from panelsmith.io.tables import text_frame

SIGNATURE = b"\x89HDF\r\n\x1a\n"
FORMAT = 1
_KEY = "panelsmith"
_CELLS_AT_ONCE = 1 << 20


class _Version(msgspec.Struct):
    format: int


class _Record(_Version):
    """What a cohort has beyond AnnData's slots. HDF5 cannot hold every column name as it is."""

    assay: Assay
    excluded: tuple[Exclusion, ...]
    notices: tuple[Notice, ...]
    sources: tuple[Source, ...]
    column_names: dict[str, str]


def write_h5ad(cohort: Cohort, path: str | Path) -> None:
    """Store a cohort, samples as observations. The file appears whole or not at all."""
    import anndata

    names = {
        name: name.replace("%", "%25").replace("/", "%2F") + "%" * (name in ("_index", "."))
        for name in (*cohort.samples.columns, *cohort.features.columns)
    }
    changed = {stored: name for name, stored in names.items() if stored != name}
    record = _Record(FORMAT, cohort.assay, cohort.excluded, cohort.notices, cohort.sources, changed)
    obs, var = (_storable(t.rename(columns=names)) for t in (cohort.samples, cohort.features))
    data = anndata.AnnData(cohort.values.T, obs, var, {_KEY: msgspec.json.encode(record).decode()})
    with atomic.new_file(Path(path)) as partial:
        data.write_h5ad(partial)


def _storable(table: pd.DataFrame) -> pd.DataFrame:
    """Text as categories of plain objects, which every version of anndata writes, gaps and all."""
    columns = {}
    for name, column in table.items():
        if pd.api.types.is_numeric_dtype(column):
            columns[name] = column.array
        else:
            codes, values = pd.factorize(column)
            columns[name] = pd.Categorical.from_codes(codes, pd.Index(values, dtype=object))
    return pd.DataFrame(columns, pd.Index(table.index.to_numpy(object), dtype=object))


def read_h5ad(contents: Contents, assay: Assay | None = None) -> Cohort:
    """Read ``X``, ``obs`` and ``var`` with h5py, which starts a second sooner than anndata."""
    import h5py

    with _refusing_damage(contents.name), h5py.File(contents.whole()) as file:
        _refuse_links(file, contents.name)
        if not all(slot in file for slot in ("X", "obs", "var")):
            raise InputError(
                f"{contents.name} lacks X, obs or var; save it with AnnData.write_h5ad."
            )
        x = file["X"]
        if isinstance(x, h5py.Group):
            from scipy import sparse

            shape = tuple(x.attrs["shape"])
            limits.require_memory(4.0 * shape[0] * shape[1] + 12.0 * x["data"].size, contents.name)
            kind = sparse.csc_array if "csc" in x.attrs["encoding-type"] else sparse.csr_array
            x = kind((x["data"][()], x["indices"][()], x["indptr"][()]), shape)
            x.check_format()
        values = _feature_major(x, contents.name)
        record = file[f"uns/{_KEY}"][()] if f"uns/{_KEY}" in file else None
        return _cohort(
            values, _frame(file["obs"]), _frame(file["var"]), record, contents.name, assay
        )


def from_anndata(data: Any, assay: Assay | None = None) -> Cohort:
    """A cohort from an AnnData in memory, which is left as it is."""
    name = "the AnnData"
    if data.X is None:
        raise InputError("The AnnData has no X; set it to the layer that should be analysed.")
    with _refusing_damage(name):
        values = _feature_major(data.X, name)
        return _cohort(values, data.obs, data.var, data.uns.get(_KEY), name, assay)


def _cohort(
    values: Floats,
    obs: pd.DataFrame,
    var: pd.DataFrame,
    stored: Any,
    name: str,
    assay: Assay | None,
) -> Cohort:
    if values.shape != (len(var), len(obs)):
        raise ValueError("X does not have the shape of obs and var")
    record = None
    if stored is not None:
        if (version := msgspec.json.decode(stored, type=_Version).format) > FORMAT:
            raise InputError(f"{name} has format {version}, not {FORMAT}; upgrade panelsmith.")
        record = msgspec.json.decode(stored, type=_Record)
        obs, var = (table.rename(columns=record.column_names) for table in (obs, var))
    columns = text_frame(cells.texts_of(obs), list(map(str, obs.columns)), ".")
    samples = sample_table(list(map(str, obs.index)), columns)
    var = var.astype({c: object for c, kind in var.dtypes.items() if kind == "category"})
    ids = var.index.astype(str).to_numpy(object)
    cohort = assemble(values, samples, ids, name, record.assay if record else assay, var)
    if record is None:
        return cohort
    notices = (*record.notices, *(n for n in cohort.notices if n not in record.notices))
    cohort = replace(cohort, excluded=record.excluded, notices=notices, sources=record.sources)
    return with_assay(cohort, assay, name) if assay else cohort


def _feature_major(x: Any, name: str) -> Floats:
    """Transpose a strip at a time, so that the matrix is never held twice."""
    n_samples, n_features = x.shape
    limits.require_memory(4.0 * n_samples * n_features, name)
    values = np.empty((n_features, n_samples), np.float32)
    x = x.tocsc() if hasattr(x, "tocsc") else x
    step = max(_CELLS_AT_ONCE // max(n_samples, 1), (getattr(x, "chunks", None) or (1, 1))[1])
    for start in range(0, n_features, step):
        strip = x[:, start : start + step]
        with np.errstate(over="ignore"):
            values[start : start + step] = (
                strip.toarray() if hasattr(strip, "toarray") else strip
            ).T
    return values


def _frame(group: Any) -> pd.DataFrame:
    index = pd.Index(_column(group[group.attrs["_index"]]), dtype=object)
    return pd.DataFrame({name: _column(group[name]) for name in group.attrs["column-order"]}, index)


def _column(node: Any) -> Any:
    """Decode a plain, categorical or nullable column of AnnData's on-disk format."""
    if not hasattr(node, "keys"):
        limits.require_memory(8.0 * node.size, node.name)
        values = node[()]
        if node.dtype.kind in "OS":
            values = cells.strings(values.astype(object)).to_numpy(zero_copy_only=False)
        if "categories" not in node.attrs:
            return values
        return _decoded(values, node.file[node.attrs["categories"]])
    if "codes" in node:
        return _decoded(_column(node["codes"]), node["categories"])
    return np.where(_column(node["mask"]), np.array(None), _column(node["values"]))


def _decoded(codes: Any, categories: Any) -> Any:
    return np.array([*_column(categories), None], object)[codes]


def _refuse_links(file: Any, name: str) -> None:
    """HDF5 can point at other files, which a stranger's data must not make us read."""
    import h5py

    paths: list[str] = []
    file.visit_links(paths.append)
    linked = any(not isinstance(file.get(path, getlink=True), h5py.HardLink) for path in paths)
    datasets = (node for path in paths if isinstance(node := file[path], h5py.Dataset))
    if linked or any(node.external or node.is_virtual for node in datasets):
        raise InputError(f"{name} refers to other files; save it again with AnnData.write_h5ad.")


@contextmanager
def _refusing_damage(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (OSError, RuntimeError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"{name} is damaged, cut short or not AnnData ({str(error)[:200]}); save it again."
        ) from None
