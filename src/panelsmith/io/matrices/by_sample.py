"""Tables whose rows are samples: clinical tables, and matrices with their labels beside them."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from panelsmith.arrays import Bools
from panelsmith.clinical.columns.roles import CLINICAL_COLUMN, CLINICAL_WORD
from panelsmith.cohort import Assay, Cohort, column_key
from panelsmith.io.disk import transposed
from panelsmith.io.identifiers import FEATURE, summaries_at_end
from panelsmith.io.matrices.assembly import assemble
from panelsmith.io.matrices.bulk import read_bulk
from panelsmith.io.matrices.clinical_tables import read_clinical_table
from panelsmith.io.matrices.rows import identifier_of, identifies_rows, indexed, sample_rows
from panelsmith.io.parsing.grid import Grid, gather
from panelsmith.io.tables import text_frame

WIDEST_TABLE = 1000
"""Beyond this many columns a table is a matrix, whose measurements are no sample columns."""

_PLAIN_WORD = re.compile(r"(?<![A-Za-z\d])[A-Za-z][a-z]{3,}(?![a-z\d])")
_NO_DIGIT = re.compile(r"^\D+$")
_ODD = 0.02  # a way of writing names that so few columns share is not the features'


def read_sample_rows(
    grid: Grid,
    textual: Bools,
    assay: Assay | None,
    id: str | None,
    picked: Mapping[int, str],
    described: Sequence[str],
    expected: Sequence[str],
    as_text: Collection[str],
) -> Cohort:
    """``id`` names the identifier column, if this table has a column of that name.

    ``picked`` are the features of ``--values``; see `rows_are_features` for the next two, and
    `read_bulk` for the last.
    """
    header = grid.header
    probes = [i for i, name in enumerate(header) if FEATURE.match(name)]
    of_probes = 2 * len(probes) >= (~textual).sum() > 0
    clinical = assay == "table" or not (assay or of_probes)
    if len(header) <= WIDEST_TABLE and clinical and not picked:
        whole = read_bulk(grid, id, described, as_text)
        return read_clinical_table(whole, grid.name, id, declared=assay == "table")
    numeric = probes if of_probes else _measured(grid, textual, id, described, expected)
    numeric = list(picked) or numeric
    numeric = list(compress(numeric, ~summaries_at_end([header[i] for i in numeric])))
    rest = sorted(set(range(len(header))) - set(numeric))
    text, values = gather(grid.blocks(rest, numeric), grid.name)
    table = text_frame(text, [header[i] for i in rest], grid.decimal)
    identifier = identifier_of(table, id)
    kept, totals = sample_rows(table, identifier)
    values = transposed(values.compress(kept, axis=0) if totals else values, grid.name)
    samples = indexed(table.loc[kept], identifier)
    names = [picked.get(i, header[i]) for i in numeric]
    cohort = assemble(values, samples, names, grid.name, assay)
    return replace(cohort, excluded=totals)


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
    return np.asarray(clinical | leading | trailing)
