"""SomaScan's ADAT, whose table describes the reagents in rows above its header."""

import csv
import io
import re

from panelsmith.errors import InputError
from panelsmith.io.parsing.files import Contents
from panelsmith.io.parsing.layout import Row, rows_of

_INDENT = re.compile(rb'[" ]*([\t,;])')
_HEADER = re.compile(rb'(?m)^"?\w.*\n')
_BLOCK_BYTES = 1 << 20
# The rows that are kept; the other twenty or more hold calibrations, plate by plate.
_DESCRIBING = re.compile(
    rb'(?i)[\t,;" ]+(SeqId|Target|TargetFullName|UniProt|EntrezGeneSymbol|Organism|Type)[" ]*[\t,;]'
)


def under_one_header(contents: Contents, head: bytes) -> tuple[bytes, list[Row], int]:
    """Put each reagent's SeqId in the header.

    Returns the table from that header on, the rows that describe the reagents, each starting with
    its name, and how many lines were passed.
    """
    above = bytearray()
    while not (header := _HEADER.search(head)) and head:
        above += head
        contents.check_whole(len(above))
        head = contents.lines(_BLOCK_BYTES)
    lines = (bytes(above) + head[: header.start()]).splitlines() if header else []
    kept = list(filter(_DESCRIBING.match, lines))
    indent = _INDENT.match(kept[0]) if kept else None
    separator = indent[1].decode() if indent else "\t"
    rows = [[cell.strip() for cell in next(rows_of(line.decode(), separator))] for line in kept]
    ids = next((row for row in rows if "seqid" in map(str.lower, row)), None)
    if header is None or ids is None:
        raise InputError(f"{contents.name} is a damaged or cut ADAT file; get or save it again.")
    corner = next(place for place, cell in enumerate(ids) if cell)
    names = next(rows_of(header[0].decode(), separator))[:corner]
    merged = io.StringIO()
    csv.writer(merged, delimiter=separator).writerow([*names, "", *ids[corner + 1 :]])
    notes = [[row[corner], *row[1:]] for row in rows if row is not ids]
    return merged.getvalue().encode() + head[header.end() :], notes, len(lines)
