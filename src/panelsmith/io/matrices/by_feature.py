"""Matrices whose rows are features."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, compress

import pandas as pd

from panelsmith.arrays import Bools
from panelsmith.clinical.cells import Texts
from panelsmith.cohort import Assay, Cohort, column_key
from panelsmith.errors import InputError, Notice, listing
from panelsmith.io.identifiers import (
    FEATURE,
    FEATURE_COLUMN,
    GENE_LENGTH,
    ROW_NUMBER,
    SAMPLE,
    counts_rows,
    mostly,
    names_samples,
    sample_table,
    summaries_at_end,
)
from panelsmith.io.matrices.assembly import assemble
from panelsmith.io.matrices.signals import MAX_DETECTION_P, find_signals
from panelsmith.io.parsing.grid import Block, Grid, gather
from panelsmith.io.tables import text_frame

_ANNOTATION = re.compile(
    r"chr|chrom(osome)?|start|end|stop|strand|position|mapinfo"
    r"|genomiccoordinate|entrez(gene)?(id)?|name|description|gene(bio)?type|cpgbeg|cpgend"
    rf"|{GENE_LENGTH.pattern}|{FEATURE_COLUMN.pattern}"
)
_STATISTIC = re.compile(r"qval(ue)?|fdr|padj|adjpval|log2?(fc|foldchange)|intercept")


class FeatureRows:
    """Sorts a table's columns into identifier, annotation and samples, and streams its rows."""

    def __init__(self, grid: Grid, textual: Bools) -> None:
        self.grid, self.n_failed = grid, 0
        header, keys = grid.header, [column_key(name) for name in grid.header]
        used = [i for i, name in enumerate(header) if name or grid.preview[:, i].any()]
        known = {i for i in used if _ANNOTATION.fullmatch(keys[i])}
        identifier = _identifier(grid, used, textual)
        rest = [i for i in used if i > identifier or not ROW_NUMBER.match(header[i])]
        rest = [i for i in rest if i != identifier]
        counters = {i for i in rest[:1] if i < identifier and counts_rows(grid.preview[:, i])}
        numeric = [i for i in rest if not (textual[i] or i in known or i in counters)]
        self.numeric = list(compress(numeric, ~summaries_at_end([header[i] for i in numeric])))
        self.annotation = sorted(set(rest) - set(self.numeric))
        self.text = [identifier, *self.annotation]
        if not self.numeric:
            raise InputError(
                f"{grid.name} has no column of measurements; if it is a sample sheet, give it with "
                "--samples."
            )
        if statistics := [header[i] for i in self.numeric if _STATISTIC.fullmatch(keys[i])]:
            raise InputError(
                f"{grid.name} holds the results of a test ({listing(statistics)}), not one column "
                "a sample; give the matrix that they were computed from."
            )
        if unnamed := [i + 1 for i in self.numeric if not header[i]]:
            raise InputError(
                f"Column {unnamed[0]} of {grid.name} holds numbers but has no name; "
                "name the sample, or remove the column."
            )
        self.passed_over = [
            header[i] for i in rest if textual[i] and i > self.numeric[0] and i not in known
        ]
        self.signals = find_signals([header[i] for i in self.numeric], grid.name)

    def __iter__(self) -> Iterator[Block]:
        """Blocks with the identifier as first text column, and one value a sample."""
        for block in self.grid.blocks(self.text, self.numeric):
            values, failed = self.signals.measure(block.values)
            self.n_failed += failed
            yield replace(block, values=values)


def _identifier(grid: Grid, used: list[int], textual: Bools) -> int:
    """The column of known ids; else one so named, one of words, or a first of whole numbers."""
    words = [i for i in used if textual[i]]
    candidates = chain(
        (i for i in words if mostly(FEATURE, grid.preview[:, i].tolist())),
        (i for i in used if FEATURE_COLUMN.fullmatch(column_key(grid.header[i]))),
        (i for i in words if i in used[:2]),
        (i for i in used[:1] if all((cell or "0").isdigit() for cell in grid.preview[:, i])),
        words,
    )
    if (identifier := next(candidates, None)) is None or SAMPLE.match(grid.header[identifier]):
        raise InputError(
            f"{grid.name} has no column of feature identifiers; save it again with its row names."
        )
    return identifier


def _refuse_long_form(name: str, ids: Texts, annotation: pd.DataFrame, n_samples: int) -> None:
    """With one row for each feature and sample, the samples would pass for replicates."""
    for column, levels in annotation.items():
        suspect = names_samples(column) or n_samples == 1
        if suspect and not _ANNOTATION.fullmatch(column_key(column)):
            n_ids, n_levels = len(pd.unique(ids)), levels.nunique()
            if n_levels > 1 and 3 * n_ids <= 2 * len(ids) and n_ids * n_levels <= 2 * len(ids):
                raise InputError(
                    f"{name} is in long form: its features repeat for each value of {column!r}. "
                    "Pivot it to one row a feature and one column a sample."
                )


def read_feature_rows(grid: Grid, textual: Bools, assay: Assay | None) -> Cohort:
    """Load the whole matrix."""
    rows = FeatureRows(grid, textual)
    text, values = gather(iter(rows), grid.name)
    features = text_frame(text[:, 1:], [grid.header[i] for i in rows.annotation], grid.decimal)
    ids = text[:, 0]
    if not (kept := ~summaries_at_end(ids)).all():
        values, ids, features = values.compress(kept, axis=0), ids[kept], features.loc[kept]
    _refuse_long_form(grid.name, ids, features, values.shape[1])
    samples = sample_table(rows.signals.samples)
    cohort = assemble(values, samples, ids, grid.name, assay, features)
    notices = []
    if rows.n_failed:
        message = (
            f"{rows.n_failed:,} values in {grid.name} have a detection p-value above "
            f"{MAX_DETECTION_P}, and are treated as missing."
        )
        notices.append(Notice("failed-detection", message))
    if rows.passed_over:
        message = f"Columns {listing(rows.passed_over)} of {grid.name} hold text, not samples."
        notices.append(Notice("text-columns", message))
    return cohort.noting(notices)
