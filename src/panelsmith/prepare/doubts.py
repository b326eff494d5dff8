"""Columns that could be read in two ways: all are named in one message, before the work."""

from collections.abc import Iterable
from dataclasses import dataclass
from shlex import quote

from panelsmith.cohort import Cohort, Names, as_list, find_column, find_features
from panelsmith.errors import InputError, listing

MOST_NAMED = 50  # a code for missing values can be in every feature of a wide matrix


@dataclass(frozen=True)
class Doubt:
    """What was found in some columns, and the flags that settle it either way.

    The message reads ``'a', 'b': <finding>. <remedy>.``
    """

    columns: tuple[str, ...]
    finding: str
    remedy: str


class DoubtError(InputError):
    """A stop for doubts about these ``columns``."""

    def __init__(self, message: str, columns: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.columns = list(dict.fromkeys(columns))


def typed(flag: str, values: Iterable[str]) -> str:
    """Write a flag with its list of values, ready to paste into a shell."""
    return f"{flag} {quote(','.join(values))}"


def perhaps_later(columns: Iterable[str], finding: str) -> Doubt:
    """The doubt whether some columns were known before the outcome."""
    names = tuple(dict.fromkeys(columns))
    remedy = (
        f"Give {typed('--exclude', names)}, or {typed('--keep', names)} if it was known when the "
        "sample was taken"
    )
    return Doubt(names, finding, remedy)


def settled_by(keep: Names | None, cohort: Cohort) -> set[str]:
    """The features and sample columns that ``--keep`` names, as the cohort spells them."""
    names = as_list(keep)
    if not names:
        return set()
    ids = cohort.features.index
    return {
        ids[at] if at >= 0 else find_column(cohort.samples.columns, name, "--keep")
        for name, at in zip(names, find_features(ids, names), strict=True)
    }


def ask(doubts: Iterable[Doubt]) -> None:
    """Stop with one message that names every doubt. Without any, do nothing."""
    doubts = list(doubts)
    lines = [
        f"- {listing(doubt.columns, MOST_NAMED)}: {doubt.finding}. {doubt.remedy}."
        for doubt in doubts
    ]
    if lines:
        opening = "The result depends on how these columns are meant, so nothing was run."
        columns = (name for doubt in doubts for name in doubt.columns)
        raise DoubtError("\n".join([opening, *lines]), columns)
