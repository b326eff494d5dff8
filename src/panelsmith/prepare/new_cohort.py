"""The guards of training, for a saved model's markers in a new cohort.

Batches are found by `samples.check_independence`, and lost samples are counted by
`losses.require_most_samples`, just as in training.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.assays.detection import Censoring, has_limits
from panelsmith.cohort import Cohort, by_key, column_key, find_features
from panelsmith.errors import Notice, listing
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


def guard_new_cohort(
    model: PanelModel, cohort: Cohort, outcome: Observed, settled: Collection[str]
) -> Cohort:
    """Ask about markers and covariates that copy the outcome here, and level the detection limits.

    ``cohort`` has the model's features, in a block for each data type if the model is fused. The
    user has vouched for the ``settled`` names. Score the cohort that is returned.
    """
    doubts = list(_copying_covariates(model, outcome, settled))
    types: dict[str, Measurement] = {each.name: each for each in model.types if each.features}
    blocks = dict(cohort.blocks)
    notices = []
    for name, measured in types.items() if model.types else [(None, model)]:
        own = cohort if name is None else blocks[name]
        ids = outcome.sheet.samples.index.intersection(own.samples.index)
        if ids.empty:
            continue
        rows = own.samples.index.get_indexer(ids)
        modelled = outcome.modelled(ids)
        doubts += _copying_markers(measured, own, rows, modelled, settled)
        own, said = _levelled(measured, own, rows, modelled)
        notices += said
        if name is None:
            cohort = own
        else:
            blocks[name] = own
    ask(doubts)
    return replace(cohort, blocks=blocks).noting(notices)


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


def _levelled(
    measured: Measurement, cohort: Cohort, rows: Ints, modelled: list[Modelled]
) -> tuple[Cohort, list[Notice]]:
    """Clip the markers to this cohort's strictest limits, if its limits go with the outcome.

    Otherwise nothing changes, so that a sample scores as it would alone.
    """
    at = find_features(cohort.features.index, measured.needs)
    features = at[(at >= 0) & has_limits(cohort)[at]] if len(cohort.features) else at[:0]
    if not len(features):
        return cohort, []
    values = cohort.values[features]
    censoring = Censoring.listed(cohort, features)
    below = censoring.below & ~censoring.unstated
    above = censoring.above & ~censoring.unstated
    plates = [
        *_plates_by_limit(values[:, rows], below[:, rows]),
        *_plates_by_limit(-values[:, rows], above[:, rows]),
    ]
    if not _go_with_outcome(plates, modelled):
        return cohort, []
    floors = np.where(below, values, -np.inf).max(axis=1, keepdims=True)
    ceilings = np.where(above, values, np.inf).min(axis=1, keepdims=True)
    levelled = np.array(cohort.values[:])
    levelled[features] = np.clip(values, floors, ceilings)
    message = (
        f"The detection limits of this cohort go with {modelled[0].words}, so "
        f"{listing(cohort.features.index[features], 12)} were levelled to its strictest limits. "
        "predict scores each sample alone, and does not do that."
    )
    return replace(cohort, values=levelled), [Notice("levelled", message)]


def _plates_by_limit(values: Floats, censored: Bools) -> Iterator[Ints]:
    """For each lower limit: 1 where a sample has it, 0 where one is known to lie below it, else -1.

    Only the plate parts those two. So a true marker gives no association, however strong it is.
    """
    for own, at_limit in zip(values, censored, strict=True):
        for limit in np.unique(own[at_limit]):
            if (own < limit).any():
                yield np.select([at_limit & (own == limit), own < limit], [1, 0], -1)


def _go_with_outcome(plates: list[Ints], modelled: list[Modelled]) -> bool:
    p_values = []
    for each in modelled:
        residuals = Residuals.of(each, each.y, np.arange(len(each.y)))
        p_values += [residuals.association(levels[each.rows]).p for levels in plates]
    return bool(p_values) and min(p_values) * len(p_values) < _LIMITS_P
