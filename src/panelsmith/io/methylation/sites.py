"""Samples' calls side by side: every site that any sample covers, with its read depths."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from panelsmith import progress
from panelsmith.arrays import Floats, Ints
from panelsmith.cohort import Calling, Cohort
from panelsmith.errors import InputError, Notice, listing
from panelsmith.io import limits
from panelsmith.io.disk import RowStack
from panelsmith.io.identifiers import names_of_files, sample_table
from panelsmith.io.methylation.calls import POSITION_BITS, Calls, read_calls
from panelsmith.io.methylation.formats import CallFile
from panelsmith.io.positions import (
    LEAST_SHARED,
    build_in,
    hardly_overlap,
    in_genome_order,
    one_build,
)
from panelsmith.io.samples.sheets import FILE_NAME
from panelsmith.parallel import worker_count, workers

_POSITION = (1 << POSITION_BITS) - 1
_MOST_THREADS = 4  # each holds a whole file's calls
_SITES_AT_ONCE = 1 << 14
_BYTES_A_CALL = 4  # a depth in the cohort, and two small counts until the cohort is made


@dataclass(frozen=True, eq=False)
class _Column:
    """One sample's calls by slot. The last entry is empty, and stands for all later slots."""

    methylated: np.ndarray
    depths: Ints


class _Union:
    """The sites met so far. Each keeps the slot that it got when it was first met."""

    def __init__(self) -> None:
        self.chromosomes: dict[str, int] = {}
        self.keys = np.empty(0, np.int64)
        self.slots = np.empty(0, np.int64)

    def add(self, calls: Calls) -> tuple[_Column, int]:
        """The calls by slot, and how many of their sites were known."""
        for name in calls.chromosomes:
            self.chromosomes.setdefault(name, len(self.chromosomes))
        offsets = np.array([self.chromosomes[name] for name in calls.chromosomes]) << POSITION_BITS
        keys = offsets[calls.keys >> POSITION_BITS] + (calls.keys & _POSITION)
        at = np.searchsorted(self.keys, keys)
        known = np.append(self.keys, -1)[at] == keys
        if not known.all():
            new = np.sort(keys[~known])
            places = np.searchsorted(self.keys, new)
            self.slots = np.insert(self.slots, places, len(self.slots) + np.arange(len(new)))
            self.keys = np.insert(self.keys, places, new)
            at = np.searchsorted(self.keys, keys)
        slots = self.slots[at]
        depths = np.uint8(1) if calls.depths is None else calls.depths
        column = _Column(
            np.zeros_like(calls.methylated, shape=len(self.keys) + 1),
            np.zeros(len(self.keys) + 1, depths.dtype),
        )
        column.methylated[slots] = calls.methylated
        column.depths[slots] = depths
        return column, int(known.sum())

    def along_genome(self) -> tuple[pd.Index, Ints]:
        """The sites' ids and slots, by chromosome and position."""
        ids = []
        slots = []
        for name in in_genome_order(self.chromosomes):
            bounds = (self.chromosomes[name] + np.arange(2)) << POSITION_BITS
            span = slice(*np.searchsorted(self.keys, bounds))
            positions = pa.array(self.keys[span] & _POSITION).cast(pa.string())
            ids.append(pc.binary_join_element_wise(name, positions, ":"))
            slots.append(self.slots[span])
        names = pa.chunked_array(ids).to_numpy()
        return pd.Index(names, name="feature", dtype=object), np.concatenate(slots)


def read_sites(
    files: list[CallFile], chosen: str | None, build: str | None, jobs: int | None
) -> Cohort:
    """Betas named as ``chr1:10255``, missing where a sample has no read.

    They are of the ``chosen`` modification, and by default of 5mC.
    """
    modification = chosen or "5mC"
    stated = {file.path.name: build_in(file.path.name) for file in files}
    named = one_build(stated)
    union = _Union()
    columns = []
    sources = []
    notices: list[Notice] = []
    strangers = []
    counted = True
    both = False
    for file, calls in zip(files, _each_read(files, modification, jobs), strict=True):
        n_known = len(union.keys)
        column, n_shared = union.add(calls)
        if hardly_overlap(n_shared, n_known, len(calls.keys)):
            strangers.append(file.path.name)
        if strangers and not (build or all(stated.values())):
            raise InputError(
                f"{_few_shared(strangers, files)} Align all samples to one build; if they are on "
                "one, and only sparse, say which with --build."
            )
        per_site = _BYTES_A_CALL * len(files) + limits.BYTES_A_FEATURE
        limits.require_memory(per_site * len(union.keys), "Reading the calls")
        columns.append(column)
        sources.append(calls.source)
        notices += calls.notices
        counted &= calls.depths is not None
        both |= calls.has_both_modifications
    if strangers:
        notices.append(Notice("few-shared-sites", _few_shared(strangers, files)))
    ids, slots = union.along_genome()
    values, depths = _matrices(columns, slots)
    return Cohort(
        values,
        _sheet_of_files(files),
        pd.DataFrame(index=ids),
        "beta",
        notices=tuple(dict.fromkeys([*notices, *_mixed_strands(files)])),
        sources=tuple(sources),
        depths=depths if counted else None,
        build=named,
        calling=Calling(modification, by_default=both and not chosen),
    )


def _each_read(files: list[CallFile], modification: str, jobs: int | None) -> Iterator[Calls]:
    read = partial(read_calls, modification=modification)
    threads = min(worker_count(jobs), _MOST_THREADS)
    with workers(threads) as pool, progress.step("Reading the calls", len(files)) as advance:
        for start in range(0, len(files), threads):
            for calls in pool.map(read, files[start : start + threads]):
                yield calls
                advance(1)
    pa.default_memory_pool().release_unused()


def _matrices(columns: list[_Column], slots: Ints) -> tuple[Floats, Ints]:
    """The betas and the depths (sites, samples), in the order of ``slots``."""
    kind = np.result_type(np.uint16, *{column.depths.dtype for column in columns})
    depths = np.empty((len(slots), len(columns)), kind)
    stack = RowStack("The calls")
    for start in range(0, len(slots), _SITES_AT_ONCE):
        some = slots[start : start + _SITES_AT_ONCE]
        reads = np.array([column.depths.take(some, mode="clip") for column in columns])
        methylated = np.array([column.methylated.take(some, mode="clip") for column in columns])
        with np.errstate(invalid="ignore"):
            stack.add(np.divide(methylated, reads, dtype=np.float32).T, len(slots))
        depths[start : start + len(some)] = reads.T
    return stack.values(), depths


def _sheet_of_files(files: list[CallFile]) -> pd.DataFrame:
    paths = [file.path for file in files]
    names = names_of_files(paths, [file.sample for file in files])
    return sample_table(names, pd.DataFrame({FILE_NAME: [p.name for p in paths]}, dtype=object))


def _few_shared(strangers: list[str], files: list[CallFile]) -> str:
    return (
        f"Under {LEAST_SHARED:.0%} of the sites of {listing(strangers)} are among those of "
        f"{files[0].path.name} and the other files, as when genome builds are mixed."
    )


def _mixed_strands(files: list[CallFile]) -> list[Notice]:
    """A notice, if only some of the files give the strand."""
    kinds = {file.format.name: "strand" in file.format.columns for file in files}
    if len(set(kinds.values())) == 1:
        return []
    message = (
        f"The files are of several kinds ({listing(kinds)}), and only some give the strand. In the "
        "others a CpG may be two sites, which will look like a batch; export all in one format."
    )
    return [Notice("mixed-formats", message)]
