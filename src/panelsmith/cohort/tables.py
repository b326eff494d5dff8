"""A cohort's tables of samples and features: choosing rows, and what HDF5 can hold of them."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from panelsmith.arrays import Ints
from panelsmith.errors import InputError, listing

Choice: TypeAlias = str | int | slice | Sequence[Any] | np.ndarray | pd.Index | pd.Series
"""Ids, positions, a slice, or a mask of True and False."""


def positions(ids: pd.Index, choice: Choice, what: str) -> Ints:
    """Where the chosen ones are among the ``ids`` of ``what``, in the order asked for."""
    everything = np.arange(len(ids))
    if isinstance(choice, slice):
        return everything[choice]
    if isinstance(choice, pd.Series) and pd.api.types.is_bool_dtype(choice):
        labelled = choice.index.is_unique and ids.isin(choice.index).all()
        choice = (choice[ids] if labelled else choice).to_numpy(bool, na_value=False)
    asked = np.atleast_1d(np.asarray(choice))
    if asked.dtype == bool:
        if asked.shape != everything.shape:
            raise InputError(f"The mask has {asked.size:,} entries for {len(ids):,} {what}.")
        return everything[asked]
    if asked.dtype.kind in "iu":
        absent = (asked < -len(ids)) | (asked >= len(ids))
        at = np.where(asked < 0, asked + len(ids), asked)
    else:
        at = ids.get_indexer(asked)
        absent = at < 0
    if absent.any():
        raise InputError(
            f"The cohort's {len(ids):,} {what} do not include {listing(map(str, asked[absent]))}."
        )
    if (repeated := pd.Index(at).duplicated()).any():
        raise InputError(f"Of the {what}, {listing(ids[at[repeated]])} would be there twice.")
    return at


def stored_names(columns: Iterable[str]) -> dict[str, str]:
    """Each column's name as HDF5 can hold it."""
    names = {}
    for name in columns:
        names[name] = name.replace("%", "%25").replace("/", "%2F")
        if name in ("_index", "."):
            names[name] += "%"
    return names


def storable(table: pd.DataFrame) -> pd.DataFrame:
    """Make a table that every version of anndata writes, gaps and all: text as categories."""
    columns = {}
    for name, stored in stored_names(table.columns).items():
        column = table[name]
        if pd.api.types.is_numeric_dtype(column):
            columns[stored] = column.array
        else:
            codes, values = pd.factorize(column.map(str, na_action="ignore"))
            columns[stored] = pd.Categorical.from_codes(codes, pd.Index(values, dtype=object))
    return pd.DataFrame(columns, pd.Index(table.index.to_numpy(object), dtype=object))
