"""Delimited text as a stream of row blocks, parsed on several threads."""

import csv
import re
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from itertools import chain
from statistics import mode

import numpy as np
import pyarrow as pa

from panelsmith.arrays import Floats, Ints
from panelsmith.assays import marks
from panelsmith.clinical import cells
from panelsmith.errors import InputError
from panelsmith.io.identifiers import file_stem
from panelsmith.io.parsing.files import Contents, count_byte
from panelsmith.io.parsing.grid import Block, ShortRowError, not_a_number
from panelsmith.io.parsing.layout import (
    NoHeaderError,
    Row,
    extent,
    find_layout,
    is_comment,
    rows_of,
)
from panelsmith.io.parsing.sections import (
    ADAT,
    GEO,
    GEO_DATASET,
    cut_short,
    find_section,
    under_one_header,
)

BLOCK_BYTES = 4 << 20
SMALL_BYTES = 256 << 10
_MOST_THREADS = 4  # more would only wait for decompression
_HEAD_LINES = 200
_EXCEL_HINT = re.compile(rb'"?sep=(.)"?\r?\n')


class TextGrid:
    """A `Grid` over text. ``series`` holds GEO's metadata lines.

    ``notes`` are rows that describe columns of samples, and ``feature_notes`` those of features.
    """

    def __init__(
        self, contents: Contents, columns: Sequence[str] = (), separator: str | None = None
    ) -> None:
        self.name = contents.name
        self._contents = contents
        section, above, head = find_section(contents, self._more(b""))
        self.series = above.decode() if section in (GEO, GEO_DATASET) else None
        self._end = section.end if section else b""
        self._line = above.count(b"\n")
        self.feature_notes: list[Row] = []
        if section is ADAT:
            head, self.feature_notes, n_passed = under_one_header(contents, head)
            self._line += n_passed
        head = self._more(head) if section else head
        if hint := _EXCEL_HINT.match(head):
            separator = separator or hint[1].decode()
        text = head[: self._end_in(head)].decode()
        try:
            layout = find_layout(text, self.name, columns, separator)
        except csv.Error as error:
            raise self._bad_quote(self._line + 1, error) from None
        self.separator = layout.separator
        self.decimal = layout.decimal
        self.titles = [*above[:200].decode(errors="ignore").splitlines()[:1], *layout.titles]
        self.notes = layout.notes
        header = layout.header or self._name_lone_sample(layout.preview)
        self.header = [
            a or b for a, b in zip(cells.tidy(cells.strings(header)), header, strict=True)
        ]
        width = len(self.header)
        padded = [cell for row in layout.preview for cell in (row + [""] * width)[:width]]
        self.preview = cells.tidy(cells.strings(padded)).reshape(-1, width)
        self._cells_a_line = max(width, mode(map(len, layout.preview or [[]])))
        self._head = b"".join(head.splitlines(keepends=True)[layout.skip :])
        self._line += layout.skip
        self.n_rows = count_byte(self._head, b"\n") / contents.fraction

    def blocks(self, text: Sequence[int], numeric: Sequence[int]) -> Iterator[Block]:
        """Parse the rows a block at a time; see `Grid`."""
        wanted = np.asarray(text, int), np.asarray(numeric, int)
        regular = None
        # A small file is read row by row sooner than numba starts.
        if self._contents.fraction < 1 or len(self._head) >= SMALL_BYTES:
            from panelsmith.io.parsing.regular import RegularLines

            regular = RegularLines(
                self.separator, self.decimal, len(self.header), self._cells_a_line, *wanted
            )

        def parse(data: bytes, line: int, fraction: float) -> Block:
            quick = regular.parse(data) if regular else None
            words, values = quick or self._irregular(data, line, *wanted)
            if not words[:, :1].astype(bool).any(axis=1).all():  # only then can a row be empty
                used = words.astype(bool).any(axis=1) | ~np.isnan(values).all(axis=1)
                words = words[used]
                values = values[used]
            return Block(words, values, fraction)

        # Once it has freed a large array, glibc reuses the blocks' scratch memory and stops mapping
        # it afresh, which would cost a tenth of the time.
        np.empty(6 * BLOCK_BYTES, np.uint8)
        threads = min(_MOST_THREADS, pa.cpu_count())
        pending: deque[Future[Block]] = deque()
        with ThreadPoolExecutor(threads) as pool:
            for chunk in self._chunks():
                pending.append(pool.submit(copy_context().run, partial(parse, *chunk)))
                if len(pending) > threads:
                    yield pending.popleft().result()
            yield from (future.result() for future in pending)

    def skip(self) -> None:
        """Pass over the rows, only to refuse a file that is cut or damaged."""
        deque(self.blocks([0], []), 0)

    def may_be_cut(self) -> bool:
        """Once it has been read: whether nothing shows that the table ended where it should."""
        return not self._end and self._contents.may_be_cut()

    def _more(self, head: bytes) -> bytes:
        """Extend the head until it shows enough lines, or a few where each is huge."""
        for _ in range(5):
            if count_byte(head, b"\n") < _HEAD_LINES:
                head += self._contents.lines(BLOCK_BYTES // 8)
        return head

    def _end_in(self, data: bytes) -> int | None:
        """Where the line that closes the table starts. One byte rules most blocks out at once."""
        found = data.lower().find(self._end) if self._end and self._end[:1] in data else -1
        return None if found < 0 else data.rfind(b"\n", 0, found) + 1

    def _name_lone_sample(self, rows: list[Row]) -> Row:
        """A header for two bare columns, as GDC's and HTSeq's files of one sample have."""
        if rows and extent(rows[0]) == 2 and not rows[0][0].isdigit():
            return ["feature", file_stem(self.name)]
        error = NoHeaderError(
            f"{self.name} has no header: its first row holds data. "
            "Name its columns with --columns A,B,..., or add a header row."
        )
        error.first_row = rows[0][: extent(rows[0])] if rows else ()
        raise error

    def _chunks(self) -> Iterator[tuple[bytes, int, float]]:
        """Whole lines, with the number of lines before them and the share of the file read."""
        rest = iter(lambda: self._contents.lines(BLOCK_BYTES), b"")
        head = self._head
        self._head = b""
        line = self._line
        for data in chain([head], rest):
            if (end := self._end_in(data)) is not None:
                deque(rest, 0)  # gzip's checksum lies at the very end
                yield data[:end], line, 1.0
                return
            fraction = self._contents.fraction
            if self.series is not None and not data.endswith(b"\n") and data:
                break
            yield data, line, fraction
            line += count_byte(data, b"\n")
        if self.series is not None:
            raise cut_short(self.name, self._end.decode())

    def _irregular(
        self, data: bytes, line: int, text: Ints, numeric: Ints
    ) -> tuple[cells.Texts, Floats]:
        """Parse row by row: for files as people edit them, and to name a fault."""
        unclosed = count_byte(data, b'"') % 2 == 1
        width = len(self.header)
        reader = rows_of(data.decode(), self.separator, strict=unclosed)
        flat: list[str] = []
        lines: list[int] = []
        start = line + 1
        complete = count_byte(data, b"\n")
        try:
            for row in reader:
                if extent(row) and row != ["\x1a"] and not is_comment(row):
                    last = reader.line_num > complete
                    self._check_length(row, start, exact=bool(len(numeric)), last=last)
                    flat += (row + [""] * (width - len(row)))[:width]
                    lines.append(start)
                start = line + reader.line_num + 1
        except csv.Error as error:
            raise self._bad_quote(start, error) from None
        every = cells.strings(flat)
        firsts = np.arange(len(lines))[:, None] * width
        positions = (firsts + numeric).ravel()
        values, bad = marks.parse_measurements(every.take(positions), self.decimal)
        if bad.any():
            position = positions[bad.argmax()]
            place = f"{self.name}, line {lines[position // width]:,}"
            raise not_a_number(place, self.header[position % width], flat[position])
        return cells.tidy_table(every, firsts + text), values.reshape(len(lines), len(numeric))

    def _check_length(self, row: Row, line: int, *, exact: bool, last: bool) -> None:
        """Refuse a long row, and a matrix's short one. Editors drop a sheet's empty tail."""
        width = len(self.header)
        if extent(row) > width:
            cause = f"A cell may hold a {self.separator!r} without quotes; correct that line."
        elif len(row) < width and (exact or (last and len(row) > 1)):
            cause = "The file may be cut short: download it again, or complete or remove that line."
        else:
            return
        raise (ShortRowError if len(row) < width else InputError)(
            f"{self.name}, line {line:,}: {len(row):,} cells, but the header has {width:,}. {cause}"
        )

    def _bad_quote(self, line: int, error: csv.Error) -> InputError:
        return InputError(
            f"{self.name} cannot be split into cells from line {line:,} ({error}); "
            "look there for a quote that is not closed."
        )
