"""Reading the column that ``--target`` names."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats
from panelsmith.clinical import numbers
from panelsmith.clinical.cells import strays
from panelsmith.cohort import Cohort
from panelsmith.errors import InputError, Notice, listing

_WITH_UNIT = r"^\s*([+-]?[\d.,]+)\s*(%|[^\W\d_][^\d]*?)\s*$"
_DOMINANT = 0.5  # of the target's variance
_FEW = 0.02  # of the samples; a normal target has 15% of its variance in so many
_LEAST_TO_JUDGE = 20


def with_target(sheet: Cohort, target: str) -> tuple[Cohort, str, Floats]:
    """Read the target: the samples that have an amount, the column's name, and the amounts."""
    column = _without_unit(sheet.column(target, "--target"))
    name = str(column.name)
    values = numbers(column)
    if texts := strays(column, values):
        if np.isnan(values).all():
            raise InputError(
                f"--target {name!r} holds no numbers, but {listing(texts)}. For classes, use "
                "classify with --label."
            )
        raise InputError(
            f"--target {name!r} holds {listing(texts)} among its numbers. Write a number in each "
            "such cell, or leave those samples out with --where."
        )
    absent = np.isnan(values)
    if absent.all():
        raise InputError(f"--target {name!r} is empty for every sample; choose another column.")
    y = values[~absent]
    if not np.ptp(y):
        raise InputError(
            f"--target {name!r} is constant: it is {y[0]:g} in all {len(y):,} samples that have "
            "it, so there is nothing to predict. Choose another column, or check --where."
        )
    sheet = sheet.without(absent, f"no value in {name!r}")
    return sheet.noting(list(_dominated(name, y, sheet.samples.index))), name, y


def _without_unit(column: pd.Series) -> pd.Series:
    """Strip the unit from ``54 years`` or ``63%``, if every cell has the same one."""
    cells = column.dropna().astype(str)
    if cells.empty or cells.iloc[0][-1:].isdigit():
        return column
    parts = cells.str.extract(_WITH_UNIT)
    if parts[1].isna().any() or parts[1].str.casefold().str.removesuffix("s").nunique() > 1:
        return column
    return parts[0].reindex(column.index).rename(column.name)


def _dominated(name: str, y: Floats, ids: pd.Index) -> Iterator[Notice]:
    """Caution where a few samples hold most of the target's variance."""
    squares = (y - y.mean()) ** 2
    extreme = np.lexsort((ids, -squares))[: int(np.ceil(_FEW * len(y)))]
    share = squares[extreme].sum() / squares.sum()
    if share > _DOMINANT and len(y) >= _LEAST_TO_JUDGE:
        message = (
            f"{share:.0%} of the variance of {name!r} lies in {listing(ids[extreme], 3)}, so R "
            "squared and the fit rest on very few samples. Check their values; a concentration or "
            "a count is better analysed as its logarithm."
        )
        yield Notice("skewed-target", message)
