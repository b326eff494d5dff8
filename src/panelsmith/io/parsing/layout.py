"""Where a table begins among the first lines of a text, and how its cells are written."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from statistics import median_low
from typing import Any

from panelsmith.clinical import cells
from panelsmith.clinical.columns.names import names_identifiers
from panelsmith.cohort import column_key
from panelsmith.errors import InputError
from panelsmith.io import limits
from panelsmith.io.identifiers import FEATURE, heads_identifiers

Row = list[str]
FACTORS = "Factors"
"""The row in which the Metabolomics Workbench describes the samples."""
_SEPARATORS = "\t;,|"
_NUMBER = re.compile(cells.NUMBER.replace(r"\.", "[.,]"))
_PREVIEW_ROWS = 200
_PREVIEW_CELLS = 100_000  # which make fewer rows of a wide table
_CELLS_TRIED = 200  # of a row, which may have a million


class NoHeaderError(InputError):
    """The first row holds data, or the names that were given do not fit the columns."""

    first_row: Sequence[str] = ()


@dataclass(frozen=True)
class TextLayout:
    """How a text holds its table. ``skip`` lines precede the data; ``header`` may be None.

    ``titles`` are the first cells of the rows down to the header. ``notes`` are rows under the
    header that describe columns.
    """

    separator: str
    decimal: str
    header: Row | None
    skip: int
    preview: list[Row]
    titles: list[str]
    notes: list[Row]


def rows_of(text: str, separator: str, *, strict: bool = False) -> Any:
    """Split lines into cells, with every rule of quoting."""
    return csv.reader(_lines(text), delimiter=separator, skipinitialspace=True, strict=strict)


def _lines(text: str) -> Iterator[str]:
    # StringIO would hold four bytes a character, and splitlines() also breaks at form feeds.
    return (line[0] for line in re.finditer(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n", text))


def extent(row: Row) -> int:
    """A row's length without its empty tail."""
    return next((len(row) - i for i, cell in enumerate(reversed(row)) if cell.strip()), 0)


def is_comment(row: Row) -> bool:
    """Whether a row among the data is a note. A full row that starts with ``#12`` is a sample."""
    return row[0].lstrip().startswith("# " if extent(row) > 1 else "#")


def find_separator(text: str) -> str:
    """The mark that splits the table's middle row and reaches furthest up from it, to the header.

    The table is the longest run of lines that one mark splits, so titles and notes have no say.
    """
    lines = islice(filter(str.strip, _lines(text)), _PREVIEW_ROWS)
    bare = [re.sub(r'"[^"]*"?', "", line[:5000]) for line in lines if not line.startswith("# ")]
    if 3 * sum(any(mark in line for mark in _SEPARATORS) for line in bare) < max(len(bare), 1):
        return " "  # spaces separate only where nothing else does
    runs = [
        (mark, range(*run.span()))
        for mark in _SEPARATORS
        for run in re.finditer("1+", "".join(str(int(mark in line)) for line in bare))
    ]
    table = max((run for _, run in runs), key=lambda run: (len(run), run.start))
    middle = table[len(table) // 2]
    return min((each for each in runs if middle in each[1]), key=lambda each: each[1].start)[0]


def find_layout(text: str, name: str, columns: Sequence[str], separator: str | None) -> TextLayout:
    """Pass over titles, comments and empty rows to the header, or to the data if there is none."""
    if not text.strip():
        raise InputError(f"{name} is empty; download or export it again.")
    separator = separator or find_separator(text)
    rows, starts = _first_rows(text, separator, name)
    top = _header_position(rows)
    header = rows[top]
    first = top + 1
    notes: list[Row] = []
    if gct := _gct_header(rows):
        header, notes = gct
        top = 2
        first = top + 1 + len(notes)
    elif not _is_header(header, rows[first:], columns):
        first = top
    elif rows[first : first + 1] and rows[first][0] == FACTORS:
        notes = [rows[first]]
        first += 1
    elif rows[first : first + 1] and _names_kinds(header, rows[first]):
        header = _with_kinds(header, rows[first])
        first += 1
    elif rows[first + 1 : first + 2] and rows[first + 1][0].startswith("CDE_ID:"):
        first += 2
    elif first < len(rows) and _is_title(header, rows[first], rows[first + 1 :]):
        header = rows[first]
        first = first + 1
    preview = [row for row in rows[first:] if not is_comment(row)]
    names = None if first == top else _aligned(header, preview)
    if columns:
        width = len(names) if names else max(map(extent, preview), default=0)
        if not width <= len(columns) <= max(width, len(header)):
            raise NoHeaderError(
                f"--columns gives {len(columns)} names, but {name} has {width} columns; "
                "name each column, in order."
            )
        names = list(columns)
    decimal = cells.decimal_mark(
        cells.strings([c for row in preview for c in row[:2000]]), separator
    )
    titles = [row[0] for row in rows[: top + 1]]
    return TextLayout(separator, decimal, names, starts[first], preview, titles, notes)


def _gct_header(rows: list[Row]) -> tuple[Row, list[Row]] | None:
    """GCT's header and its rows about samples, as its second line counts them; else None."""
    if len(rows) < 3 or rows[0][0] not in ("#1.2", "#1.3") or not rows[1][0].isdecimal():
        return None
    header = rows[2]
    counts = [int(cell) for cell in rows[1][2:4] if cell.isdecimal()]
    n_columns, n_notes = counts if len(counts) == 2 else (0, 0)
    described = [f"Description {name}" for name in header[1 : 1 + n_columns]]
    return [header[0], *described, *header[1 + n_columns :]], rows[3 : 3 + n_notes]


def _names_kinds(header: Row, row: Row) -> bool:
    """Whether a second header says what each sample's columns hold, as in TCGA's files."""
    kinds = row[1 : extent(row)]
    if column_key(row[0]) == "compositeelementref":
        return True
    if not kinds or any(c.lower() in cells.MISSING or _NUMBER.fullmatch(c) for c in kinds):
        return False
    recur = 2 * len(set(kinds)) <= len(kinds) and all(header[1 : len(kinds) + 1])
    return column_key(header[0]) == "hybridizationref" or (recur and heads_identifiers(row[0]))


def _with_kinds(header: Row, kinds: Row) -> Row:
    """One header from two: the sample, with the kind before it if a sample has several."""
    pairs = list(zip(header, kinds, strict=False))[1 : extent(kinds)]
    if "betavalue" in map(column_key, kinds):  # the barcode also stands above their annotation
        names = [sample if column_key(kind) == "betavalue" else kind for sample, kind in pairs]
    elif len(dict(pairs)) == len(pairs) or len({kind for _, kind in pairs}) == 1:
        names = [sample for sample, _ in pairs]
    else:
        names = [f"{kind} {sample}" for sample, kind in pairs]
    return [kinds[0], *names]


def _first_rows(text: str, separator: str, name: str) -> tuple[list[Row], list[int]]:
    """The first rows that hold anything, and how many lines precede each and follow the last."""
    reader = rows_of(text, separator)
    rows: list[Row] = []
    starts = []
    size = 0
    line = 0
    for row in reader:
        if len(row) > limits.MAX_COLUMNS:
            raise InputError(
                f"{name} has more than {limits.MAX_COLUMNS:,} columns, which is the limit; "
                "write it with features as rows."
            )
        if extent(row):
            rows.append([cell.strip().lstrip("\ufeff") for cell in row])
            starts.append(line)
            size += len(row)
        line = reader.line_num
        if len(rows) >= _PREVIEW_ROWS or size > _PREVIEW_CELLS + 3 * len(row):
            break
    if not rows:
        raise InputError(f"{name} holds only empty cells; export it again.")
    return rows, [*starts, line]


def _header_position(rows: list[Row]) -> int:
    """The first row that is as full as the table's body, past titles and comments."""
    marked = [row[0].startswith("#") for row in rows]
    body = [row for row, mark in zip(rows, marked, strict=True) if not mark] or rows
    body = body[len(body) // 3 :]
    width = median_low(map(extent, body))
    filled = median_low(sum(map(bool, row)) for row in body)
    full = [
        position
        for position, row in enumerate(rows)
        if 2 * sum(map(bool, row)) >= filled and extent(row) >= min(2, width)
    ]
    for position, following in pairwise(full):
        row = rows[position]
        if extent(row) >= width and not marked[position] and sum(map(bool, row)) + 2 >= filled:
            return position
        # A short or commented row is still the header if nothing below it could be one.
        below = [rows[later] for later in full if later > following]
        if not marked[following] and not _only_names(rows[following], below):
            return position
    return full[-1] if full else 0


def _only_names(row: Row, below: list[Row]) -> bool:
    """Whether a row has no number, no feature, and no cell that recurs in its column."""
    return not FEATURE.match(row[0]) and not any(
        _NUMBER.fullmatch(cell) or any(other[i : i + 1] == [cell] for other in below)
        for i, cell in enumerate(row[:_CELLS_TRIED])
        if cell
    )


def _is_title(row: Row, following: Row, below: list[Row]) -> bool:
    """Whether a row as wide as the table is only a title, or headings that span columns."""
    spans = not all(row[1 : extent(row)]) and all(following[: extent(row)])
    if spans and below and not _only_names(below[0], below[1:]):
        return _only_names(following, below)
    return heads_identifiers(following[0]) and _only_names(following, below)


def _is_header(row: Row, below: list[Row], columns: Sequence[str]) -> bool:
    """Whether a table's first row names its columns, and is no row of data."""
    present = [cell for cell in row[:_CELLS_TRIED] if cell.lower() not in cells.MISSING]
    numbers = [cell for cell in present if _NUMBER.fullmatch(cell)]
    if columns:
        named = list(map(column_key, row[: len(columns)])) == list(map(column_key, columns))
        above_numbers = any(_NUMBER.fullmatch(c) for other in below for c in other[:_CELLS_TRIED])
        return named or (above_numbers and not numbers and _only_names(row, below))
    if not numbers:
        return not (len(present) == 1 and FEATURE.match(row[0]))
    if heads_identifiers(row[0]):
        return True
    # Columns may be named by whole numbers: after a corner cell, beside many words, or in turn with
    # one word, as a sample's values are with their calls.
    cornered = not row[0] or (names_identifiers(row[0]) and not row[0][-1].isdigit())
    lacks_corner = bool(below) and all(len(other) == len(row) + 1 for other in below)
    following = [after for cell, after in pairwise(present) if _NUMBER.fullmatch(cell)]
    in_turn = len(set(following)) == 1 < len(following) and len(set(numbers)) == len(numbers)
    words = ["" if cell in numbers else cell for cell in row]
    wordy = (in_turn or 4 * len(numbers) <= len(present)) and _only_names(words, below)
    return all(cell.isdigit() for cell in numbers) and (cornered or lacks_corner or wordy)


def _aligned(header: Row, preview: list[Row]) -> Row:
    """The header with one name for each column that is in use."""
    header = [header[0].removeprefix("#").strip(), *header[1:]]
    used = max(map(extent, preview), default=0)
    if used == len(header) + 1 and 2 * sum(len(row) >= used for row in preview) > len(preview):
        return ["", *header]  # R leaves out the cell above its row names.
    return header[: max(extent(header), used)]
