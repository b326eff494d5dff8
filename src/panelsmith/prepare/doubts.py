"""Columns that could be read in two ways: all are named in one message, before the work."""

from collections.abc import Iterable
from dataclasses import dataclass
from shlex import quote

from panelsmith.errors import InputError, listing

_MOST_NAMED = 50  # a code for missing values can be in every feature of a wide matrix


@dataclass(frozen=True)
class Doubt:
    """What was found in some columns, and the flags that settle it either way.

    The message reads ``'a', 'b': <finding>. <remedy>.``
    """

    columns: tuple[str, ...]
    finding: str
    remedy: str


def typed(flag: str, values: Iterable[str]) -> str:
    """A flag with its list of values, ready to paste into a shell."""
    return f"{flag} {quote(','.join(values))}"


def ask(doubts: Iterable[Doubt]) -> None:
    """Stop with one message that names every doubt. Without any, do nothing."""
    lines = [
        f"- {listing(doubt.columns, _MOST_NAMED)}: {doubt.finding}. {doubt.remedy}."
        for doubt in doubts
    ]
    if lines:
        opening = "The result depends on how these columns are meant, so nothing was run."
        raise InputError("\n".join([opening, *lines]))
