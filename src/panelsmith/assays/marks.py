"""Cells that give a detection limit in place of a value: ``<0.5``, ``*715.3``, ``Undetermined``.

Between a file's cells and its cohort, numbers are stacked, turned and pivoted as plain float32.
So that no reader has to carry a second array, a marked cell travels as a NaN whose spare bits
number its ``Mark``. ``detection.with_limits`` puts the numbers back.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from enum import Enum
from threading import Lock

import numpy as np
import pyarrow as pa

from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.clinical import cells
from panelsmith.errors import InputError

_QUIET_NAN = 0x7FC00000
_SPARE_BITS = 0x3FFFFF


class Side(Enum):
    BELOW = "below the limit"
    ABOVE = "above the limit"
    UNDETECTED = "below the limit of an amount, and so beyond the last cycle of a PCR"
    UNAMPLIFIED = "beyond the last cycle of a PCR; among other numbers, unknown"


@dataclass(frozen=True)
class Mark:
    """A cell that lies past a detection limit.

    ``limit`` is None where the cell states no number.
    """

    side: Side
    limit: float | None = None


# One star and two are the footnote marks of Luminex and Bio-Plex exports, and of CancerSEEK.
_SIGNS = {
    **dict.fromkeys(("<", "<=", "\u2264", "\uff1c", "*"), Side.BELOW),
    **dict.fromkeys((">", ">=", "\u2265", "\uff1e", "**"), Side.ABOVE),
}
_SIGNED = re.compile(r"([<>]=?|[\u2264\u2265\uff1c\uff1e]|\*\*?)\s*([-+\u2212]?[\d.,]+([eE]\S+)?)")
_LIMIT = r"(lo[dq]|[dq]l|mdl|(the)?(detection)?limit(ofdetection|ofquanti\w+)?)"
_WORDS = {
    Side.BELOW: re.compile(rf"(<=?|\u2264|below)(l?{_LIMIT}|min|range)|b[dq]l|bl?l(o?q|od)|oor<"),
    Side.ABOVE: re.compile(rf"(>=?|\u2265|above)(u?{_LIMIT}|max|range)|alq|oor>"),
    Side.UNDETECTED: re.compile(r"(not|un|non)detect(ed|able)"),
    Side.UNAMPLIFIED: re.compile(r"undet(ermined)?|noc[tq]|(no|not|un)amp(lifi(cation|ed))?"),
}
# Anywhere but in the table of a PCR, these may be a category or a test that was not done.
_OF_A_PCR = re.compile(
    r"nd|neg(ative)?|und|ud|no(signal|peak|c[tq]value|detection)|(un|no)determ\w+"
)


class Marks:
    """The distinct marks of one reading, numbered from 1. Threads that parse share it.

    If the table is ``of_a_pcr``, further words stand for no amplification.
    """

    def __init__(self) -> None:
        self.of_a_pcr = False
        self.numbers: dict[Mark, int] = {}
        self._lock = Lock()

    def number(self, mark: Mark) -> int:
        """Give a mark its number, from 1; a mark that was seen before keeps its own."""
        with self._lock:
            if len(self.numbers) == _SPARE_BITS:
                raise InputError(
                    f"The data has over {_SPARE_BITS:,} different detection limits; write those "
                    "cells as plain numbers."
                )
            return self.numbers.setdefault(mark, len(self.numbers) + 1)


_current: ContextVar[Marks | None] = ContextVar("marks", default=None)


@contextmanager
def collecting() -> Iterator[None]:
    """Within this block, ``parse_measurements`` takes marked cells."""
    token = _current.set(Marks())
    try:
        yield
    finally:
        _current.reset(token)


def is_collecting() -> bool:
    """Whether cells are being read, as opposed to stored numbers."""
    return _current.get() is not None


def collected() -> list[Mark]:
    """The marks met so far; the first has the number 1."""
    marks = _current.get()
    return list(marks.numbers) if marks else []


def expect_pcr() -> None:
    """Take words such as ``ND`` and ``negative`` for no amplification, in the present reading."""
    if marks := _current.get():
        marks.of_a_pcr = True


def cell(mark: Mark) -> np.float32:
    """Give the NaN that stands for a mark in the present reading."""
    marks = _current.get()
    assert marks is not None
    return np.uint32(_QUIET_NAN | marks.number(mark)).view(np.float32)


def sides_in(values: Floats) -> set[Side]:
    """The kinds of mark among some values."""
    every = collected()
    return {every[number - 1].side for number in np.unique(numbers_in(values)) if number}


def parse_measurements(texts: pa.Array, decimal: str = ".") -> tuple[Floats, Bools]:
    """Parse cells as numbers; one past a detection limit becomes a NaN with its mark's number."""
    values, bad = cells.parse_numbers(texts, decimal)
    marks = _current.get()
    if marks is None or not bad.any():
        return values, bad
    at = np.flatnonzero(bad)
    coded = texts.take(at).dictionary_encode()
    found = _marks_of(coded.dictionary.to_pylist(), decimal, of_a_pcr=marks.of_a_pcr)
    numbers = np.array([marks.number(mark) if mark else 0 for mark in found], np.uint32)
    numbers = numbers[coded.indices.to_numpy()]
    values = values.copy()
    values.view(np.uint32)[at] = _QUIET_NAN | numbers
    bad[at] = numbers == 0
    return values, bad


def numbers_in(values: Floats) -> Ints:
    """The number of each cell's mark, or 0."""
    bits = np.ascontiguousarray(values, np.float32).view(np.uint32)
    return np.where(np.isnan(values), bits & _SPARE_BITS, 0)


def are_classes(values: Floats) -> bool:
    """Whether marks without any plain number name ranges, as ``<50`` and ``>=50`` do."""
    if not np.isnan(values).all():
        return False
    every = collected()
    marks = [every[number - 1] for number in np.unique(numbers_in(values)) if number]
    below = [mark.limit for mark in marks if mark.side is Side.BELOW and mark.limit is not None]
    above = [mark.limit for mark in marks if mark.side is Side.ABOVE and mark.limit is not None]
    # No instrument has so narrow a range: these are the two halves of one cut.
    return bool(below and above and min(above) - max(below) <= 1)


def _marks_of(texts: list[str], decimal: str, *, of_a_pcr: bool) -> list[Mark | None]:
    """Each text's mark, from its sign and number or from its words; None if it is no mark."""
    signed = [_SIGNED.fullmatch(text.strip()) for text in texts]
    digits = cells.strings([match[2] if match else None for match in signed])
    limits = cells.parse_numbers(digits, decimal)[0].tolist()
    return [
        Mark(_SIGNS[match[1]], limit)
        if match and np.isfinite(limit)
        else _mark_in_words(text, of_a_pcr)
        for text, match, limit in zip(texts, signed, limits, strict=True)
    ]


def _mark_in_words(text: str, of_a_pcr: bool) -> Mark | None:
    key = re.sub(r"[\s._-]", "", text).lower()
    if of_a_pcr and _OF_A_PCR.fullmatch(key):
        return Mark(Side.UNAMPLIFIED)
    return next((Mark(side) for side, words in _WORDS.items() if words.fullmatch(key)), None)
