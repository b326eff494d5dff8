"""Opening a table by what its bytes are, whatever its name says."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa

from panelsmith.cohort import Names, as_list
from panelsmith.errors import InputError
from panelsmith.io import limits
from panelsmith.io.parsing.delimited import TextGrid
from panelsmith.io.parsing.files import Contents, opened
from panelsmith.io.parsing.grid import CELLS_AT_ONCE, FrameGrid, Grid, parts_of
from panelsmith.io.parsing.statistical import stored_table
from panelsmith.io.parsing.workbooks import worksheet
from panelsmith.options.types import Table

_WORKBOOK = (b"PK\3\4", b"\xd0\xcf\x11\xe0")


def is_workbook(table: Table, *, or_rds: bool = False) -> bool:
    """Whether a table is a spreadsheet or R's workspace, and so has sheets to choose from.

    An RDS file has them only if it holds a list.
    """
    if isinstance(table, pd.DataFrame):
        return False
    with opened(Path(table)) as contents:
        is_rds = contents.start.startswith(b"X\n\0")
        return contents.start.startswith((*_WORKBOOK, b"RDX")) or (or_rds and is_rds)


@contextmanager
def open_grid(
    table: Table, *, sheet: str | None = None, columns: Names | None = None
) -> Iterator[Grid]:
    """Delimited text, a workbook's ``sheet``, Parquet, R, Stata or SPSS data, or a DataFrame."""
    if isinstance(table, pd.DataFrame):
        yield FrameGrid(parts_of(table), "the DataFrame")
        return
    with opened(Path(table)) as contents:
        if contents.start.startswith(b"PAR1"):
            yield FrameGrid(_parquet(contents), contents.name)
        elif contents.start.startswith(_WORKBOOK):
            yield TextGrid(worksheet(contents, sheet), as_list(columns), "\t")
        elif stored := stored_table(contents, sheet):
            yield FrameGrid(parts_of(stored[0]), stored[1])
        else:
            yield TextGrid(contents.as_text(), as_list(columns))


def _parquet(contents: Contents) -> Iterator[tuple[pd.DataFrame, float]]:
    """A batch of rows at a time, with the share of the file that has been read."""
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(contents.whole(), pre_buffer=False, buffer_size=1 << 16)
        about = file.metadata
        done = 0
        groups = (about.row_group(i).total_byte_size for i in range(about.num_row_groups))
        limits.require_memory(2 * max(groups, default=0), f"A row group of {contents.name}")
        for batch in file.iter_batches(max(200, CELLS_AT_ONCE // max(about.num_columns, 1))):
            done += len(batch)
            yield batch.to_pandas(), done / about.num_rows
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, LookupError, TypeError) as error:
        raise contents.damaged("Parquet file", error) from None
