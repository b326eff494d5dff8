"""The analysis that some data is likely meant for, tried as far as its first fit."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.clinical import known
from panelsmith.clinical.columns.follow_up import PLAIN_STATUS, PLAIN_TIME, endpoint_pairs
from panelsmith.clinical.columns.names import letters_of
from panelsmith.clinical.columns.roles import (
    CLINICAL_COLUMN,
    has_few_levels,
    is_demographic,
    role_of,
)
from panelsmith.cohort import STUDY, Cohort, column_key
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


def likely_analysis(cohort: Cohort, given: Options) -> Trial | None:
    """Try the outcome that is ``given``, or else the likeliest that can be read; None if none."""
    named = any(given.given(kind.kind) for kind in OUTCOMES)
    guesses: Iterator[dict[str, Any]] = iter([{}]) if named else _guesses(cohort)
    for guess in guesses:
        asked = replace(given, **guess)
        command, group = _TRAINING[kind_named(asked).kind]
        options = asked.part(group)
        if not named:
            try:
                _outcome(cohort, options)
            except InputError:
                continue
        return _runnable(_narrowed(cohort), command, options)
    return None


def tried(cohort: Cohort, command: str, options: Scope) -> Trial:
    """Read the outcome, and settle samples and folds as the command would."""
    trial = Trial(command, options)
    try:
        outcome = _outcome(cohort, options)
        trial = replace(trial, columns=outcome.columns)
        return replace(trial, data=_prepared(cohort, outcome, options))
    except InputError as error:
        return replace(trial, obstacle=str(error))


def _runnable(cohort: Cohort, command: str, options: Scope) -> Trial:
    """Try a command, with the cautious answer to its questions; if samples are few, try scan."""
    try:
        outcome = _outcome(cohort, options)
        try:
            return Trial(command, options, outcome.columns, _prepared(cohort, outcome, options))
        except DoubtError as error:
            options = replace(options, exclude=error.columns)
            return Trial(command, options, outcome.columns, _prepared(cohort, outcome, options))
    except NotEstimableError:
        if (scan := tried(cohort, "scan", options.part(ScanOptions))).obstacle is None:
            return scan
    except InputError:
        pass
    return tried(cohort, command, options)


def _outcome(cohort: Cohort, options: AnalysisOptions) -> Outcome:
    return kind_named(options).read(cohort.sheet_only(), options)


def _prepared(cohort: Cohort, outcome: Outcome, options: Scope) -> Data:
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


def _guesses(cohort: Cohort) -> Iterator[dict[str, Any]]:
    """Options that name an outcome, the likeliest first."""
    samples = cohort.samples.drop(columns=STUDY, errors="ignore")
    roles = {str(name): role_of(cells) for name, cells in samples.items()}
    labels = [
        name for name, role in roles.items() if role == "category" and has_few_levels(samples[name])
    ]
    labels.sort(key=lambda name: (is_demographic(samples[name]), not _names_outcome(name)))
    classes = {name: _classes(samples[name]) for name in labels}
    yield from ({"label": name} for name in labels if not classes[name] and _two(samples[name]))
    pairs = endpoint_pairs(list(roles))
    yield from ({"endpoint": stem} for stem in sorted(pairs, key=lambda s: column_key(s) != "os"))
    for time in (name for name in roles if PLAIN_TIME.fullmatch(letters_of(name))):
        statuses = (name for name in roles if PLAIN_STATUS.fullmatch(letters_of(name)))
        yield from ({"time": time, "event": status} for status in statuses)
    yield {"endpoint": "OS"}  # a registry's columns
    yield from ({"label": name} | classes[name] for name in labels)
    if not assays.of(cohort).tabular:  # whose amounts are its features
        yield from ({"target": name} for name, role in roles.items() if role == "amount")


def _names_outcome(column: str) -> bool:
    return bool(CLINICAL_COLUMN.fullmatch(column_key(column)))


def _two(labels: pd.Series) -> bool:
    return bool(labels[known(labels)].nunique() == 2)


def _classes(labels: pd.Series) -> dict[str, Any]:
    """``positive`` for a label of two values, unless the analysis can tell it unasked."""
    counts = labels[known(labels)].value_counts()
    if len(counts) != 2:
        return {}
    case, plain = likely_cases(list(counts.index))
    return {} if plain else {"positive": case}
