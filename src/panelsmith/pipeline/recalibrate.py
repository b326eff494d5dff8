"""``recalibrate``: a saved panel's markers on another instrument, or in another laboratory."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Floats
from panelsmith.cohort import Cohort
from panelsmith.describe.validated import FinalFit
from panelsmith.errors import InputError, NotEstimableError, Notice
from panelsmith.io.matching.features import with_known_rows
from panelsmith.learners.base import Learner
from panelsmith.learners.centred import CentredRidge
from panelsmith.learners.fixed import Fixed
from panelsmith.learners.screen import KEEP_ALL
from panelsmith.model.alignment import own_control
from panelsmith.model.anchors import OTHER_SPECIMEN, has_many_negatives, rest_at_zero
from panelsmith.model.measurement import Measurement
from panelsmith.model.panel_model import PanelModel
from panelsmith.model.placement import UNTRUSTED
from panelsmith.model.population import Population
from panelsmith.model.prediction import SIMULATED_MODEL, covariate_terms
from panelsmith.model.value_hashes import ValueHashes
from panelsmith.options.classes import Decisions
from panelsmith.options.commands import PanelOptions, RecalibrateOptions
from panelsmith.options.new_data import NewData
from panelsmith.outcomes.base import Outcome
from panelsmith.outcomes.registry import outcome_for_model
from panelsmith.parallel import Pool
from panelsmith.pipeline.adapting import adapted_if_needed
from panelsmith.pipeline.build import build_panel
from panelsmith.pipeline.external.depths import training_reads
from panelsmith.pipeline.external.limits import levelled_if_needed
from panelsmith.pipeline.external.overlap import TRAINED_ON, seen_in_training
from panelsmith.pipeline.external.refit import RefitData, refit_data, with_every_type
from panelsmith.pipeline.external.scored_cohort import without_no_calls
from panelsmith.pipeline.image_recalibration import ScoredImageSource
from panelsmith.pipeline.markers import MarkerSource, profile
from panelsmith.pipeline.outputs import Output
from panelsmith.pipeline.scoring import replace_in_types, score
from panelsmith.pipeline.source import PanelSource, training_ids
from panelsmith.prepare.doubts import settled_by
from panelsmith.prepare.new_cohort import ask_about_copies
from panelsmith.resampling.new_laboratory import population_of
from panelsmith.resampling.task import Problem
from panelsmith.results.common import Run


@dataclass(frozen=True, kw_only=True)
class _Options(Decisions, PanelOptions):
    pass


def recalibrate(
    model: PanelModel, cohort: Cohort, asked: RecalibrateOptions, run: Run, pool: Pool
) -> Output:
    """Learn a model's weights, or only its decision, again; return a result as training does."""
    if not (model.features or model.encoder):
        raise InputError("The model has no markers to carry over; build a new one on this data.")
    options = replace(
        asked.part(_Options),
        covariates=[covariate.name for covariate in model.covariates] or None,
        linear_covariates=not any(covariate.knots for covariate in model.covariates),
        chosen_on="other",
        max_panel=0,
    )
    carry = _keep_weights if asked.keep_weights else _refit
    output = carry(model, cohort, asked, options, run, pool)
    assert output.model is not None
    # The first cohort chose the markers, so no later validation may count its patients either.
    trained_on = sorted({*model.trained_on, *output.model.trained_on})
    hashes = [*model.value_hashes, *output.model.value_hashes]
    return replace(output, model=replace(output.model, trained_on=trained_on, value_hashes=hashes))


def _refit(
    model: PanelModel,
    cohort: Cohort,
    asked: RecalibrateOptions,
    options: PanelOptions,
    run: Run,
    pool: Pool,
) -> Output:
    """Weigh the markers anew by ridge regression, in the new data's own assay."""
    if model.encoder:
        raise InputError(
            "A model of images can only be recalibrated with --keep-weights. To learn from the new "
            "images too, give both folders to classify."
        )
    if model.origin:
        raise InputError(
            "A test that names origins can only be recalibrated with --keep-weights. To refit it, "
            "give its markers to classify --origin --features, with --chosen-on other."
        )
    asked.part(NewData).refuse("markers", "goes with --keep-weights; a refit takes any scale.")
    data = refit_data(model, cohort, asked)
    outcome = _of_new_patients(model, cohort, data.cohort, data.values, asked).learnable()
    ridge: Any = CentredRidge("ridge", KEEP_ALL) if _finds_traces(model, data) else "ridge"
    options = replace(
        options, features=data.features, reference=data.reference or None, model=ridge
    )
    output = build_panel(data.cohort, outcome, options, run, pool)
    assert output.model is not None
    return replace(output, model=with_every_type(output.model, model, data))


def _finds_traces(model: PanelModel, data: RefitData) -> bool:
    """Whether it is a test of two classes whose markers are read against zero in the new data."""
    if model.fused or model.decision.detected_class() is None:
        return False
    at_zero = assays.of(data.cohort).fractions and rest_at_zero(model, data.values)
    return model.anchored or at_zero or has_many_negatives(data.cohort)


def _keep_weights(
    model: PanelModel,
    as_read: Cohort,
    asked: RecalibrateOptions,
    options: PanelOptions,
    run: Run,
    pool: Pool,
) -> Output:
    """Score the cohort as ``predict`` does, and learn the calibration and cut-off from that."""
    if asked.reference:
        raise InputError("--reference changes the scale, so it needs a refit; omit --keep-weights.")
    adapted = adapted_if_needed(model, as_read, asked)
    cohort = adapted.cohort
    model = replace_in_types(adapted.model, cohort, _measured_as)
    model = replace_in_types(model, cohort, with_known_rows)
    scored = score(model, cohort, asked)
    outcome = _of_new_patients(model, as_read, cohort, scored.measured, asked)
    if model.is_signature:
        outcome.for_signature()  # refuses an outcome that one score cannot predict
    model, scored = levelled_if_needed(model, cohort, scored, outcome, asked)
    mended = (UNTRUSTED, OTHER_SPECIMEN, SIMULATED_MODEL.code)
    notices = (each for each in scored.notices if each.code not in mended)
    outcome = without_no_calls(replace(outcome, sheet=outcome.sheet.noting(notices)), scored)
    if model.encoder:
        of_images = partial(ScoredImageSource.prepare, model=model, scored=scored)
        options = replace(options, chosen_on=None)
        return build_panel(cohort, outcome, options, run, pool, prepare=of_images)
    panel = Cohort(
        scored.values.astype(np.float32),
        cohort.samples,
        pd.DataFrame(index=pd.Index(model.features, dtype=object)),
        "table",
        cohort.excluded,
        cohort.notices,
        cohort.sources,
    )
    options = replace(
        options,
        features=model.features,
        max_missing=1.0,
        linear_covariates=True,
        with_=None,
        annotation=None,
    )
    hashes = _rehashed(model, cohort, outcome.sheet.samples.index)
    prepare = partial(_prepare_unchanged, model=replace(model, value_hashes=list(hashes)))
    return build_panel(panel, outcome, options, run, pool, prepare=prepare)


def _of_new_patients(
    model: PanelModel, as_read: Cohort, cohort: Cohort, values: Floats, asked: RecalibrateOptions
) -> Outcome:
    """Read the outcome of the patients who had no part in choosing the markers.

    Training takes a given list of markers on trust, so copies of the outcome are asked about here.
    """
    seen, notices = seen_in_training(model, as_read, cohort, values, asked.shared_ids)
    outcome = outcome_for_model(model.decision, cohort.sheet_only().noting(notices), asked)
    new = outcome.without(cohort.samples.index[seen], TRAINED_ON)
    if not len(new.y):
        raise NotEstimableError(
            "The markers were chosen on these very patients, so no estimate on them would hold, "
            "whatever the instrument. Measure the panel in other patients. If these merely bear "
            "the same ids, give --shared-ids different."
        )
    ask_about_copies(model, cohort, new, settled_by(asked.keep, as_read))
    if n_seen := len(outcome.y) - len(new.y):
        message = f"{n_seen:,} samples were left out, since the markers were chosen on them."
        return replace(new, sheet=new.sheet.noting([Notice("trained-on", message)]))
    return new


def _measured_as(measured: Measurement, data: Cohort) -> dict[str, Any]:
    """The fields that make this cohort's reads and input what later samples are held against."""
    reads = training_reads(data, measured.features, data.samples.index)
    calling = data.calling if data.calling.modification or reads else measured.calling
    return {"calling": calling, "reads": reads, "control": own_control(measured, data)}


def _rehashed(model: PanelModel, cohort: Cohort, samples: pd.Index) -> Iterator[ValueHashes]:
    """Hash the new ``samples`` on the features that the model's training samples were hashed on."""
    every = [measured.features for measured, _ in model.measurements]
    every += [each.features for each in model.value_hashes]
    for data in cohort.types.values():
        for features in dict.fromkeys(map(tuple, every)):
            yield from ValueHashes.learn(data, samples.intersection(data.samples.index), features)


def _prepare_unchanged(
    cohort: Cohort, outcome: Outcome, options: PanelOptions, *, model: PanelModel
) -> PanelSource:
    """Prepare the panel's values, with the covariates encoded as the saved model has them."""
    source = MarkerSource.prepare(cohort, outcome, options)
    terms = covariate_terms(model, source.prepared.samples)
    problem = replace(source.prepared.problem, covariates=terms)
    prepared = replace(source.prepared, problem=problem, covariates=model.covariates)
    return _Unchanged(**vars(replace(source, prepared=prepared)), model=model)


@dataclass(frozen=True, eq=False, kw_only=True)
class _Unchanged(MarkerSource):
    """The saved model's score, with a decision learned from the new cohort."""

    model: PanelModel

    def learners(self, problem: Problem) -> list[Learner]:
        return [Fixed(self.model.scorer)]

    def freeze(self, final: FinalFit) -> PanelModel:
        """Give the saved model its new decision, and this cohort's ranges."""
        prepared = self.prepared
        as_measured = replace(prepared, data=replace(prepared.data, assay=self.model.assay))
        every = np.arange(len(self.model.features), dtype=np.uint32)
        types = [
            replace(
                each,
                profile=profile(
                    replace(prepared, data=replace(prepared.data, assay=each.assay), covariates=[]),
                    places.astype(np.uint32),
                ),
            )
            for each, (_, places) in zip(self.model.types, self.model.measurements, strict=False)
        ]
        return replace(
            self.model,
            decision=final.tuned.decision,
            profile=profile(as_measured, every),
            types=types,
            population=self._population(final),
            laboratories=[each.with_outcomes() for each in self.model.laboratories],
            simulated=self.model.simulated or prepared.data.simulated,
            trained_on=sorted(training_ids(prepared)),
        )

    def _population(self, final: FinalFit) -> Population | None:
        """Describe the same markers, in the same order, as they are in this cohort."""
        if (before := self.model.population) is None:
            return None
        problem = replace(self.prepared.problem, x=self.prepared.x)
        markers = np.array(before.markers)
        found = population_of(problem, np.arange(len(problem.y)), final.frozen, markers)
        return replace(found, judges=before.judges)
