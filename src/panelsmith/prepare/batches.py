"""Technical columns that go with the outcome, within whose values samples must be compared."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats, Ints
from panelsmith.clinical.columns.batches import batchings, is_technical, may_be_technical
from panelsmith.errors import NotEstimableError, Notice
from panelsmith.prepare.association import Association, Residuals, crossed
from panelsmith.prepare.outcome import Observed
from panelsmith.resampling.ranking import comparable
from panelsmith.resampling.splits import CASES_PER_FOLD

# The largest p and the least strength. A sheet has many columns, so one that was only recognised
# by its name needs more evidence than one that the user gave.
_RECOGNISED = Association(p=0.01, strength=0.15)
_GIVEN = Association(p=0.05, strength=0.1)
_DOUBTFUL = Association(p=0.01, strength=0.5)  # a cohort may well differ in its patients alone


@dataclass(frozen=True, eq=False)
class Batches:
    """``within`` numbers each row's batch, or is None where samples may be pooled.

    Attributes
    ----------
    columns
        Those that make the batches.
    n_comparable
        The patients in batches that hold more than one outcome.
    impossible
        Why there can be no estimate, if the batches coincide with the outcome.
    """

    within: Ints | None = None
    columns: list[str] = field(default_factory=list)
    n_comparable: int = 0
    impossible: str | None = None
    notices: list[Notice] = field(default_factory=list)

    def require_comparable(self) -> None:
        if self.impossible:
            raise NotEstimableError(self.impossible)


@dataclass(frozen=True, eq=False)
class _Suspect:
    """A column that goes with the outcome. It is ``sure`` if it is beyond doubt technical."""

    name: str
    period: str | None
    levels: Ints
    found: Association
    bar: Association
    sure: bool

    def __str__(self) -> str:
        return f"{self.name!r} (by {self.period})" if self.period else repr(self.name)


def find_batches(
    samples: pd.DataFrame, outcome: Observed, groups: Ints, given: list[str], pooled: bool
) -> Batches:
    """Cross the technical columns that go with the outcome, while each adds to those before it.

    ``given`` columns are technical whatever their names. With ``pooled`` they only earn a caution.
    """
    y = outcome.of(samples.index)
    candidates = dict(_candidates(samples, outcome, given))
    if not candidates:
        return Batches()
    residuals = Residuals.of(outcome, y, groups)
    tested = (
        _suspect(samples[name], residuals, name in given, candidates[name]) for name in candidates
    )
    suspects = sorted(filter(None, tested), key=lambda each: (each.found.p, each.name))
    if pooled:
        return Batches(notices=[_left_pooled(each, outcome) for each in suspects])

    within: Ints = np.zeros(len(y), np.int64)
    used: list[_Suspect] = []
    for suspect in suspects:
        if used and not _passes(residuals.association(suspect.levels, within), suspect.bar):
            continue
        finer = crossed(within, suspect.levels)
        if _enough(_comparable_cases(finer, outcome, y, groups)):
            within = finer
            used.append(suspect)
        elif suspect.sure:
            reason = _coinciding([*used, suspect], outcome, finer, y, groups)
            return Batches(impossible=reason, notices=[_left_pooled(suspect, outcome)])
    if not used:
        return Batches()
    patients = len(np.unique(groups[comparable(within, y, residuals.strata)]))
    notice = _compared_within(used, outcome, _comparable_cases(within, outcome, y, groups))
    return Batches(within, [each.name for each in used], patients, notices=[notice])


def _candidates(
    samples: pd.DataFrame, outcome: Observed, given: list[str]
) -> Iterator[tuple[str, bool]]:
    """Each technical column, and whether that is sure."""
    for name in samples.columns.difference(outcome.columns):
        if name in given or is_technical(samples[name]):
            yield name, True
        elif may_be_technical(samples[name]):
            yield name, False


def _suspect(column: pd.Series, residuals: Residuals, given: bool, sure: bool) -> _Suspect | None:
    """By the finest reading of the column that goes with the outcome."""
    by_name = _RECOGNISED if sure else _DOUBTFUL
    bar = _GIVEN if given else by_name
    for period, cells in batchings(column):
        levels = pd.factorize(cells, sort=True)[0]
        if _passes(found := residuals.association(levels), bar):
            return _Suspect(str(column.name), period, levels, found, bar, sure)
    return None


def _passes(found: Association, bar: Association) -> bool:
    return found.p < bar.p and found.strength >= bar.strength


def _comparable_cases(within: Ints, outcome: Observed, y: Floats, groups: Ints) -> dict[str, int]:
    """The patients of each class, or with an event, whose batch holds another outcome."""
    strata = outcome.task.strata(y)
    shared = comparable(within, y, strata)
    return {
        what: len(np.unique(groups[shared & (strata == k)]))
        for k, what in outcome.scarce.items()
        if k in strata
    }


def _enough(cases: dict[str, int]) -> bool:
    """As with folds, the two largest classes decide; further ones may be rarer."""
    return min(sorted(cases.values())[-2:], default=0) >= CASES_PER_FOLD


def _names(suspects: list[_Suspect]) -> str:
    return " and ".join(map(str, suspects))


def _counts(cases: dict[str, int]) -> str:
    return ", ".join(f"{n:,} {what}" for what, n in cases.items())


def _coinciding(
    suspects: list[_Suspect], outcome: Observed, within: Ints, y: Floats, groups: Ints
) -> str:
    cases = _comparable_cases(within, outcome, y, groups)
    left = f"too few can be compared ({_counts(cases)})" if any(cases.values()) else "none differ"
    return (
        f"No estimate is possible: {outcome.name!r} coincides with {_names(suspects)}. Among "
        f"samples of one batch {left}, so nothing can tell the outcome from the batch. Measure "
        "samples of each outcome side by side. If this is no technical column, give --batch none."
    )


def _compared_within(used: list[_Suspect], outcome: Observed, cases: dict[str, int]) -> Notice:
    message = (
        f"{outcome.name!r} is confounded with {_names(used)} (Cramér's V "
        f"{used[0].found.strength:.2f}), so samples were compared only within a batch."
    )
    if apart := [what for what, n in cases.items() if not n]:
        message += (
            f" The {' and '.join(apart)} share no batch with others, so no estimate is possible "
            "for them."
        )
    return Notice("confounded", f"{message} --batch none pools the batches.")


def _left_pooled(suspect: _Suspect, outcome: Observed) -> Notice:
    message = (
        f"The column {suspect} is confounded with {outcome.name!r} (Cramér's V "
        f"{suspect.found.strength:.2f}) and was not allowed for. The result may reflect that and "
        "not the disease."
    )
    return Notice("confounded", message)
