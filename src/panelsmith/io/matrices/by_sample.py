"""Tables whose rows are samples: clinical tables, and matrices with their labels beside them."""

from dataclasses import replace
from itertools import compress

from panelsmith.arrays import Bools
from panelsmith.cohort import Assay, Cohort, column_key
from panelsmith.io.disk import transposed
from panelsmith.io.identifiers import FEATURE, summaries_at_end
from panelsmith.io.matrices.assembly import assemble
from panelsmith.io.matrices.clinical_tables import read_clinical_table
from panelsmith.io.matrices.orientation import CLINICAL_COLUMN
from panelsmith.io.matrices.rows import identifier_of, indexed, is_identifier, sample_rows
from panelsmith.io.parsing.grid import Grid, gather
from panelsmith.io.tables import table_of, text_frame

WIDEST_TABLE = 1000
"""Beyond this many columns a table is a matrix, whose measurements are no sample columns."""


def read_sample_rows(grid: Grid, textual: Bools, assay: Assay | None, id: str | None) -> Cohort:
    """``id`` names the identifier column, if this table has a column of that name."""
    header = grid.header
    probes = [i for i, name in enumerate(header) if FEATURE.match(name)]
    of_probes = 2 * len(probes) >= (~textual).sum() > 0
    if len(header) <= WIDEST_TABLE and (assay == "table" or not (assay or of_probes)):
        return read_clinical_table(table_of(grid), grid.name, id, declared=assay == "table")
    numeric = probes if of_probes else _measured(header, textual, id)
    numeric = list(compress(numeric, ~summaries_at_end([header[i] for i in numeric])))
    rest = sorted(set(range(len(header))) - set(numeric))
    text, values = gather(grid.blocks(rest, numeric), grid.name)
    table = text_frame(text, [header[i] for i in rest], grid.decimal)
    identifier = identifier_of(table, id)
    kept, totals = sample_rows(table, identifier)
    values = transposed(values.compress(kept, axis=0) if totals else values, grid.name)
    samples = indexed(table.loc[kept], identifier)
    cohort = assemble(values, samples, [header[i] for i in numeric], grid.name, assay)
    return replace(cohort, excluded=totals)


def _measured(header: list[str], textual: Bools, id: str | None) -> list[int]:
    """The columns of numbers that neither name the samples nor describe them."""
    return [
        i
        for i, name in enumerate(header)
        if not (
            textual[i] or is_identifier(name, id) or CLINICAL_COLUMN.fullmatch(column_key(name))
        )
    ]
