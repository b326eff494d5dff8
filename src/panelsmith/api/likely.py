"""The analysis that some data is likely meant for, tried as far as its first fit."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.clinical import known
from panelsmith.clinical.columns.follow_up import (
    PLAIN_STATUS,
    PLAIN_TIME,
    endpoint_pairs,
    is_follow_up,
)
from panelsmith.clinical.columns.names import letters_of
from panelsmith.clinical.columns.roles import (
    CLINICAL_COLUMN,
    has_few_levels,
    is_demographic,
    read_column,
    role_of,
)
from panelsmith.clinical.statuses import state_of
from panelsmith.cohort import STUDY, Cohort, column_key, value_key
from panelsmith.describe.inspection import summary
from panelsmith.errors import InputError, NotEstimableError
from panelsmith.options import commands
from panelsmith.options.commands import AnalysisOptions, PanelOptions, ScanOptions, Scope
from panelsmith.options.declaration import Options
from panelsmith.outcomes.base import Outcome
from panelsmith.outcomes.classes.labels import likely_cases
from panelsmith.outcomes.registry import OUTCOMES, kind_named
from panelsmith.prepare.doubts import DoubtError
from panelsmith.prepare.fusion import prepare_types
from panelsmith.prepare.planning import plan_splits
from panelsmith.results.data import Data

_ENOUGH_FEATURES = 500  # of a matrix, to show who belongs together and what stops a run
_LOPSIDED = 0.8  # with so large a commonest value, a column is more likely a flag than a label
_TRAINING: dict[str, tuple[str, type[PanelOptions]]] = {
    "classes": ("classify", commands.ClassifyOptions),
    "survival": ("survival", commands.SurvivalOptions),
    "amounts": ("regress", commands.RegressOptions),
}


@dataclass(frozen=True, eq=False)
class Trial:
    """A command with its options, and the samples that it would use or why it would stop."""

    command: str
    options: Options
    columns: tuple[str, ...] = ()
    data: Data | None = None
    obstacle: str | None = None


@dataclass(frozen=True)
class _Guess:
    """Options that name an outcome. If a ``firm`` one cannot be read, no other is tried."""

    options: dict[str, Any]
    firm: bool = False


def likely_analysis(cohort: Cohort, given: Options) -> Trial | None:
    """Try the outcome that is ``given``, or else the likeliest that can be read; None if none."""
    named = any(given.given(kind.kind) for kind in OUTCOMES)
    for guess in [_Guess({}, firm=True)] if named else _guesses(cohort):
        asked = replace(given, **guess.options)
        command, group = _TRAINING[kind_named(asked).kind]
        options = asked.part(group)
        if not guess.firm:
            try:
                _read_outcome(cohort, options)
            except InputError:
                continue
        return _runnable(_narrowed(cohort), command, options)
    return None


def tried(cohort: Cohort, command: str, options: Scope) -> Trial:
    """Read the outcome, and settle samples and folds as the command would."""
    trial = Trial(command, options)
    try:
        outcome = _read_outcome(cohort, options)
        trial = replace(trial, columns=outcome.columns)
        return replace(trial, data=_account_after_preparing(cohort, outcome, options))
    except InputError as error:
        return replace(trial, obstacle=str(error))


def _runnable(cohort: Cohort, command: str, options: Scope) -> Trial:
    """Try a command, with the cautious answer to its questions; if samples are few, try scan."""
    try:
        outcome = _read_outcome(cohort, options)
        try:
            return Trial(
                command,
                options,
                outcome.columns,
                _account_after_preparing(cohort, outcome, options),
            )
        except DoubtError as error:
            options = replace(options, exclude=error.columns)
            return Trial(
                command,
                options,
                outcome.columns,
                _account_after_preparing(cohort, outcome, options),
            )
    except NotEstimableError:
        if (scan := tried(cohort, "scan", options.part(ScanOptions))).obstacle is None:
            return scan
    except InputError:
        pass
    return tried(cohort, command, options)


def _read_outcome(cohort: Cohort, options: AnalysisOptions) -> Outcome:
    return kind_named(options).read(cohort.sheet_only(), options)


def _account_after_preparing(cohort: Cohort, outcome: Outcome, options: Scope) -> Data:
    if cohort.images:  # their features are costly to make
        return outcome.with_counts(replace(summary(outcome.sheet), assay="images"), outcome.y)
    prepared = prepare_types(cohort, outcome, options)
    if isinstance(options, PanelOptions):
        plan_splits(outcome.with_final_task(prepared), options)
    return prepared.data


def _narrowed(cohort: Cohort) -> Cohort:
    """A matrix with only some of its features, evenly spaced."""
    kind = assays.of(cohort)
    step = len(cohort.features) // _ENOUGH_FEATURES
    if step < 2 or kind.tabular or kind.pictured:
        return cohort
    return cohort.subset(features=np.arange(0, len(cohort.features), step))


def _guesses(cohort: Cohort) -> Iterator[_Guess]:
    """Options that name an outcome, the likeliest first."""
    samples = cohort.samples.drop(columns=STUDY, errors="ignore")
    roles = {str(name): role_of(cells) for name, cells in samples.items()}
    labels = [
        name for name, role in roles.items() if role == "category" and has_few_levels(samples[name])
    ]
    labels.sort(key=lambda name: _rank_as_label(samples[name]))
    yield from (_Guess({"label": name}) for name in labels if _is_diagnosis(samples[name]))
    stems = sorted(endpoint_pairs(list(roles)), key=lambda stem: column_key(stem) != "os")
    yield from (_Guess({"endpoint": stem}) for stem in stems)
    # A status that has a time is censored, so it must not be offered as a label.
    yield from (_Guess(pair, firm=True) for pair in _timed_statuses(samples))
    yield _Guess({"endpoint": "OS"})  # a registry's columns
    yield from (_Guess({"label": name} | _classes(samples[name])) for name in labels)
    if not assays.of(cohort).tabular:  # whose amounts are its features
        yield from (_Guess({"target": name}) for name, role in roles.items() if role == "amount")


def _timed_statuses(samples: pd.DataFrame) -> Iterator[dict[str, str]]:
    """Pair each status with its time: a plain one, the only one, or ``dtime`` for ``death``."""
    times = [
        str(name)
        for name, cells in samples.items()
        if (is_follow_up(str(name)) or PLAIN_TIME.fullmatch(letters_of(str(name))))
        and not has_few_levels(cells)
        and read_column(cells).amounts is not None
    ]
    for status in map(str, samples):
        if not (PLAIN_STATUS.fullmatch(letters_of(status)) and _holds_statuses(samples[status])):
            continue
        plain = [name for name in times if PLAIN_TIME.fullmatch(letters_of(name))]
        by_initial = [name for name in times if letters_of(name) == f"{letters_of(status)[0]}time"]
        if fitting := plain or by_initial or (times if len(times) == 1 else []):
            yield {"time": fitting[0], "event": status}


def _holds_statuses(column: pd.Series) -> bool:
    values = [value_key(value) for value in column[known(column)].unique()]
    return has_few_levels(column) and all(each.isdigit() or state_of(each) for each in values)


def _rank_as_label(column: pd.Series) -> tuple[bool, ...]:
    """Sort an outcome's name first, and last a flag that few samples have and a demographic."""
    commonest = column[known(column)].value_counts(normalize=True).max()
    return is_demographic(column), not _names_outcome(str(column.name)), bool(commonest > _LOPSIDED)


def _is_diagnosis(column: pd.Series) -> bool:
    """Whether it plainly parts cases from controls. Positive and Negative may be any test's."""
    values = list(column[known(column)].unique())
    if len(values) != 2:
        return False
    case, plain = likely_cases(values)
    return plain and (value_key(case) != "positive" or _names_outcome(str(column.name)))


def _names_outcome(column: str) -> bool:
    return bool(CLINICAL_COLUMN.fullmatch(column_key(column)))


def _classes(labels: pd.Series) -> dict[str, Any]:
    """Suggest ``positive`` for a label of two values, unless the analysis can tell it unasked."""
    counts = labels[known(labels)].value_counts()
    if len(counts) != 2:
        return {}
    case, plain = likely_cases(list(counts.index))
    return {} if plain else {"positive": case}
