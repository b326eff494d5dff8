"""Columns of a matrix that only their names keep from being features."""

from collections.abc import Iterable, Iterator

import pandas as pd

from panelsmith.clinical.columns.roles import CLINICAL_COLUMN, CLINICAL_WORD, read_column, role_of
from panelsmith.cohort import Cohort, column_key
from panelsmith.errors import Notice, listing

_ENOUGH_FEATURES = 1000  # to show the range in which a matrix's values lie


def unlike_names(cohort: Cohort, columns: Iterable[str], file: str) -> Iterator[Notice]:
    """Name the sample ``columns`` that hold amounts like the features', under no clinical name.

    They stay sample columns, since a score or a grade among the features could leak the outcome.
    """
    amounts = [
        name
        for name in columns
        if not (CLINICAL_COLUMN.fullmatch(column_key(name)) or CLINICAL_WORD.search(name))
        and role_of(cohort.samples[name]) == "amount"
    ]
    if not amounts:
        return
    step = len(cohort.features) // _ENOUGH_FEATURES + 1
    typical = pd.DataFrame(cohort.values[::step]).median(axis=1)
    medians = {
        name: pd.Series(read_column(cohort.samples[name]).amounts).median() for name in amounts
    }
    if alike := [name for name in amounts if typical.min() <= medians[name] <= typical.max()]:
        yield Notice(
            "unlike-names",
            f"Columns {listing(alike)} of {file} are no features, since their names are unlike "
            "the others'. If they were measured with the rest, give them to --keep.",
            tuple(alike),
        )
