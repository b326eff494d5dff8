"""Where a table begins among the first lines of a text, and how its cells are written."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from statistics import median_low
from typing import Any

from panelsmith.clinical import cells
from panelsmith.cohort import column_key
from panelsmith.errors import InputError
from panelsmith.io import limits
from panelsmith.io.identifiers import FEATURE, heads_identifiers, names_identifiers

Row = list[str]
_SEPARATORS = "\t;,|"
_NUMBER = re.compile(cells.NUMBER.replace(r"\.", "[.,]"))
_PREVIEW_ROWS, _PREVIEW_CELLS = 200, 100_000


class NoHeaderError(InputError):
    """The first row holds data, or the names that were given do not fit the columns."""


@dataclass(frozen=True)
class Layout:
    """``header`` is None where the file has none; ``skip`` lines precede the first data row."""

    separator: str
    decimal: str
    header: Row | None
    skip: int
    preview: list[Row]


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
    """Sniff a typical row and the line above it, so that titles and notes have no say."""
    lines = islice(filter(str.strip, _lines(text)), _PREVIEW_ROWS)
    bare = [re.sub(r'"[^"]*"?', "", line[:5000]) for line in lines]
    shapes = ["".join(mark for mark in _SEPARATORS if mark in line) or " " for line in bare]
    if 3 * shapes.count(" ") <= 2 * len(shapes):  # spaces separate only where nothing else does
        shapes = [shape for shape in shapes if shape != " "]
    typical = Counter(reversed(shapes)).most_common(1)[0][0]
    above = [shape for shape in shapes[: shapes.index(typical)] if set(shape) & set(typical)]
    sniffer = csv.Sniffer()
    sniffer.preferred = [*_SEPARATORS, " "]
    return sniffer.sniff("\n".join([*above[-1:], typical]), _SEPARATORS + " ").delimiter


def find_layout(text: str, name: str, columns: Sequence[str], separator: str | None) -> Layout:
    """Pass over titles, comments and empty rows to the header, or to the data if there is none."""
    if not text.strip():
        raise InputError(f"{name} is empty; download or export it again.")
    separator = separator or find_separator(text)
    rows, starts = _first_rows(text, separator, name)
    top = _header_position(rows)
    header, first = rows[top], top + 1
    if not _is_header(header, rows[first:], columns):
        first = top
    elif rows[first : first + 1] and column_key(rows[first][0]) == "compositeelementref":
        # TCGA level 3 repeats the barcode above a sample's betas and above their annotation.
        pairs = zip(header, rows[first], strict=False)
        header = [sample if column_key(kind) == "betavalue" else kind for sample, kind in pairs]
        first += 1
    elif rows[first + 1 : first + 2] and rows[first + 1][0].startswith("CDE_ID:"):
        first += 2
    elif first < len(rows) and _is_title(header, rows[first], rows[first + 1 :]):
        header, first = rows[first], first + 1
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
    return Layout(separator, decimal, names, starts[first], preview)


def _first_rows(text: str, separator: str, name: str) -> tuple[list[Row], list[int]]:
    """The first rows that hold anything, and how many lines precede each and follow the last."""
    reader = rows_of(text, separator)
    rows: list[Row] = []
    starts, size, line = [], 0, 0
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
        for i, cell in enumerate(row[:200])
        if cell
    )


def _is_title(row: Row, following: Row, below: list[Row]) -> bool:
    """Whether a row as wide as the table is only a title, or headings that span columns."""
    spans = not all(row[1 : extent(row)]) and all(following[: extent(row)])
    if spans and below and not _only_names(below[0], below[1:]):
        return _only_names(following, below)
    return heads_identifiers(following[0]) and _only_names(following, below)


def _is_header(row: Row, below: list[Row], columns: Sequence[str]) -> bool:
    present = [cell for cell in row[:200] if cell.lower() not in cells.MISSING]
    numbers = [cell for cell in present if _NUMBER.fullmatch(cell)]
    if columns:
        named = list(map(column_key, row[: len(columns)])) == list(map(column_key, columns))
        above_numbers = any(_NUMBER.fullmatch(c) for other in below for c in other[:200])
        return named or (above_numbers and not numbers and _only_names(row, below))
    if not numbers:
        return not (len(present) == 1 and FEATURE.match(row[0]))
    # Columns may be named by whole numbers, but then after a corner cell, or beside many words.
    cornered = not row[0] or (names_identifiers(row[0]) and not row[0][-1].isdigit())
    lacks_corner = bool(below) and all(len(other) == len(row) + 1 for other in below)
    wordy = 4 * len(numbers) <= len(present) and _only_names(
        [c * (c not in numbers) for c in row], below
    )
    whole = all(cell.isdigit() for cell in numbers)
    return heads_identifiers(row[0]) or (whole and (cornered or lacks_corner or wordy))


def _aligned(header: Row, preview: list[Row]) -> Row:
    """The header with one name for each column that is in use."""
    header = [header[0].removeprefix("#").strip(), *header[1:]]
    used = max(map(extent, preview), default=0)
    if used == len(header) + 1 and 2 * sum(len(row) >= used for row in preview) > len(preview):
        return ["", *header]  # R leaves out the cell above its row names.
    return header[: max(extent(header), used)]
