"""A new cohort scored by a frozen model: who can be compared with whom, and on what."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Floats
from panelsmith.cohort import Cohort
from panelsmith.errors import InputError, NotEstimableError, Notice, listing
from panelsmith.learners.matrix import Matrix
from panelsmith.model.panel_model import PanelModel
from panelsmith.model.prediction import NO_CALL, Prediction, is_too_little, least_coverage
from panelsmith.model.signatures import ScoreDecision
from panelsmith.options.commands import ValidateOptions
from panelsmith.outcomes.base import Outcome
from panelsmith.outcomes.registry import outcome_for_model
from panelsmith.pipeline.adapting import Adapted, adapted_if_needed
from panelsmith.pipeline.external import origin
from panelsmith.pipeline.external.limits import levelled_if_needed
from panelsmith.pipeline.external.overlap import TRAINED_ON, seen_in_training
from panelsmith.pipeline.scoring import score
from panelsmith.prepare.doubts import settled_by
from panelsmith.prepare.features import whole_matrix
from panelsmith.prepare.losses import require_most_samples
from panelsmith.prepare.new_cohort import ask_about_copies
from panelsmith.prepare.samples import Independence, check_independence, design_columns
from panelsmith.resampling import intervals
from panelsmith.resampling.estimate import Metrics
from panelsmith.resampling.task import Problem


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoredCohort:
    """A model's predictions for a cohort, and the samples on which it is judged.

    Attributes
    ----------
    cohort, prediction
        Every sample, in the model's terms, and what the model says of each.
    coverage
        The share of the panel, by weight, that the cohort measures.
    labelled, unseen, called
        The samples with an outcome; those of them that training did not see; and those of them
        that got a call.
    overlap_notices
        The cautions about samples that training may have seen.
    adapted
        How the model came to suit the cohort's scale.
    """

    model: PanelModel
    cohort: Cohort
    prediction: Prediction
    coverage: float
    labelled: Outcome
    unseen: Outcome
    called: Outcome
    overlap_notices: list[Notice]
    adapted: Adapted

    @cached_property
    def samples(self) -> pd.DataFrame:
        """The sheet of the ``called`` samples, sorted by id."""
        return self.called.sheet.samples.sort_index()

    @property
    def values(self) -> Floats:
        """The panel (markers, ``samples``), on the model's scale."""
        return self.prediction.values[:, self.cohort.samples.index.get_indexer(self.samples.index)]

    @property
    def scores(self) -> Floats:
        """The scores of the ``samples``."""
        return self.prediction.scores[self.cohort.samples.index.get_indexer(self.samples.index)]

    @property
    def n_trained_on(self) -> int:
        return len(self.labelled.y) - len(self.unseen.y)


@dataclass(frozen=True, eq=False, kw_only=True)
class Performance:
    """How well the scores match the outcomes. ``problem`` and ``held`` follow the ``samples``."""

    independence: Independence
    problem: Problem
    held: pd.DataFrame
    metrics: Metrics

    @property
    def headline(self) -> float:
        return self.metrics[self.problem.task.headline].value


def as_validated(model: PanelModel, options: ValidateOptions) -> ValidateOptions:
    """Let a signature score values far from its means: the outcomes will show how it fares."""
    return replace(options, allow_shift=True) if model.is_signature else options


def score_cohort(model: PanelModel, as_read: Cohort, options: ValidateOptions) -> ScoredCohort:
    """Score every sample, and set aside those that training saw or that got no call."""
    options = as_validated(model, options)
    columns = outcome_for_model(model.decision, as_read.sheet_only(), options).columns
    adapted = adapted_if_needed(model, as_read, options, columns)
    model = adapted.model
    cohort = adapted.cohort
    labelled = outcome_for_model(model.decision, cohort.sheet_only(), options)
    if model.is_signature:
        labelled = labelled.for_signature()
    labelled = origin.with_origins(model, labelled)
    prediction = score(model, cohort, options)
    coverage = require_coverage(model, prediction)
    ids = cohort.samples.index
    seen, notices = seen_in_training(
        model, as_read, cohort, prediction.measured, options.shared_ids
    )
    unseen = labelled.without(ids[seen], TRAINED_ON)
    ask_about_copies(model, cohort, unseen, settled_by(options.keep, cohort))
    model, prediction = levelled_if_needed(model, cohort, prediction, unseen, options)
    scored = ScoredCohort(
        model=model,
        cohort=cohort,
        prediction=prediction,
        coverage=coverage,
        labelled=labelled,
        unseen=unseen,
        called=without_no_calls(unseen, prediction),
        overlap_notices=notices,
        adapted=adapted,
    )
    if scored.samples.empty:
        raise _nothing_to_compare(scored)
    require_most_samples(scored.called, options)
    return scored


def without_no_calls(outcome: Outcome, prediction: Prediction) -> Outcome:
    """Leave out the samples without a call, as losses whose causes the notices name."""
    table = prediction.table
    uncalled = pd.Index(table["sample"][table["call"] == NO_CALL])
    return outcome.losing(uncalled, NO_CALL, prediction.no_call_causes)


def measure_performance(scored: ScoredCohort, options: ValidateOptions) -> Performance:
    """Compare the scores with the outcomes, counting patients once and staying within batches."""
    outcome = scored.called
    independence = _check_independence(scored, options)
    independence.batches.require_comparable()
    y = outcome.of(scored.samples.index)
    problem = replace(
        Problem.plain(Matrix.of(scored.values), y, outcome.task, options.seed),
        groups=independence.grouping.groups,
        outputs=outcome.outputs,
        within=independence.batches.within,
    )
    held = as_held_out(scored.model, problem, scored.scores)
    if isinstance(decision := scored.model.decision, ScoreDecision):
        held = held.drop(columns="call").assign(**outcome.signature_calls(decision, scored.scores))
    metrics = intervals.of_frozen(problem, held)
    if outcome.task.headline not in metrics:
        raise _nothing_to_compare(scored)
    return Performance(independence=independence, problem=problem, held=held, metrics=metrics)


def measure_untouched(scored: ScoredCohort, problem: Problem, options: ValidateOptions) -> Metrics:
    """Measure the model as it was on the same samples, if it was adapted to them."""
    if not scored.adapted.learned:
        return {}
    model = replace(scored.adapted.untouched, origin=None)
    scores = score(model, scored.cohort, replace(options, allow_shift=True)).scores
    scores = np.nan_to_num(scores[scored.cohort.samples.index.get_indexer(scored.samples.index)])
    return intervals.of_frozen(problem, as_held_out(model, problem, scores))


def as_held_out(model: PanelModel, problem: Problem, scores: Floats) -> pd.DataFrame:
    """A frozen model's predictions as the table that tasks measure: one fold of one repeat."""
    table = model.decision.apply(scores).assign(row=np.arange(len(scores)), repeat=0, fold=0)
    if scores.ndim == 1:
        table = table.assign(score=scores)
    return problem.with_batches(table)


def _check_independence(scored: ScoredCohort, options: ValidateOptions) -> Independence:
    """Find patients, duplicates and batches, from all features of the panel's first data type."""
    cohort = scored.cohort
    used_types = (data for _, data in scored.model.with_data(cohort))
    audited = next(used_types, cohort)
    matrix = whole_matrix(assays.of(audited).on_scale(audited))
    matrix = matrix.rows(audited.samples.index.get_indexer(scored.samples.index))
    design = design_columns(scored.labelled, options)
    settled = settled_by(options.keep, cohort)
    return check_independence(audited, matrix, scored.samples, scored.called, design, settled)


def require_coverage(model: PanelModel, prediction: Prediction) -> float:
    """Give the share of the panel that the cohort measures; refuse one too small for any call."""
    if model.encoder:
        return 1.0
    if not (model.features or model.covariates):
        raise InputError("The model holds no marker, so there is nothing to validate.")
    measured = ~np.isnan(prediction.values).all(axis=1)
    share = float(1 - model.weight_shares[~measured].sum())
    least = least_coverage(model)
    if not is_too_little(share, least):
        return share
    found = (
        f"The data has {measured.sum():,} of the model's {measured.size:,} features, "
        f"{share:.0%} of the panel by weight"
    )
    if model.is_signature:
        absent = listing(np.array(model.features)[~measured].tolist())
        raise NotEstimableError(f"{found}, and a score needs {least:.0%}. It lacks {absent}.")
    raise NotEstimableError(
        f"{found}, and a call needs {least:.0%}. Train again on the shared features, by adding "
        "--features-in NEW_DATA to the command that made the model, and validate that model."
    )


def _nothing_to_compare(scored: ScoredCohort) -> NotEstimableError:
    """Word the refusal for a cohort in which no two outcomes remain, with every reason."""
    sheet = scored.called.sheet
    reasons = pd.Series([each.reason for each in sheet.excluded], dtype=object).value_counts()
    parts = [f"{len(sheet.samples):,} samples remain, with no two outcomes to compare."]
    parts += [f"{n:,} left out: {reason}." for reason, n in reasons.items()]
    parts += filter(None, [scored.prediction.no_call_causes])
    if TRAINED_ON in reasons:
        parts.append("If other patients merely bear the same ids, give --shared-ids different.")
    return NotEstimableError(" ".join(parts))
