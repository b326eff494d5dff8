"""Several rows that describe one sample, as one row."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from panelsmith.clinical.cells import Texts
from panelsmith.clinical.columns.names import letters_of, names_cases
from panelsmith.cohort import value_key
from panelsmith.io.samples.follow_up import follow_up_columns
from panelsmith.io.samples.matching import Matches
from panelsmith.options.survival import FollowUp

# GDC's download has a row for each diagnosis, also for earlier cancers and for metastases.
_PRIMARY = {"diagnosisisprimarydisease": "true", "classificationoftumor": "primary"}
# It repeats each diagnosis for every one of these, which differ by their nature.
_PER_RECORD = ("treatments.", "follow_ups.", "molecular_tests.", "other_clinical_attributes.")


@dataclass(frozen=True, eq=False)
class Merged:
    """A row of cells for each sample, and by column the samples whose rows disagree."""

    cells: Texts
    conflicts: dict[str, list[int]]


def merge_rows(table: pd.DataFrame, matches: Matches, asked: FollowUp | None = None) -> Merged:
    """The primary diagnosis counts, and the latest follow-up. Other conflicts leave a blank."""
    text = table.to_numpy(object, na_value=None)
    cells = np.full((len(matches), table.shape[1]), None, object)
    conflicts: dict[str, list[int]] = {}
    several = [i for i, rows in enumerate(matches) if len(rows) > 1]
    single = [i for i, rows in enumerate(matches) if len(rows) == 1]
    cells[single] = text[[matches[i][0] for i in single]]
    if not several:
        return Merged(cells, conflicts)
    follow_up = follow_up_columns(list(table.columns), asked)
    marks = _primary_marks(table)
    filled = np.flatnonzero(table.notna().any()).tolist()
    for i in several:
        rows = text[matches[i]]
        primary = next((rows[m[matches[i]]] for m in marks if m[matches[i]].any()), rows)
        latest = follow_up.latest(rows)
        for j in filled:
            values = {value_key(cell): cell for cell in dict.fromkeys(primary[:, j]) if cell}
            agreed = next(iter(values.values())) if len(values) == 1 else None
            cells[i, j] = latest.get(j, agreed)
            lost = len(values) > 1 and cells[i, j] is None
            if lost and not table.columns[j].startswith(_PER_RECORD):
                conflicts.setdefault(table.columns[j], []).append(i)
    return Merged(cells, conflicts)


def one_row_a_case(table: pd.DataFrame) -> pd.DataFrame:
    """GDC's clinical download with a row for each patient. Any other table stays as it is."""
    cases = [name for name in table if names_cases(name)]
    of_gdc = any(letters_of(name).endswith("treatmentortherapy") for name in table)
    if not (cases and of_gdc) or table[cases[0]].isna().any():
        return table
    matches = [list(rows) for rows in table.groupby(cases[0], sort=False).indices.values()]
    return pd.DataFrame(merge_rows(table, matches).cells, columns=table.columns, dtype=object)


def _primary_marks(table: pd.DataFrame) -> list[np.ndarray]:
    """For each column that can tell, the best first, which rows are of the primary diagnosis."""
    return [
        (table[name].str.casefold() == word).to_numpy()
        for ending, word in _PRIMARY.items()
        for name in table
        if letters_of(name).endswith(ending)
    ]
