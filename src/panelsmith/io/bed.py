"""Intervals from a BED file."""

import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from panelsmith.errors import InputError
from panelsmith.io.manifest import whole_position
from panelsmith.io.parsing.files import decode, opened
from panelsmith.io.positions import build_in, chromosome_named, one_build

_COMMENT = re.compile(r"#|(track|browser)\b")
_HEADING = re.compile(r"(?i)(chr(om)?_?)?start")
_SEPARATORS = ("\t", ";", ",")
_MOST_DIGITS = 10


@dataclass(frozen=True, eq=False)
class Bed:
    """The intervals of a BED file.

    ``intervals`` has ``chromosome``, ``start``, ``end`` and ``name``; bases count from 1.
    """

    intervals: pd.DataFrame
    build: str | None


def read_bed(path: Path) -> Bed:
    """Read intervals, and the build that the file's name, a comment or a track line mentions."""
    with opened(path) as contents:
        text = decode(contents.as_text().whole().read(), path.name)
    stated = {f"the name of {path.name}": build_in(path.name)}
    rows: list[tuple[str, int, int, str | None]] = []
    for number, line in enumerate(text.splitlines(), 1):
        cells = _split_line(line)
        if not any(cells):
            continue
        if _COMMENT.match(cells[0]):
            stated[f"line {number} of {path.name}"] = build_in(line)
        elif "fwer" in cells:
            raise InputError(
                f"{path.name} is the regions.tsv of a scan, not a BED file. Regions that were "
                "found on these samples score far too well on them: give --regions without a "
                "file, and the folds choose. For another cohort, save chromosome, start - 1 and "
                "end as BED."
            )
        elif rows or not (len(cells) > 1 and _HEADING.fullmatch(cells[1])):
            rows.append(_parse_interval(cells, f"Line {number} of {path.name}"))
    if not rows:
        raise InputError(f"{path.name} holds no interval; give --regions a BED file, or nothing.")
    intervals = pd.DataFrame(rows, columns=["chromosome", "start", "end", "name"])
    return Bed(intervals.drop_duplicates(["chromosome", "start", "end"]), one_build(stated))


def _split_line(line: str) -> list[str]:
    separator = next((each for each in _SEPARATORS if each in line), None)
    return [cell.strip().strip('"').strip() for cell in line.split(separator)]


def _parse_interval(cells: list[str], where: str) -> tuple[str, int, int, str | None]:
    if len(cells) < 3 or not (cells[0] and cells[1][:1].isdecimal() and cells[2][:1].isdecimal()):
        raise InputError(
            f"{where} is not a chromosome, a start and an end: {' '.join(cells)[:60]!r}. "
            "Give --regions a BED file, or nothing."
        )
    start, end = (
        int(cell if cell.isdecimal() and len(cell) <= _MOST_DIGITS else whole_position(cell, where))
        for cell in cells[1:3]
    )
    if end <= start:
        raise InputError(
            f"{where} ends at {end:,}, not after its start at {start:,}. BED counts its start from "
            "0, so the base 100 alone is 99 to 100."
        )
    name = cells[3] if len(cells) > 3 and cells[3] not in ("", ".") else None
    return chromosome_named(cells[0]), start + 1, end, name
