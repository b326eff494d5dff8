"""Tables whose rows are samples: clinical tables, and matrices with their labels beside them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Bools
from panelsmith.assays import marks
from panelsmith.assays.abundance import ROUNDING, TAXON
from panelsmith.clinical import cells
from panelsmith.clinical.columns.names import names_samples
from panelsmith.clinical.columns.roles import CLINICAL_COLUMN, CLINICAL_WORD
from panelsmith.cohort import Assay, Cohort, Exclusion, column_key
from panelsmith.io.disk import transposed
from panelsmith.io.identifiers import FEATURE, are_taxa, summaries_at_end
from panelsmith.io.layouts.choice import NO_PATIENT, Choice, controls_in
from panelsmith.io.layouts.patterns import first_of, whole
from panelsmith.io.matrices.assembly import assemble
from panelsmith.io.matrices.bulk import read_bulk
from panelsmith.io.matrices.clinical_tables import read_clinical_table
from panelsmith.io.matrices.hints import Hints
from panelsmith.io.matrices.orientation import numbers_and_words
from panelsmith.io.matrices.rows import identifier_of, identifies_rows, indexed, sample_rows
from panelsmith.io.matrices.set_aside import unlike_names
from panelsmith.io.matrices.wells import OF_A_WELL, is_control, pcr_assay
from panelsmith.io.parsing.delimited import TextGrid
from panelsmith.io.parsing.grid import Grid, gather
from panelsmith.io.tables import text_frame, with_factors

WIDEST_TABLE = 1000
"""Beyond this many columns a table is a matrix, whose measurements are no sample columns."""

_FEWEST_TAXA = 10
_MOSTLY_TAXA = 0.8  # where so many names are a taxon's, the others are no taxa
_FEWEST_COUNTED = 50  # columns; the sum of fewer follows its largest marker, and not depth
_MOSTLY_WHOLE = 0.95
# Grades and answers stay below so many, and counts pass it in at least this share of the columns.
_MANY_READS = 20
_SHARE_WITH_MANY = 0.25

_PLAIN_WORD = re.compile(r"(?<![A-Za-z\d])[A-Za-z][a-z]{3,}(?![a-z\d])")
_NO_DIGIT = re.compile(r"^\D+$")
_ODD = 0.02  # a way of writing names that so few columns share is not the features'


def read_sample_rows(
    grid: Grid, textual: Bools, assay: Assay | None, choice: Choice, hints: Hints
) -> Cohort:
    """Read a clinical table, or a matrix whose other columns describe its samples."""
    header = grid.header
    numeric: list[int] | None = list(choice.values)
    if not numeric and (targets := _pcr_columns(grid, textual, assay, hints)):
        assay, numeric = targets
    numeric = numeric or _matrix_columns(grid, textual, assay, hints)
    if numeric is None:
        bulk = read_bulk(grid, hints.id, hints.own_columns(), hints.as_text)
        return read_clinical_table(bulk, grid.name, hints.id, declared=assay == "table")
    numeric = list(compress(numeric, ~summaries_at_end([header[i] for i in numeric])))
    layout = choice.layout
    features = _described_features(grid, numeric)
    rest = sorted(set(range(len(header))) - set(numeric))
    text, values = gather(grid.blocks(rest, numeric), grid.name)
    table = with_factors(text_frame(text, [header[i] for i in rest], grid.decimal))
    identifier = identifier_of(table, hints.id or first_of(table, layout.sample))
    if assay and assays.named(assay).pcr:  # a few samples in triplicate repeat their names often
        identifier = identifier or next(filter(names_samples, table), None)
    kept, excluded = sample_rows(table, identifier)
    if (wells := controls_in(table, layout)).any():
        names = dict.fromkeys(table[identifier or table.columns[0]][wells].dropna())
        excluded += tuple(Exclusion(name, NO_PATIENT) for name in names)
        kept &= ~wells
    values = transposed(values if kept.all() else values.compress(kept, axis=0), grid.name)
    samples = indexed(table.loc[kept], identifier)
    if not hints.id:
        samples = samples.drop(columns=list(filter(whole(layout.annotation).fullmatch, table)))
    ids = np.array([choice.values.get(i, header[i]) for i in numeric], object)
    if (controls := controls_in(features, layout) & ~np.isin(ids, hints.expected)).any():
        values = values.compress(~controls, axis=0)
        ids = ids[~controls]
        features = features[~controls]
    cohort = assemble(values, samples, ids, grid.name, assay, features, choice.description)
    if not choice.values:
        aside = [header[i] for i in rest if not textual[i] and header[i] in cohort.samples]
        unclaimed = [name for name in aside if column_key(name) not in hints.own_columns()]
        cohort = cohort.noting(unlike_names(cohort, unclaimed, grid.name))
    return replace(cohort, excluded=excluded)


def _described_features(grid: Grid, numeric: list[int]) -> pd.DataFrame:
    """What rows above the header say of each of the ``numeric`` columns."""
    notes = grid.feature_notes if isinstance(grid, TextGrid) else []
    columns = {
        row[0]: cells.tidy(cells.strings(row + [""] * len(grid.header)))[numeric] for row in notes
    }
    return pd.DataFrame(columns, range(len(numeric)), dtype=object)


def _pcr_columns(
    grid: Grid, textual: Bools, assay: Assay | None, hints: Hints
) -> tuple[Assay, list[int]] | None:
    """The assay and the targets' columns, reference genes included, if the table is of a PCR."""
    header = grid.header
    if len(header) > WIDEST_TABLE or (assay and not assays.named(assay).pcr):
        return None
    controls = [i for i, name in enumerate(header) if is_control(name, hints) and not textual[i]]
    measured = _measured(grid, textual, hints.id, hints.own_columns(), hints.expected)
    wanted = set(map(column_key, hints.expected))
    markers = [i for i in measured if not OF_A_WELL.fullmatch(header[i])]
    named = [i for i in markers if FEATURE.match(header[i]) or column_key(header[i]) in wanted]
    by_position = 2 * sum(bool(FEATURE.match(header[i])) for i in markers) >= len(markers)
    columns = sorted({*(named if by_position or (hints.pcr and named) else markers), *controls})
    if assay:
        return assay, columns
    values = numbers_and_words(grid.preview[:, columns], grid.decimal)[0].T
    found = pcr_assay(values, [header[i] for i in columns], grid.name, hints)
    # A clinical table may have a few columns of cycles, and its words for no amplification hold.
    clinical = marks.sides_in(values) and not (controls or by_position or hints.pcr)
    return (found, columns) if found and not clinical else None


def _matrix_columns(
    grid: Grid, textual: Bools, assay: Assay | None, hints: Hints
) -> list[int] | None:
    """The columns that are measurements of one assay; None if this is a clinical table."""
    probes = [i for i, name in enumerate(grid.header) if FEATURE.match(name)]
    narrow = len(grid.header) <= WIDEST_TABLE
    if narrow and assay == "table":
        return None
    if 2 * len(probes) >= (~textual).sum() > 0:
        wanted = set(map(column_key, hints.expected)) - set(hints.own_columns())
        named = (
            i
            for i, name in enumerate(grid.header)
            if (narrow and is_control(name, hints)) or (wanted and column_key(name) in wanted)
        )
        return sorted({*probes, *(i for i in named if not textual[i])})
    measured = _measured(grid, textual, hints.id, hints.own_columns(), hints.expected)
    taxa = [i for i in measured if TAXON.match(grid.header[i])]
    if len(taxa) >= _MOSTLY_TAXA * len(measured) and not (narrow and hints.expected):
        measured = taxa
    if assay or not narrow:
        return measured
    columns = set(map(column_key, grid.header))
    if any("=" in name and column_key(name.split("=")[0]) in columns for name in hints.expected):
        return None  # a model of a clinical table, which needs its categories
    return _parts_of_a_whole(grid, measured, hints.expected)


def _parts_of_a_whole(grid: Grid, measured: list[int], expected: Sequence[str]) -> list[int] | None:
    """The columns of read counts or of shares, if that is what the ``measured`` ones are."""
    values = np.nan_to_num(numbers_and_words(grid.preview[:, measured], grid.decimal)[0])
    if len(measured) < _FEWEST_TAXA or (values < 0).any():
        return None
    taxa = are_taxa([grid.header[i] for i in measured])
    counted = np.count_nonzero(values % 1, axis=0) == 0
    large = (values.max(axis=0) >= _MANY_READS).mean() >= _SHARE_WITH_MANY or len(values) == 1
    counts = taxa or (len(measured) >= _FEWEST_COUNTED and large and values.max() >= _MANY_READS)
    if counts and counted.mean() >= _MOSTLY_WHOLE:
        return [
            i
            for i, count in zip(measured, counted, strict=True)
            if count or grid.header[i] in expected
        ]
    sums = values.sum(axis=1)
    shares = any(np.allclose(sums, unit, rtol=ROUNDING - 1) for unit in (1, 100))
    return measured if shares or (taxa and sums.max() <= 100 * ROUNDING) else None


def _measured(
    grid: Grid, textual: Bools, id: str | None, described: Sequence[str], expected: Sequence[str]
) -> list[int]:
    """The columns of numbers that are ``expected``, or neither name nor describe the samples."""
    header = grid.header
    keys = list(map(column_key, header))
    numeric = [i for i, key in enumerate(keys) if not (textual[i] or key in described)]
    plain = [
        i
        for i in numeric
        if not (
            CLINICAL_COLUMN.fullmatch(keys[i]) or identifies_rows(header[i], grid.preview[:, i], id)
        )
    ]
    measured = set(compress(plain, ~_unlike_features([header[i] for i in plain])))
    wanted = set(map(column_key, expected))
    return [i for i in numeric if i in measured or keys[i] in wanted]


def _unlike_features(names: list[str]) -> Bools:
    """Names with a clinical word; and, at either end, names not written as the others are."""
    found = [
        np.array([bool(pattern.search(name)) for name in names], bool)
        for pattern in (CLINICAL_WORD, _PLAIN_WORD, _NO_DIGIT)
    ]
    clinical = found[0] & (2 * found[0].sum() < len(names))
    odd = clinical.copy()
    for style in found[1:]:
        if style.sum() <= _ODD * len(names):
            odd |= style
    leading = np.logical_and.accumulate(odd)
    trailing = np.logical_and.accumulate(odd[::-1])[::-1]
    taxa = are_taxa(names) and np.array([bool(TAXON.match(name)) for name in names])
    return np.asarray(clinical | ((leading | trailing) & np.logical_not(taxa)))
