"""Tables for people, who will open them in a spreadsheet."""

import csv
import os
import re
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import WriteOptions, write_csv

from panelsmith.clinical.cells import NUMBER

# From 3.1, pandas reads every digit unasked, and warns of being asked.
_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
_EXACT: dict[str, Any] = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}
_FORMULA = re.compile(rf"(?!{NUMBER}\Z|[+-]\Z)\s*[=+@-]")


def write_table(frame: pd.DataFrame, path: str | Path) -> None:
    """Write the columns, without the index, as UTF-8 TSV, or CSV if the name says so.

    Text that a spreadsheet would run as a formula gets a leading apostrophe, which the readers
    remove again. Missing values are empty cells. Text is quoted only in a table where some of it
    holds the separator, a quote or a line break.
    """
    separator = "," if Path(path).suffix.lower() == ".csv" else "\t"
    columns = [_as_cells(column) for _, column in frame.items()]
    texts = (column for column in columns if column.type == pa.string())
    quoted = any(pc.match_substring_regex(text, f'[{separator}"\n]').true_count for text in texts)
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        header = csv.writer(file, delimiter=separator, lineterminator="\n")
        header.writerow(_with_formula_guard(str(name)) for name in frame.columns)
        file.flush()
        options = WriteOptions(
            include_header=False, delimiter=separator, quoting_style="needed" if quoted else "none"
        )
        write_csv(pa.table(columns, names=[""] * len(columns)), file.buffer, options)


def table_path(out: str | os.PathLike[str], name: str) -> Path:
    """Where ``--out`` puts a lone table: it names the file, or a folder for one called ``name``."""
    path = Path(out).expanduser()
    return path if path.suffix.lower() in (".tsv", ".txt", ".csv") else path / name


def read_back(path: Path, text_columns: list[str]) -> pd.DataFrame:
    """A table that ``write_table`` wrote, as it was."""
    types = dict.fromkeys(text_columns, str)
    table: pd.DataFrame = pd.read_csv(
        path, sep="\t", dtype=types, keep_default_na=False, na_values="", **_EXACT
    )
    for name, column in table.items():
        if not pd.api.types.is_numeric_dtype(column):
            table[name] = column.map(_without_formula_guard)
    return table.rename(columns=_without_formula_guard)


def _without_formula_guard(cell: object) -> object:
    guarded = isinstance(cell, str) and cell.startswith("'") and _FORMULA.match(cell[1:])
    return str(cell)[1:] if guarded else cell


def _as_cells(column: pd.Series) -> pa.Array:
    if column.dtype.kind in "fiu":
        return pa.array(column)
    text = pa.array(column.astype(pd.StringDtype("python")), pa.string())
    doubtful = pc.match_substring_regex(text, "^[^A-Za-z0-9]|\r")
    inert = [_with_formula_guard(cell) for cell in text.filter(doubtful).to_pylist()]
    return pc.replace_with_mask(text, doubtful, pa.array(inert, pa.string()))


def _with_formula_guard(cell: str) -> str:
    cell = cell.replace("\r\n", "\n").replace("\r", "\n")  # csv would not quote a bare return
    return f"'{cell}" if _FORMULA.match(cell) else cell
