"""Storing a cohort as h5ad.

``X`` has one chunk a feature, allocated at once and unfiltered. HDF5 then lays the chunks end to
end with no index, so any tool sees an ordinary matrix while `DiskValues` sees a flat array.
"""

import hashlib
import io
from pathlib import Path
from typing import Any

import numpy as np

from panelsmith import atomic, progress
from panelsmith.arrays import spans
from panelsmith.cohort import Cohort
from panelsmith.cohort.record import DEPTHS, KEY
from panelsmith.cohort.tables import storable
from panelsmith.io.disk import DiskValues


def write_h5ad(cohort: Cohort, path: str | Path) -> DiskValues:
    """Store a cohort, samples as observations. The file appears whole or not at all.

    Returns the values as they now lie in the file.
    """
    import h5py

    target = Path(path).resolve()
    draft = _Draft()
    digest = hashlib.sha256()
    values = cohort.values
    with atomic.new_file(target) as partial, partial.open("wb") as out:
        with h5py.File(draft, "w", libver=("v110", "v110")) as file:
            offset = out.seek(_reserve(file, *values.shape))
            with progress.step(f"Writing {target.name}", len(values)) as advance:
                for span in spans(values):
                    block = np.ascontiguousarray(values[span], "<f4")
                    out.write(block.data)
                    digest.update(block.data)
                    advance(len(block))
            _write_tables(file, cohort, digest.hexdigest())
        for place, data in draft.writes:
            out.seek(place)
            out.write(data)
        out.truncate(draft.size)
    return DiskValues(target, offset, (len(values), values.shape[1]), target.stat().st_mtime_ns)


def _reserve(file: Any, n_features: int, n_samples: int) -> int:
    """Make ``X`` without writing it, and tell where its values belong."""
    from h5py import h5d, h5p, h5s, h5t

    layout = h5p.create(h5p.DATASET_CREATE)
    layout.set_chunk((n_samples, 1))
    layout.set_alloc_time(h5d.ALLOC_TIME_EARLY)
    layout.set_fill_time(h5d.FILL_TIME_NEVER)
    layout.set_obj_track_times(False)  # the same cohort gives the same bytes
    x = h5d.create(
        file.id, b"X", h5t.IEEE_F32LE, h5s.create_simple((n_samples, n_features)), layout
    )
    file["X"].attrs.update({"encoding-type": "array", "encoding-version": "0.2.0"})
    return int(x.get_chunk_info(0).byte_offset)


def _write_tables(file: Any, cohort: Cohort, digest: str) -> None:
    from anndata.io import write_elem

    file.attrs.update({"encoding-type": "anndata", "encoding-version": "0.1.0"})
    write_elem(file, "obs", storable(cohort.samples))
    write_elem(file, "var", storable(cohort.features))
    if cohort.depths is not None:
        write_elem(file, "layers", {DEPTHS: cohort.depths.T})
    write_elem(file, "uns", {KEY: cohort.record(digest)})


class _Draft(io.RawIOBase):
    """A file that only notes what is written to it: HDF5 crashes when a real write fails."""

    def __init__(self) -> None:
        self.writes: list[tuple[int, bytes]] = []
        self.size = self._at = 0

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self.size)[whence]
        return self._at

    def truncate(self, size: int | None = None) -> int:
        self.size = self._at if size is None else size
        return self.size

    def write(self, buffer: Any) -> int:
        self.writes.append((self._at, data := bytes(buffer)))
        self.size = max(self.size, self.seek(len(data), io.SEEK_CUR))
        return len(data)

    def readinto(self, buffer: Any) -> int:
        found = bytearray(len(buffer))
        start = self._at
        stop = self.seek(len(found), io.SEEK_CUR)
        for place, data in self.writes:
            if (low := max(start, place)) < (high := min(stop, place + len(data))):
                found[low - start : high - start] = data[low - place : high - place]
        memoryview(buffer).cast("B")[:] = found
        return len(found)
