"""The data files of R, Stata and SPSS, each through its library. Nothing in them is run."""

import re
import warnings
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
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
_REPEAT = "\x1f"  # ends a name that came before, once for each time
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
        "POSIXct": _times,
        "data.frame": _data_frame,
    }
    parsed = rdata.parser.parse_data(file.read())
    _mark_repeated_names(parsed.object)
    stored = rdata.conversion.convert(parsed, classes, default_encoding="utf-8")
    tables = {}
    for name, item in stored.items() if isinstance(stored, Mapping) else [("", stored)]:
        # Where R has no names, rdata numbers the rows or columns.
        named_matrix = hasattr(item, "to_pandas") and item.ndim == 2
        named_matrix = named_matrix and item[item.dims[1]].dtype.kind != "i"
        if named_matrix or isinstance(item, pd.DataFrame):
            tables[str(name)] = item
    return tables


def _mark_repeated_names(node: Any) -> None:
    """Make the names within each list differ, or rdata would keep only the last of each."""
    kind = node.info.type.name
    if kind in ("LIST", "VEC"):  # a workspace's or an object's pairs; a list or a data frame
        for item in node.value:
            _mark_repeated_names(item)
    pair = node.attributes if kind == "VEC" else None
    while pair is not None and pair.info.type.name == "LIST":
        names, rest = pair.value
        if (pair.tag.referenced_object or pair.tag).value.value == b"names":
            seen = Counter[bytes]()
            for name in names.value:
                text = name.value or b""
                name.value = text + _REPEAT.encode() * seen[text]
                seen[text] += 1
        pair = rest


def _data_frame(columns: Mapping[str, Any], attributes: Mapping[str, Any]) -> pd.DataFrame:
    """Convert an R data frame, with its row names; a matrix such as ``Surv`` becomes columns."""
    from rdata.conversion import dataframe_constructor

    flat = {}
    for name, column in columns.items():
        if getattr(column, "ndim", 1) == 2:
            for part, cells in pd.DataFrame(_as_pandas(column)).items():
                flat[f"{name}.{part}"] = cells.to_numpy()
        elif not isinstance(column, list | Mapping):
            flat[name] = column
    frame = dataframe_constructor(flat, attributes).rename(columns=lambda n: n.rstrip(_REPEAT))
    numbered = frame.index.sort_values().equals(pd.RangeIndex(1, len(frame) + 1))
    return frame if numbered else frame.set_axis(frame.index.astype(str))


def _as_pandas(table: Any) -> Any:
    return table.to_pandas() if hasattr(table, "to_pandas") else table


def _times(seconds: Any, attributes: Mapping[str, Any]) -> Any:
    """The clock times in the zone that the column states, and else in UTC."""
    zone = next(iter(attributes.get("tzone", ())), "") or "UTC"
    times = pd.DatetimeIndex(_dates(seconds, "s"), tz="UTC")
    with suppress(KeyError):  # a zone that only R knows
        times = times.tz_convert(str(zone))
    return times.tz_localize(None).to_numpy()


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
