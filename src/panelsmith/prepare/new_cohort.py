"""The guards of training, for a saved model's markers in a new cohort.

Batches are found by `samples.check_independence`, and lost samples are counted by
`losses.require_most_samples`, just as in training.
"""

from collections.abc import Collection, Iterator

import numpy as np

from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.assays.detection import Censoring, has_limits
from panelsmith.cohort import Cohort, by_key, column_key, find_features
from panelsmith.learners.matrix import Matrix
from panelsmith.model.measurement import Measurement
from panelsmith.model.panel_model import PanelModel
from panelsmith.prepare.association import Residuals
from panelsmith.prepare.audits import take_census
from panelsmith.prepare.copies import copy_doubts
from panelsmith.prepare.covariates import is_copy
from panelsmith.prepare.doubts import Doubt, ask, typed
from panelsmith.prepare.features import source_columns
from panelsmith.prepare.outcome import Modelled, Observed

_STRONG_IN_TRAINING = 0.5  # a correlation with the outcome; such a marker may well be near perfect
_LIMITS_P = 0.05  # for all limits together


def ask_about_copies(
    model: PanelModel, cohort: Cohort, outcome: Observed, settled: Collection[str]
) -> None:
    """Stop and ask about markers and covariates that copy anything that is modelled here.

    The user has vouched for the ``settled`` names.
    """
    doubts = list(_copying_covariates(model, outcome, settled))
    for measured, data, rows, modelled in _data_types(model, cohort, outcome):
        doubts += _copying_markers(measured, data, rows, modelled, settled)
    ask(dict.fromkeys(doubts))


def limits_go_with_outcome(model: PanelModel, cohort: Cohort, outcome: Observed) -> bool:
    """Whether the markers' detection limits differ between samples of different outcomes."""
    p_values = []
    for measured, data, rows, modelled in _data_types(model, cohort, outcome):
        if not (plates := _plates(measured, data, rows)):
            continue
        for each in modelled:
            residuals = Residuals.of(each, each.y, np.arange(len(each.y)))
            p_values += [residuals.association(levels[each.rows]).p for levels in plates]
    return bool(p_values) and min(p_values) * len(p_values) < _LIMITS_P


def _data_types(
    model: PanelModel, cohort: Cohort, outcome: Observed
) -> Iterator[tuple[Measurement, Cohort, Ints, list[Modelled]]]:
    """Each type with markers, in either step: its data, its rows with an outcome, and those."""
    for step in filter(None, [model, model.origin]):
        for measured, data in step.with_data(cohort):
            ids = outcome.sheet.samples.index.intersection(data.samples.index)
            if len(ids):
                yield measured, data, data.samples.index.get_indexer(ids), outcome.modelled(ids)


def _copying_markers(
    measured: Measurement,
    cohort: Cohort,
    rows: Ints,
    modelled: list[Modelled],
    settled: Collection[str],
) -> Iterator[Doubt]:
    """The markers that copy the outcome here, though they were far from it in training."""
    at = find_features(cohort.features.index, measured.features)
    strong = np.abs(measured.profile.effects).max(axis=0) >= _STRONG_IN_TRAINING
    columns = source_columns(cohort)
    expected = {*settled, *columns[at[strong & (at >= 0)]]}
    unexpected = [k for k in at[at >= 0] if columns[k] not in expected]
    x = Matrix.of(cohort.values).rows(rows).only(np.array(unexpected, np.int64))
    for doubt in copy_doubts(cohort, x, take_census(x).coded, modelled):
        yield _recorded_later(doubt.columns, doubt.finding)


def _copying_covariates(
    model: PanelModel, outcome: Observed, settled: Collection[str]
) -> Iterator[Doubt]:
    samples = outcome.sheet.samples
    for covariate in model.covariates:
        name = by_key(samples).get(column_key(covariate.name))
        if name is None or name in settled:
            continue
        terms = covariate.encode(samples[name])
        known = ~np.isnan(terms).any(axis=1)
        for each in outcome.modelled(samples.index[known]) if known.any() else ():
            if is_copy(terms[known][each.rows], each):
                yield _recorded_later((name,), f"a copy of {each.words}")


def _recorded_later(columns: tuple[str, ...], finding: str) -> Doubt:
    remedy = (
        "In this cohort it may have been filled in from the outcome. If it was known when the "
        f"sample was taken, give {typed('--keep', columns)}"
    )
    return Doubt(columns, finding, remedy)


def _plates(measured: Measurement, cohort: Cohort, rows: Ints) -> list[Ints]:
    """What each stated limit of the model's features tells of the plates of these ``rows``."""
    at = find_features(cohort.features.index, measured.needs)
    features = at[(at >= 0) & has_limits(cohort)[at]]
    values = cohort.values[features][:, rows]
    censoring = Censoring.listed(cohort, features).of_samples(rows)
    return [
        *_plates_by_limit(values, censoring.below & ~censoring.unstated),
        *_plates_by_limit(-values, censoring.above & ~censoring.unstated),
    ]


def _plates_by_limit(values: Floats, censored: Bools) -> Iterator[Ints]:
    """For each lower limit: 1 where a sample has it, 0 where one is known to lie below it, else -1.

    Only the plate parts those two. So a true marker gives no association, however strong it is.
    """
    for own, at_limit in zip(values, censored, strict=True):
        for limit in np.unique(own[at_limit]):
            if (own < limit).any():
                yield np.select([at_limit & (own == limit), own < limit], [1, 0], -1)
