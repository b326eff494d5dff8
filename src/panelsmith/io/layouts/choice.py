"""Recognising a table's layout, and what follows from it for the table's columns and rows."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress, dropwhile
from pathlib import Path

import numpy as np
import pandas as pd

from panelsmith.arrays import Bools, Ints
from panelsmith.clinical.cells import Texts
from panelsmith.clinical.columns.names import ROW_NUMBER, names_samples
from panelsmith.cohort import Assay, Cohort, column_key
from panelsmith.io.identifiers import file_stem, sample_table
from panelsmith.io.layouts.known import KNOWN, PLAIN, FileLayout
from panelsmith.io.layouts.patterns import chosen_values, first_of, implied_values, whole
from panelsmith.io.manifest import whole_positions
from panelsmith.io.parsing.grid import Grid

NO_PATIENT = "a control well or a row of totals"
_AT_EACH_END = 200  # of a header; a signature lies there, and a header may have a million names


@dataclass(frozen=True)
class Choice:
    """A layout, with the sample in each of its ``values`` columns if it or the user picks them.

    Where the ``assay`` is not certain, ``description`` has what those columns say of it.
    """

    layout: FileLayout
    values: dict[int, str]
    assay: Assay | None
    description: str


def layout_of(grid: Grid) -> FileLayout:
    """The first known layout whose signature the table bears."""
    across = grid.header[:_AT_EACH_END] + grid.header[_AT_EACH_END:][-_AT_EACH_END:]
    first = int(grid.preview.astype(bool).any(axis=0).argmax())  # a table may be indented
    down = [grid.header[first], *filter(None, grid.preview[:10, first])]
    for layout in KNOWN:
        names = down if layout.turned else across
        if layout.opening:
            fits = bool(re.fullmatch(layout.opening, grid.titles[0]))
        elif layout.region:
            ends = (list(dropwhile(ROW_NUMBER.match, names))[:3], names[-3:])
            fits = any(_has_all(end, layout) for end in ends) and not any(map(names_samples, names))
        else:
            fits = _has_all(names, layout)
        if fits:
            return _in_its_units(layout, grid)
    return PLAIN


def _in_its_units(layout: FileLayout, grid: Grid) -> FileLayout:
    """The layout with the assay that the table's titles or first cells state."""
    cells = [*grid.titles, *filter(None, grid.preview[:10, :3].ravel())]
    stated = (assay for pattern, assay in layout.units.items() if first_of(cells, [pattern]))
    return replace(layout, assay=next(stated, layout.assay))


def _has_all(names: list[str], layout: FileLayout) -> bool:
    return all(first_of(names, [pattern]) for pattern in layout.signature)


def choose(header: Sequence[str], layout: FileLayout, pattern: str | None, lone: str) -> Choice:
    """Apply ``--values``, or else the layout's own; ``lone`` names a file's only sample."""
    if pattern is None:
        values = next(filter(None, (implied_values(header, p) for p in layout.values)), {})
    else:
        values = chosen_values(header, pattern, one_sample=layout.one_sample)
    position = min(values, default=0)
    held = (assay for p, assay in layout.values.items() if whole(p).fullmatch(header[position]))
    assay = next(held, layout.assay)
    named = {i: name or lone for i, name in values.items()}
    if layout.may_be_logged:
        return Choice(layout, named, None, assay or "")
    kind = header[position].replace(values[position], "") if values else ""
    return Choice(layout, named, assay, kind)


def file_ending(pattern: str) -> re.Pattern[str]:
    """Finds a layout's ``file`` at the end of a name, which may be compressed."""
    return re.compile(rf"(?i)(^|[._-])({pattern or '(?!)'})(\.(gz|bz2|xz))?$")


def sample_of(path: Path, layout: FileLayout) -> str:
    """The name of a file's only sample: what the layout leaves of the file's, or its folder's."""
    stem = file_stem(file_ending(layout.file).sub("", path.name))
    return stem or path.absolute().parent.name.removesuffix("_quant")  # as Salmon's guide has it


def fitting(names: Iterable[str | None], pattern: str) -> Bools:
    """Which cells fit a layout's pattern."""
    codes, distinct = pd.factorize(pd.Series(names, dtype=object))
    fits = [bool(whole(pattern).fullmatch(name)) for name in distinct]
    return np.asarray(np.array([*fits, False])[codes])  # a missing cell has the code -1


def controls_in(table: pd.DataFrame, layout: FileLayout) -> Bools:
    """The rows that the layout marks as controls or decoys."""
    marked = np.zeros(len(table), bool)
    for columns, mark in layout.controls.items():
        for column in filter(whole(columns).fullmatch, table.columns):
            marked |= fitting(table[column], mark)
    kind = first_of(table, [layout.well_type])
    if kind and fitting(table[kind], "sample").any():
        marked |= fitting(table[kind], "control")
    return marked


def without_wells(cohort: Cohort, names: list[str], layout: FileLayout) -> Cohort:
    """Leave out the control wells, whose ``names`` repeat from plate to plate."""
    wells = fitting(names, layout.control_wells)
    samples = sample_table(list(compress(names, ~wells)))
    return replace(cohort.without(wells, NO_PATIENT), samples=samples)


def qualified(ids: Texts, features: pd.DataFrame, layout: FileLayout) -> Texts:
    """Add the layout's qualifier to the names that repeat: `IL6_OID00482`."""
    if (column := first_of(features, [layout.qualifier])) is None:
        return ids
    names = pd.Series(ids, features.index, dtype=object)
    repeated = names.duplicated(keep=False) & names.notna() & features[column].notna()
    names = names.mask(repeated, names[repeated] + "_" + features[column][repeated])
    return np.asarray(names, object)


def region_names(
    features: pd.DataFrame, layout: FileLayout, grid: Grid, expected: Sequence[str]
) -> Texts:
    """Name each row as in `chr1:101-200`, where the first base counts from 1.

    A model of an earlier release may have ``expected`` a BED file's own starts, and gets those.
    """
    chromosome, start, end = (features[first_of(features, [part])] for part in layout.region)
    rows = chromosome.notna().to_numpy()
    starts, ends = (whole_positions(each[rows].fillna(""), grid.name) for each in (start, end))

    def named(firsts: Ints) -> Texts:
        names = np.full(len(rows), None, object)
        names[rows] = [
            f"{c}:{a}-{b}" for c, a, b in zip(chromosome[rows], firsts, ends, strict=True)
        ]
        return names

    as_written = named(starts)
    if not _counts_from_zero(grid, str(chromosome.name), str(start.name), starts, ends):
        return as_written
    from_one = named(starts + 1)
    wanted = set(expected)
    n_old, n_new = (len(wanted.intersection(names)) for names in (as_written, from_one))
    return as_written if n_old > n_new else from_one


def _counts_from_zero(grid: Grid, chromosome: str, start: str, starts: Ints, ends: Ints) -> bool:
    """Whether the intervals are BED's: by the file's name, by its header, or by how they lie."""
    if (ends <= starts).any():
        return False
    named = ".bed" in grid.name.lower() or grid.titles[-1].startswith("#")
    as_ucsc = column_key(chromosome) == "chrom" or column_key(start) == "chromstart"
    tiled = 2 * np.count_nonzero(starts[1:] == ends[:-1]) > len(starts)
    return bool(named or as_ucsc or tiled or (starts == 0).any())
