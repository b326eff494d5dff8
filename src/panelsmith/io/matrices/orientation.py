"""Whether a table's rows are features or samples."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from panelsmith.arrays import Bools, Floats
from panelsmith.assays import marks
from panelsmith.clinical import cells
from panelsmith.clinical.columns.names import names_samples
from panelsmith.clinical.columns.roles import CLINICAL_COLUMN
from panelsmith.cohort import column_key
from panelsmith.errors import InputError
from panelsmith.io.identifiers import AXIS, FEATURE, FEATURE_COLUMN, SAMPLE, are_taxa, mostly
from panelsmith.io.parsing.grid import Grid
from panelsmith.io.samples.matching import loose_key

# The genes that open a matrix: in the alphabet, along the genome, and by Ensembl id.
_FIRST_GENES = re.compile(r"A1BG|A1CF|A2M|AAAS|DDX11L1|WASH7P|OR4F5|SAMD11|NOC2L|TSPAN6|TNMD|DPM1")


def text_columns(grid: Grid) -> Bools:
    """Which columns begin with words. Ill-written numbers count as numbers, and get refused."""
    values, words = numbers_and_words(grid.preview, grid.decimal)
    return np.asarray(words.sum(axis=0) > (~np.isnan(values)).sum(axis=0))


def numbers_and_words(table: cells.Texts, decimal: str) -> tuple[Floats, Bools]:
    """The cells as numbers, and which of them are words."""
    flat = cells.strings(table.ravel())
    values, bad = marks.parse_measurements(flat, decimal)
    words = bad & cells.matching(flat, r"\pL|^\+$|^\d\d?:\d{3}")  # a strand, or a position
    return values.reshape(table.shape), words.reshape(table.shape)


def declared_rows(orientation: str | None) -> str | None:
    """What ``--orientation`` says the rows are."""
    if orientation is None:
        return None
    if (rows := column_key(orientation).removesuffix("asrows")) not in ("features", "samples"):
        raise InputError(
            f"--orientation says what the rows are: features or samples, not {orientation!r}."
        )
    return rows


def has_any(names: Iterable[str], keys: Sequence[str]) -> bool:
    """Whether one of the names has one of these column keys."""
    return bool(keys) and not set(keys).isdisjoint(map(column_key, names))


def rows_are_features(
    grid: Grid,
    textual: Bools,
    assay: str | None,
    sheets: Sequence[pd.DataFrame],
    expected: Sequence[str],
    described: Sequence[str],
) -> bool:
    """Decide by the strongest evidence at hand, and ask where there is none.

    ``expected`` are features that the table should have, such as a model's; ``described`` are
    the keys of the sample columns that options name and no sheet has, such as the label.
    """
    names = grid.header[1:]
    leading = [grid.preview[:, 0].tolist(), *grid.preview.T[textual][:20].tolist()]
    keys = [column_key(name) for name in grid.header[:200] + grid.header[200:][-200:]]
    if mostly(FEATURE, names) or are_taxa(names) or has_any(grid.header, described):
        return False
    if mostly(SAMPLE, names) or any(mostly(FEATURE, column) for column in leading):
        return True
    if any(mostly(SAMPLE, column) for column in leading):
        return False
    wanted = {column_key(name.partition("=")[0]) for name in expected}
    if wanted and wanted.intersection(map(column_key, grid.header)):
        return False
    across, down = _shares_in_sheets(sheets, names[:1000], leading[0])
    if (across > 0.5) != (down > 0.5):
        return across > down
    # Where rows and columns are both numbered, the sheet has a row for each of the samples.
    if across > 0.5 and len(names) != len(grid.preview) and len(names) in map(len, sheets):
        return True
    first_genes = any(_FIRST_GENES.fullmatch(cell or "") for cell in leading[0])
    headed = FEATURE_COLUMN.fullmatch(keys[0]) or AXIS.fullmatch(grid.header[0])
    if headed or are_taxa(leading[0]) or first_genes:
        return True
    labelled = any(
        0 < 2 * len(set(column) - {None}) <= len(column) for column in grid.preview.T[textual]
    )
    clinical = names_samples(grid.header[0]) or any(map(CLINICAL_COLUMN.fullmatch, keys))
    if assay == "table" or labelled or clinical:
        return False
    if across != down:
        return across > down
    if wanted or any(map(FEATURE_COLUMN.fullmatch, keys)):
        return True
    sheet = "" if sheets else ", or a sample sheet with --samples"
    raise InputError(
        f"Cannot tell whether the rows of {grid.name} are features or samples. Give "
        f"--orientation features or --orientation samples{sheet}."
    )


def _shares_in_sheets(sheets: Sequence[pd.DataFrame], *lists: list[str]) -> list[float]:
    """For each list of names, the share that stands anywhere in a sheet."""
    known = {loose_key(cell) for sheet in sheets for cell in set(sheet.to_numpy().ravel()) if cell}
    return [sum(loose_key(n) in known for n in names if n) / max(len(names), 1) for names in lists]
