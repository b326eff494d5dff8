"""Matrices whose rows are features."""

import re
from collections.abc import Iterator
from dataclasses import replace

from panelsmith.arrays import Bools
from panelsmith.cohort import Assay, Cohort, column_key
from panelsmith.errors import InputError, Notice, listing
from panelsmith.io.assembly import assemble
from panelsmith.io.grid import Block, Grid, gather
from panelsmith.io.identifiers import FEATURE, ROW_NUMBER, SUMMARY, mostly, sample_table
from panelsmith.io.orientation import FEATURE_COLUMN
from panelsmith.io.signals import MAX_DETECTION_P, find_signals
from panelsmith.io.tables import text_frame

_ANNOTATION = re.compile(
    r"chr|chrom(osome)?|start|end|stop|strand|(gene|exon|effective)?length|width|position|mapinfo"
    r"|genomiccoordinate|entrez(gene)?(id)?|name|description|gene(bio)?type|cpgbeg|cpgend"
)


class FeatureRows:
    """Sorts a table's columns into identifier, annotation and samples, and streams its rows."""

    def __init__(self, grid: Grid, textual: Bools) -> None:
        self.grid, self.n_failed = grid, 0
        header, keys = grid.header, [column_key(name) for name in grid.header]
        used = [i for i, name in enumerate(header) if name or grid.preview[:, i].any()]
        known = {
            i for i in used if _ANNOTATION.fullmatch(keys[i]) or FEATURE_COLUMN.fullmatch(keys[i])
        }
        candidates = [
            *(i for i in used[:4] if mostly(FEATURE, grid.preview[:, i].tolist())),
            *(i for i in used[:4] if FEATURE_COLUMN.fullmatch(keys[i])),
            *(i for i in used[:2] if textual[i]),
            *used[:1],
        ]
        identifier = candidates[0]
        rest = [i for i in used if i > identifier or not ROW_NUMBER.match(header[i])]
        rest = [i for i in rest if i != identifier]
        self.annotation = [i for i in rest if textual[i] or i in known or i < identifier]
        self.numeric = sorted(set(rest) - set(self.annotation))
        self.text = [identifier, *self.annotation]
        if not self.numeric:
            raise InputError(
                f"{grid.name} has no column of measurements; if it is a sample sheet, give it with "
                "--samples."
            )
        if unnamed := [i + 1 for i in self.numeric if not header[i]]:
            raise InputError(
                f"Column {unnamed[0]} of {grid.name} holds numbers but has no name; "
                "name the sample, or remove the column."
            )
        self.passed_over = [
            header[i] for i in self.annotation if i > self.numeric[0] and i not in known
        ]
        self.signals = find_signals([header[i] for i in self.numeric], grid.name)

    def __iter__(self) -> Iterator[Block]:
        """Blocks with the identifier as first text column, and one value a sample."""
        for block in self.grid.blocks(self.text, self.numeric):
            values, failed = self.signals.measure(block.values)
            self.n_failed += failed
            yield replace(block, values=values)


def read_feature_rows(grid: Grid, textual: Bools, assay: Assay | None) -> Cohort:
    """Load the whole matrix."""
    rows = FeatureRows(grid, textual)
    text, values = gather(iter(rows), grid.name)
    features = text_frame(text[:, 1:], [grid.header[i] for i in rows.annotation], grid.decimal)
    ids = text[:, 0]
    if SUMMARY.match(ids[-1] or ""):
        ids[-1] = None
    cohort = assemble(values, sample_table(rows.signals.samples), ids, grid.name, assay, features)
    notices = []
    if rows.n_failed:
        message = (
            f"{rows.n_failed:,} values in {grid.name} have a detection p-value above "
            f"{MAX_DETECTION_P}, and are treated as missing."
        )
        notices.append(Notice("failed_detection", message))
    if rows.passed_over:
        message = f"Columns {listing(rows.passed_over)} of {grid.name} hold text, not samples."
        notices.append(Notice("text_columns", message))
    return cohort.noting(notices)
