"""The data files of R, Stata and SPSS, each through its library. Nothing in them is run."""

import re
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from panelsmith.cohort import by_key, column_key
from panelsmith.errors import InputError, listing
from panelsmith.io import limits
from panelsmith.io.parsing.files import Contents

_R_DATA = re.compile(rb"RD[XA]\d\n|X\n\0\0\0|A\n[23]\n")
_STATA = re.compile(rb"<stata_dta>|[\x6e-\x73][\x01\x02]\x01\0")  # since version 13, and before
_SPSS = re.compile(rb"\$FL[23]")
_COPIES = 4  # of a file's bytes, while its library parses and converts them


def stored_table(contents: Contents, wanted: str | None) -> tuple[pd.DataFrame, str] | None:
    """The table and its name for messages; None if the file is none of these."""
    for mark, kind, read in (
        (_R_DATA, "R data file", _r_tables),
        (_STATA, "Stata file", _stata_tables),
        (_SPSS, "SPSS file", _spss_tables),
    ):
        if mark.match(contents.start):
            file = contents.whole()
            limits.require_memory(_COPIES * file.seek(0, 2), contents.name)
            file.seek(0)
            try:
                with warnings.catch_warnings(action="ignore"):  # of classes that they pass over
                    tables = read(file)
            except Exception as error:  # these parsers fail with whatever the damage causes
                raise contents.damaged(kind, error) from None
            return _chosen(tables, contents.name, wanted)
    return None


def _chosen(tables: dict[str, Any], name: str, wanted: str | None) -> tuple[pd.DataFrame, str]:
    """The table that is ``wanted``, else the only one, else the only matrix."""
    if not tables:
        raise InputError(
            f"{name} holds no matrix with row and column names, and no data frame. Take the values "
            "out of their object in R, as in saveRDS(as.matrix(assay(x)), 'values.rds')."
        )
    names = list(tables)
    if len(names) > 1 and wanted is not None:
        names = [by_key(names)[key] for key in [column_key(wanted)] if key in by_key(names)]
    elif len(names) > 1:
        names = [each for each in names if not isinstance(tables[each], pd.DataFrame)]
    if len(names) != 1:
        raise InputError(f"{name} holds several tables; give --sheet one of {listing(tables, 20)}.")
    table = tables[names[0]]
    chosen = f" (--sheet {names[0]!r} of {len(tables)})" if len(tables) > 1 else ""
    if not isinstance(table, pd.DataFrame):
        table = table.to_pandas().rename_axis(index=None)
    return table, name + chosen


def _r_tables(file: Any) -> dict[str, Any]:
    """Data frames and matrices by name, from a workspace, a list or a single object."""
    import rdata

    classes: dict[Any, Any] = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "Date": lambda days, _: _dates(days, "D"),
        "POSIXct": lambda seconds, _: _dates(seconds, "s"),
    }
    parsed = rdata.parser.parse_data(file.read())
    stored = rdata.conversion.convert(parsed, classes, default_encoding="utf-8")
    tables = {}
    for name, item in stored.items() if isinstance(stored, Mapping) else [("", stored)]:
        # Where R has no names, rdata numbers the rows or columns.
        named_matrix = hasattr(item, "to_pandas") and item.ndim == 2
        named_matrix = named_matrix and item[item.dims[1]].dtype.kind != "i"
        if named_matrix or isinstance(item, pd.DataFrame):
            tables[str(name)] = item
    return tables


def _dates(numbers: Any, unit: str) -> Any:
    return pd.to_datetime(np.ma.filled(numbers.astype(float), np.nan), unit=unit).to_numpy()


def _stata_tables(file: Any) -> dict[str, Any]:
    import pyreadstat

    table, about = pyreadstat.read_dta(file, apply_value_formats=True)
    # As doubles, Stata's single-precision 61.3 would be spelled 61.29999923706055.
    singles = [name for name, kind in about.readstat_variable_types.items() if kind == "float"]
    return {"": table.astype(dict.fromkeys(table[singles].select_dtypes(float), np.float32))}


def _spss_tables(file: Any) -> dict[str, Any]:
    import pyreadstat

    return {"": pyreadstat.read_sav(file, apply_value_formats=True)[0]}
