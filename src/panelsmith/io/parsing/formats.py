"""Opening a table by what its bytes are, whatever its name says."""

import csv
import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

import pandas as pd
import pyarrow as pa

from panelsmith.clinical import cells
from panelsmith.cohort import Names, as_list, column_key
from panelsmith.errors import InputError, listing
from panelsmith.io import limits
from panelsmith.io.parsing.delimited import TextGrid
from panelsmith.io.parsing.files import Contents, opened
from panelsmith.io.parsing.grid import FrameGrid, Grid

Table: TypeAlias = str | Path | pd.DataFrame
_WORKBOOK = (b"PK\3\4", b"\xd0\xcf\x11\xe0")


def is_workbook(table: Table) -> bool:
    """Whether a table is a spreadsheet file, and so has sheets to choose from."""
    if isinstance(table, pd.DataFrame):
        return False
    with opened(Path(table)) as contents:
        return contents.start.startswith(_WORKBOOK)


@contextmanager
def open_grid(
    table: Table, *, sheet: str | None = None, columns: Names | None = None
) -> Iterator[Grid]:
    """Delimited text, a workbook's ``sheet``, Parquet or a DataFrame."""
    if isinstance(table, pd.DataFrame):
        yield FrameGrid(table, "the DataFrame")
        return
    with opened(Path(table)) as contents:
        if contents.start.startswith(b"PAR1"):
            yield FrameGrid(_parquet(contents), contents.name)
        elif contents.start.startswith(_WORKBOOK):
            text = Contents.of_text(contents.name, _worksheet(contents, sheet))
            yield TextGrid(text, as_list(columns), "\t")
        else:
            yield TextGrid(contents.as_text(), as_list(columns))


def _parquet(contents: Contents) -> pd.DataFrame:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(contents.whole())
        # Eight bytes a cell in Arrow and again in pandas, then four in the cohort.
        limits.require_memory(
            20 * file.metadata.num_rows * file.metadata.num_columns, contents.name
        )
        return file.read().to_pandas(self_destruct=True)
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, LookupError, TypeError) as error:
        raise _damaged(contents, "Parquet file", error) from None


def _worksheet(contents: Contents, wanted: str | None) -> str:
    """One sheet as tab-separated text, so that titles and headers are found as in any text."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    file, excel = contents.whole(), b"opendocument" not in contents.start
    if contents.start.startswith(b"PK"):
        parts = zipfile.ZipFile(file).infolist()
        size = sum(part.file_size for part in parts)
        limits.check_expansion(size, sum(part.compress_size for part in parts), contents.name)
        contents.check_whole(size)
        limits.require_memory(4 * size, contents.name)
        file.seek(0)
    try:
        book = CalamineWorkbook.from_filelike(file)
        if wanted is None:
            visible = SheetVisibleEnum.Visible
            names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == visible]
        else:
            names = [name for name in book.sheet_names if column_key(name) == column_key(wanted)]
        if not names:
            raise InputError(
                f"{contents.name} has no sheet {wanted!r}; "
                f"give --sheet one of {listing(book.sheet_names, 20)}."
            )
        for name in names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=excel)
            if min(sheet.height, sheet.width) > 1:  # else a cover page, or empty
                break
        rows = sheet.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise _damaged(contents, "workbook", error) from None
    for (top, left), (bottom, right) in sheet.merged_cell_ranges if excel else ():
        if left == right:  # a label merged down its column belongs to each of those rows
            for row in rows[top + 1 : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
    text = io.StringIO()
    csv.writer(text, delimiter="\t").writerows(map(cells.text_of, row) for row in rows)
    return text.getvalue()


def _damaged(contents: Contents, kind: str, error: Exception) -> InputError:
    return InputError(
        f"{contents.name} is a damaged or cut {kind} ({str(error)[:200]}); get or save it again."
    )
