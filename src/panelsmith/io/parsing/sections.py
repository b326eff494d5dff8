"""Files in which the table is one section among others: one row of SECTIONED each."""

import csv
import io
import re
from dataclasses import dataclass

from panelsmith.errors import InputError
from panelsmith.io.parsing.files import Contents
from panelsmith.io.parsing.layout import Row, rows_of

_SOFT_FAMILY = re.compile(rb"(?m)^\^(PLATFORM|SAMPLE) = ")
_BLOCK_BYTES = 4 << 20
_OPENING_BYTES = 4096
_TITLED_BYTES = 65536  # how far a section is looked for where nothing announces it

# An ADAT describes its reagents in indented rows above the header.
_INDENT = re.compile(rb'[" ]*([\t,;])')
_HEADER = re.compile(rb'(?m)^"?\w.*\n')
# The rows that are kept; the other twenty or more hold calibrations, plate by plate.
_DESCRIBING = re.compile(
    rb'(?i)[\t,;" ]+(SeqId|Target|TargetFullName|UniProt|EntrezGeneSymbol|Organism|Type)[" ]*[\t,;]'
)


@dataclass(frozen=True)
class Sectioned:
    """A kind of file that is known by its ``opening``, or else by where its table ``begins``.

    The table ends at the line that holds ``end`` in lower case, or with the file. A file that is
    known by its opening and lacks the ``marker`` is cut short.
    """

    begins: bytes
    end: bytes = b""
    opening: bytes = b""
    marker: str = ""


GEO = Sectioned(
    rb"!series_matrix_table_begin.*\n?",
    end=b"!series_matrix_table_end",
    opening=rb"^\W*!(series|sample)_",
    marker="!series_matrix_table_begin",
)
GEO_DATASET = Sectioned(
    rb"!dataset_table_begin.*\n?",
    end=b"!dataset_table_end",
    opening=rb"^\W*!dataset_",
    marker="!dataset_table_begin",
)
ADAT = Sectioned(rb'^"?\^TABLE_BEGIN.*\n', opening=rb"^\W*\^HEADER", marker="^TABLE_BEGIN")
SECTIONED = (
    GEO_DATASET,
    GEO,
    ADAT,
    Sectioned(  # the Metabolomics Workbench's mwTab
        rb'^"?\w+_DATA_START.*\n',
        end=b"_data_end",
        opening=rb"\A\W*#METABOLOMICS WORKBENCH",
        marker="MS_METABOLITE_DATA_START",
    ),
    Sectioned(rb"!platform_table_begin.*\n?", end=b"!platform_table_end"),  # GEO's annotation
    Sectioned(rb'^"?<code_summary>"?[,;\s]*\n', end=b"</code_summary>"),  # NanoString's RCC
    Sectioned(rb'^"?\[(data|assay|results)\]"?[,;\s]*\n', end=b"[controls]"),  # Illumina; cyclers
)


def find_section(contents: Contents, head: bytes) -> tuple[Sectioned | None, bytes, bytes]:
    """The file's kind, what precedes its table, and what has been read of the table."""
    for kind in SECTIONED:
        begins = re.compile(b"(?im)" + kind.begins)
        if not kind.opening:
            if found := begins.search(head, 0, _TITLED_BYTES):
                return kind, head[: found.end()], head[found.end() :]
        elif re.search(b"(?im)" + kind.opening, head[:_OPENING_BYTES]):
            passed = bytearray()
            while not (found := begins.search(head)):
                _refuse_soft_family(head, contents.name)
                passed += head
                contents.check_whole(len(passed))
                if not (head := contents.lines(_BLOCK_BYTES)):
                    raise cut_short(contents.name, kind.marker)
            return kind, bytes(passed) + head[: found.end()], head[found.end() :]
    return None, b"", head


def cut_short(name: str, marker: str) -> InputError:
    return InputError(f"{name} is cut short: it lacks {marker}. Download it again.")


def _refuse_soft_family(text: bytes, name: str) -> None:
    if _SOFT_FAMILY.search(text):
        raise InputError(
            f"{name} is a SOFT file with a table for each sample; give the series' accession, or "
            "its series matrix."
        )


def under_one_header(contents: Contents, head: bytes) -> tuple[bytes, list[Row], int]:
    """Put each reagent's SeqId in the header of a SomaScan ADAT.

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
