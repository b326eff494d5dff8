"""A worksheet as tab-separated text, so that titles and headers are found as in any text."""

import csv
import io
import re
import zipfile
from xml.etree import ElementTree

from panelsmith.clinical import cells
from panelsmith.cohort import column_key
from panelsmith.errors import InputError, listing
from panelsmith.io import limits
from panelsmith.io.parsing.files import Contents

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>(?!</)')
_BYTES_A_CELL = 48
_LARGE_AREA = 10_000_000  # cells, which take half a gigabyte
_SPARSEST = 100  # cells of a large area for each filled one


def worksheet(contents: Contents, wanted: str | None) -> Contents:
    """The sheet ``wanted``, or the first visible one that holds a table; its name says which."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    file = contents.whole()
    excel = b"opendocument" not in contents.start
    archive = None
    if contents.start.startswith(b"PK"):
        parts = (archive := zipfile.ZipFile(file)).infolist()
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
            if archive and "xl/workbook.xml" in archive.namelist():
                _check_area(_sheet_xml(archive, name), f"Sheet {name!r} of {contents.name}")
            sheet = book.get_sheet_by_name(name, load_merged_cells=excel)
            if min(sheet.height, sheet.width) > 1:  # else a cover page, or empty
                break
        limits.require_memory(_BYTES_A_CELL * sheet.total_height * sheet.total_width, contents.name)
        rows = sheet.to_python(skip_empty_area=False)
    except (CalamineError, ElementTree.ParseError, KeyError) as error:
        raise contents.damaged("workbook", error) from None
    for (top, left), (bottom, right) in sheet.merged_cell_ranges if excel else ():
        if left == right:  # a label merged down its column belongs to each of those rows
            for row in rows[top + 1 : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
    text = io.StringIO()
    csv.writer(text, delimiter="\t").writerows(map(cells.text_of, row) for row in rows)
    chosen = f" (--sheet {name!r} of {len(names)})" if len(names) > 1 else ""
    return Contents.of_text(contents.name + chosen, text.getvalue())


def _sheet_xml(archive: zipfile.ZipFile, name: str) -> bytes:
    book, links = (
        ElementTree.fromstring(archive.read(part))
        for part in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
    )
    sheet = {node.get("name"): node for node in book.iterfind(".//{*}sheet")}[name]
    link = {key.rpartition("}")[2]: value for key, value in sheet.items()}["id"]
    target = {node.get("Id"): node.attrib["Target"] for node in links}[link]
    return archive.read("xl/" + target.lstrip("/").removeprefix("xl/"))


def _check_area(xml: bytes, place: str) -> None:
    """Refuse stray far cells: calamine allocates the rectangle around all, or aborts."""
    columns = set()
    height = 0
    filled = 0
    for cell in _FILLED_CELL.finditer(xml):
        columns.add(cell[1])
        height = max(height, int(cell[2]))
        filled = filled + 1
    last = max(columns, key=lambda letters: (len(letters), letters), default=b"")
    area = height * sum(26**i * (letter - ord("@")) for i, letter in enumerate(reversed(last)))
    if area > max(_LARGE_AREA, _SPARSEST * filled):
        raise InputError(
            f"{place} has stray cells far from its table, as far as column {last.decode()} and "
            f"row {height:,}; delete them, or copy the table to a new sheet."
        )
    limits.require_memory(_BYTES_A_CELL * area, place)
