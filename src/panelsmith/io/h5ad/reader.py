"""Reading h5ad files and AnnData objects, panelsmith's own and users'."""

import hashlib
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats
from panelsmith.clinical import cells
from panelsmith.cohort import Assay, Cohort, Source
from panelsmith.cohort.record import DEPTHS, KEY, Record, decoded
from panelsmith.errors import InputError, listing
from panelsmith.io import limits
from panelsmith.io.disk import DiskValues, transposed
from panelsmith.io.identifiers import FEATURE, mostly, sample_table
from panelsmith.io.matrices.assembly import assemble, with_assay
from panelsmith.io.parsing.files import Contents, source_of
from panelsmith.io.tables import text_frame

SIGNATURE = b"\x89HDF\r\n\x1a\n"
_LARGEST_HASHED = 1 << 30


def read_h5ad(contents: Contents, path: Path, assay: Assay | None = None) -> Cohort:
    """Read ``X``, ``obs`` and ``var``, and nothing else that the file holds.

    The values of a file that panelsmith wrote stay on disk if they do not fit the memory budget.
    """
    import h5py

    name = contents.name
    whole = contents.whole()
    with _refusing_damage(name), h5py.File(whole) as file, ThreadPoolExecutor(1) as pool:
        _refuse_links(file, name)
        if not all(slot in file for slot in ("X", "obs", "var")):
            raise InputError(f"{name} lacks X, obs or var; save it with AnnData.write_h5ad.")
        record = decoded(file[f"uns/{KEY}"][()] if f"uns/{KEY}" in file else None, name)
        ours = record is not None and record.values_sha256 and whole is contents.stream
        flat = _flat(file["X"], path) if ours else None
        if flat is not None and 4 * flat.size > _LARGEST_HASHED:
            source = pool.submit(_source_around, flat)
        else:
            source = pool.submit(source_of, path)
        if flat is None:
            values = transposed(_matrix(file["X"], name), name)
        else:
            values = flat[:] if limits.fits(4 * flat.size) else cast(Floats, flat)
        obs = _read_frame(file["obs"])
        var = _read_frame(file["var"])
        cohort = _cohort(values, obs, var, record, name, assay, as_written=flat is not None)
        cohort = _with_depths(cohort, file.get("layers", {}), record)
    return replace(cohort, sources=(*cohort.sources, source.result()))


def from_anndata(data: Any, assay: Assay | None = None) -> Cohort:
    """A cohort from an AnnData in memory, which is left as it is."""
    name = "the AnnData"
    if data.X is None:
        raise InputError("The AnnData has no X; set it to the layer that should be analysed.")
    with _refusing_damage(name):
        values = transposed(data.X.tocsc() if hasattr(data.X, "tocsc") else data.X, name)
        record = decoded(data.uns.get(KEY), name)
        cohort = _cohort(values, data.obs, data.var, record, name, assay)
        return _with_depths(cohort, data.layers, record)


def _with_depths(cohort: Cohort, layers: Any, record: Record | None) -> Cohort:
    """Restore the read depths, the build and the calling of a cohort that panelsmith stored."""
    if record is None:
        return cohort
    depths = None
    if DEPTHS in layers and layers[DEPTHS].shape[::-1] == cohort.values.shape:
        depths = np.ascontiguousarray(np.asarray(layers[DEPTHS]).T)
    return replace(cohort, depths=depths, build=record.build, calling=record.calling)


def _flat(x: Any, path: Path) -> DiskValues | None:
    """Find ``X`` as a flat array in the file, if it still lies as `write_h5ad` put it."""
    chunks = getattr(x, "chunks", None)
    if not chunks or chunks != (len(x), 1) or x.dtype != "<f4":
        return None
    n_samples, n_features = x.shape
    if x.id.get_create_plist().get_nfilters() or x.id.get_storage_size() != 4 * x.size:
        return None
    first, last = (x.id.get_chunk_info_by_coord((0, at)).byte_offset for at in (0, n_features - 1))
    if last - first != 4 * n_samples * (n_features - 1):
        return None
    return DiskValues(path.resolve(), first, (n_features, n_samples), path.stat().st_mtime_ns)


def _source_around(values: DiskValues) -> Source:
    """Hash all but the values, whose own checksum is in the record."""
    with values.path.open("rb") as file:
        digest = hashlib.sha256(file.read(values.offset))
        file.seek(values.offset + 4 * values.size)
        return Source(values.path.name, hashlib.file_digest(file, lambda: digest).hexdigest())


def _matrix(x: Any, name: str) -> Any:
    """Open ``X`` as something that gives strips of columns: the dataset, or a sparse matrix."""
    if not hasattr(x, "keys"):
        return x
    from scipy import sparse

    limits.require_memory(24.0 * x["data"].size, name)
    kind = sparse.csc_array if "csc" in x.attrs["encoding-type"] else sparse.csr_array
    matrix = kind((x["data"][()], x["indices"][()], x["indptr"][()]), tuple(x.attrs["shape"]))
    matrix.check_format()
    return matrix.tocsc()


def _cohort(
    values: Floats,
    obs: pd.DataFrame,
    var: pd.DataFrame,
    record: Record | None,
    name: str,
    assay: Assay | None,
    *,
    as_written: bool = False,
) -> Cohort:
    """Make a cohort of AnnData's parts. Values ``as_written`` were checked when stored."""
    if values.shape != (len(var), len(obs)):
        raise ValueError("X does not have the shape of obs and var")
    if record is None and mostly(FEATURE, obs.index.astype(str).to_numpy(object)):
        raise InputError(
            f"{name} has features as its observations ({listing(obs.index, 2)}), where AnnData "
            "keeps samples; transpose it with data.T."
        )
    if record:
        obs, var = (table.rename(columns=record.column_names) for table in (obs, var))
    columns = text_frame(cells.texts_of(obs), list(map(str, obs.columns)), ".")
    samples = sample_table(list(map(str, obs.index)), columns)
    var = pd.DataFrame({name: _plain(column) for name, column in var.items()}, var.index)
    if record and as_written and var.index.is_unique:
        cohort = Cohort(values, samples, var.rename_axis("feature"), record.assay)
    else:
        ids = var.index.astype(str).to_numpy(object)
        cohort = assemble(values, samples, ids, name, record.assay if record else assay, var)
    if record is None:
        return cohort
    notices = (*record.notices, *(n for n in cohort.notices if n not in record.notices))
    cohort = replace(cohort, excluded=record.excluded, notices=notices, sources=record.sources)
    return cohort if assay in (None, record.assay) else with_assay(cohort, assay, name)


def _read_frame(group: Any) -> pd.DataFrame:
    from anndata import OldFormatWarning
    from anndata.io import read_elem

    sizes: list[int] = []
    group.visititems(lambda _, node: sizes.append(getattr(node, "size", 0)))
    limits.require_memory(8.0 * sum(sizes), group.name)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", OldFormatWarning)
        frame = read_elem(group)
    return frame.set_axis(pd.Index(frame.index, dtype=object).rename(None))


def _plain(column: pd.Series) -> pd.Series:
    """A categorical or nullable column as NumPy's numbers, or as objects with None for gaps."""
    if isinstance(column.dtype, np.dtype):
        return column
    values = pd.Series(column.astype(object).to_numpy(na_value=None), column.index, dtype=object)
    numeric = pd.api.types.infer_dtype(values) in ("integer", "floating")
    return pd.to_numeric(values) if numeric else values


def _refuse_links(file: Any, name: str) -> None:
    """Refuse links to other files, which a stranger's data must not make us read."""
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
        if getattr(error, "errno", None):  # the disk is at fault, not the file
            raise
        raise InputError(
            f"{name} is damaged, cut short or not AnnData ({str(error)[:200]}); save it again."
        ) from None
