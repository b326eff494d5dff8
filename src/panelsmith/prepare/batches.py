"""Technical columns that go with the outcome, within whose values samples must be compared.

A column goes with the outcome if it passes a chi-squared test and Cramer's V is large enough: p
below 0.05 and V of 0.1 for the study or ``--batch``, and p below 0.01 and V of 0.15 for a column
that is technical by its name. A doubtful name such as ``cohort`` or ``source`` needs a V of 0.5,
and never stops a run. Several columns are crossed, the strongest first. Batch and outcome coincide
if fewer than five patients of a class, or five events, are comparable.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats, Ints
from panelsmith.clinical.columns.batches import batchings, is_technical, may_be_technical
from panelsmith.errors import NotEstimableError, Notice
from panelsmith.prepare.association import Association, Residuals, crossed
from panelsmith.prepare.outcome import Modelled
from panelsmith.resampling.ranking import comparable
from panelsmith.resampling.splits import CASES_PER_FOLD

# The largest p and the least strength. A sheet has many columns, so one that was only recognised
# by its name needs more evidence than one that the user gave.
_RECOGNISED = Association(p=0.01, strength=0.15)
_GIVEN = Association(p=0.05, strength=0.1)
_DOUBTFUL = Association(p=0.01, strength=0.5)  # a cohort may well differ in its patients alone


@dataclass(frozen=True, eq=False)
class Batches:
    """The batches within which one model's samples are compared.

    Attributes
    ----------
    within
        Each row's batch, or None where samples may be pooled.
    columns
        Those that make the batches.
    n_comparable
        The patients in batches that hold more than one outcome.
    impossible
        Why there can be no estimate, if the batches coincide with the outcome.
    finder
        What found them, and can do so anew in a training set.
    second_step
        The batches of the model that names a cancer's origin. Its rows are the cancers.
    """

    within: Ints | None = None
    columns: list[str] = field(default_factory=list)
    n_comparable: int = 0
    impossible: str | None = None
    notices: list[Notice] = field(default_factory=list)
    finder: "BatchFinder | None" = None
    second_step: "Batches | None" = None

    @property
    def finders(self) -> list["BatchFinder"]:
        """The finders of batches of both steps, as far as there are any."""
        steps = [self, self.second_step] if self.second_step else [self]
        return [step.finder for step in steps if step.finder]

    def require_comparable(self) -> None:
        """Stop if the batches coincide with anything that is modelled."""
        if self.impossible:
            raise NotEstimableError(self.impossible)
        if self.second_step:
            self.second_step.require_comparable()


@dataclass(frozen=True, eq=False)
class _Candidate:
    """A technical column; it is ``sure`` if it is beyond doubt technical.

    ``readings`` hold each row's batch, finest first: by its value, or by each period of a date.
    """

    name: str
    readings: dict[str | None, Ints]
    required: Association
    sure: bool


@dataclass(frozen=True, eq=False)
class _Confounder:
    """A technical column, by the finest reading of it that goes with something ``modelled``."""

    column: _Candidate
    period: str | None
    levels: Ints
    modelled: Modelled
    found: Association

    def __str__(self) -> str:
        return f"{self.column.name!r} (by {self.period})" if self.period else repr(self.column.name)


@dataclass(frozen=True, eq=False)
class BatchFinder:
    """Finds the batches of one model, among all of its rows or among some.

    ``modelled`` is all that its score predicts, and ``groups`` and the ``candidates`` have every
    row of the analysis. With ``pooled``, a confounder only earns a caution.
    """

    candidates: list[_Candidate]
    modelled: list[Modelled]
    groups: Ints
    pooled: bool

    def among(self, rows: Ints) -> Self:
        """A finder that knows only the outcomes of these rows of the analysis."""
        return replace(self, modelled=[each.among(rows) for each in self.modelled])

    def __call__(self, training: Ints) -> Ints | None:
        """The batch of each of the model's rows, as its rows ``training`` alone would have it."""
        rows = self.modelled[0].rows
        used, _ = self.among(rows[training]).choose()
        return _crossing(used)[rows] if used else None

    def batches(self) -> Batches:
        """The batches, with the caution or the refusal that they call for."""
        if self.pooled:
            return Batches(notices=list(map(_left_pooled, self._confounders())))
        used, coinciding = self.choose()
        if coinciding:
            cases = self._comparable_cases([*used, coinciding])
            reason = _no_estimate_message([*used, coinciding], cases)
            return Batches(impossible=reason, notices=[_left_pooled(coinciding)])
        if not used:
            return Batches(finder=self)
        own = self.modelled[0]
        return Batches(
            within=_crossing(used)[own.rows],
            columns=[each.column.name for each in used],
            n_comparable=len(np.unique(self.groups[self._comparable_rows(used)])),
            notices=[_compared_within(used, self._comparable_cases(used))],
            finder=self,
        )

    def choose(self) -> tuple[list[_Confounder], _Confounder | None]:
        """The confounders to cross, and a further one that would leave too few to compare.

        They are taken in the order of their evidence, while each adds to those before it.
        """
        used: list[_Confounder] = []
        for each in self._confounders():
            if used:
                rows = each.modelled.rows
                residuals = self._residuals(each.modelled)
                added = residuals.association(each.levels[rows], _crossing(used)[rows])
                if not _is_strong_enough(added, each.column.required):
                    continue
            if _enough(self._comparable_cases([*used, each])):
                used.append(each)
            elif each.column.sure:
                return used, each
        return used, None

    def _confounders(self) -> list[_Confounder]:
        """The columns that go with anything that is modelled, the surest first."""
        found: dict[str, _Confounder] = {}
        for modelled in self.modelled:
            residuals = self._residuals(modelled)
            for column in self.candidates:
                for period, levels in column.readings.items():
                    if column.name in found:
                        break
                    test = residuals.association(levels[modelled.rows])
                    if _is_strong_enough(test, column.required):
                        found[column.name] = _Confounder(column, period, levels, modelled, test)
        return sorted(found.values(), key=lambda each: (each.found.p, each.column.name))

    def _residuals(self, modelled: Modelled) -> Residuals:
        return Residuals.of(modelled, modelled.y, self.groups[modelled.rows])

    def _comparable_rows(self, used: Sequence[_Confounder]) -> Ints:
        """The rows whose batch holds another outcome."""
        own = self.modelled[0]
        return np.asarray(own.rows[comparable(_crossing(used)[own.rows], own.y, own.strata)])

    def _comparable_cases(self, used: Sequence[_Confounder]) -> dict[str, int]:
        """The comparable patients of each class that there is, or with an event."""
        own = self.modelled[0]
        shared = np.isin(own.rows, self._comparable_rows(used))
        return {
            what: len(np.unique(self.groups[own.rows[shared & (own.strata == k)]]))
            for k, what in own.scarce.items()
            if k in own.strata
        }


def find_batches(
    samples: pd.DataFrame, modelled: list[Modelled], groups: Ints, given: list[str], pooled: bool
) -> Batches:
    """Find the batches of the outcome's model, and of a second step if there is one.

    ``samples`` has the columns that may be technical; those ``given`` are, whatever their names.
    """
    candidates = list(_candidate_columns(samples, given))
    if not candidates:
        return Batches()
    first = [each for each in modelled if not each.second_step]
    batches = BatchFinder(candidates, first, groups, pooled).batches()
    if second := [each for each in modelled if each.second_step]:
        found = BatchFinder(candidates, second, groups, pooled).batches()
        return replace(batches, second_step=found, notices=[*batches.notices, *found.notices])
    return batches


def _candidate_columns(samples: pd.DataFrame, given: list[str]) -> Iterator[_Candidate]:
    for name in sorted(samples):
        if name in given:
            required = _GIVEN
        elif is_technical(samples[name]):
            required = _RECOGNISED
        elif may_be_technical(samples[name]):
            required = _DOUBTFUL
        else:
            continue
        readings = {
            period: pd.factorize(cells, sort=True)[0] for period, cells in batchings(samples[name])
        }
        yield _Candidate(name, readings, required, sure=required is not _DOUBTFUL)


def _crossing(confounders: Sequence[_Confounder]) -> Ints:
    """A number for each combination of the confounders' levels, in every row of the analysis."""
    within: Ints = np.zeros_like(confounders[0].levels)
    for each in confounders:
        within = crossed(within, each.levels)
    return within


def _is_strong_enough(found: Association, required: Association) -> bool:
    return found.p < required.p and found.strength >= required.strength


def _enough(cases: dict[str, int]) -> bool:
    """Whether enough patients can be compared. As with folds, the two largest classes decide."""
    return min(sorted(cases.values())[-2:], default=0) >= CASES_PER_FOLD


def _no_estimate_message(confounders: list[_Confounder], cases: dict[str, int]) -> str:
    counts = ", ".join(f"{n:,} {what}" for what, n in cases.items())
    left = f"too few can be compared ({counts})" if any(cases.values()) else "none differ"
    return (
        f"No estimate is possible: {confounders[-1].modelled.words} coincides with "
        f"{' and '.join(map(str, confounders))}. Among samples of one batch {left}, so nothing can "
        "tell the outcome from the batch. Measure samples of each outcome side by side. If this is "
        "no technical column, give --batch none."
    )


def _compared_within(used: list[_Confounder], cases: dict[str, int]) -> Notice:
    words = used[0].modelled.words
    message = (
        f"{words[0].upper()}{words[1:]} is confounded with {' and '.join(map(str, used))} "
        f"(Cramér's V {used[0].found.strength:.2f}), so samples were compared only within a batch."
    )
    if apart := [what for what, n in cases.items() if not n]:
        message += (
            f" The {' and '.join(apart)} share no batch with others, so no estimate is possible "
            "for them."
        )
    return Notice("confounded", f"{message} --batch none pools the batches.")


def _left_pooled(confounder: _Confounder) -> Notice:
    message = (
        f"The column {confounder} is confounded with {confounder.modelled.words} (Cramér's V "
        f"{confounder.found.strength:.2f}) and was not allowed for. The result may reflect that "
        "and not the disease."
    )
    return Notice("confounded", message)


def overlap_weights(within: Ints, strata: Ints) -> Floats:
    """Weigh the rows so that a batch's strata weigh the same, and a batch of one nothing."""
    counts = pd.crosstab(within, strata)
    shares = (1 / counts).where(counts > 0, 0.0)
    weights = shares.div(shares.sum(axis=1), axis=0).mul((counts > 0).sum(axis=1) > 1, axis=0)
    at = counts.index.get_indexer(within), counts.columns.get_indexer(strata)
    return np.asarray(weights.to_numpy()[at])
