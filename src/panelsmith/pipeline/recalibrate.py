"""``recalibrate``: a saved panel's markers on another instrument, or in another laboratory."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Floats
from panelsmith.cohort import Cohort, find_features
from panelsmith.cohort.blocks import prefixes
from panelsmith.describe.validated import FinalFit
from panelsmith.errors import InputError, NotEstimableError, Notice, listing
from panelsmith.learners.base import Learner
from panelsmith.learners.fixed import Fixed
from panelsmith.model.fusion import paired
from panelsmith.model.measurement import Measurement
from panelsmith.model.panel_model import PanelModel
from panelsmith.model.prediction import NO_CALL, covariate_terms
from panelsmith.options.classes import Decisions
from panelsmith.options.commands import PanelOptions, RecalibrateOptions
from panelsmith.options.new_data import NewData
from panelsmith.outcomes.base import Outcome
from panelsmith.outcomes.registry import outcome_for_model
from panelsmith.parallel import Pool
from panelsmith.pipeline.build import build_panel, prepare_source
from panelsmith.pipeline.external.overlap import TRAINED_ON, seen_in_training
from panelsmith.pipeline.external.placing import placed
from panelsmith.pipeline.markers import Markers, profile
from panelsmith.pipeline.outputs import Output
from panelsmith.pipeline.scoring import aligned, score
from panelsmith.pipeline.source import Source, training_ids
from panelsmith.resampling.task import Problem
from panelsmith.results.common import Run


@dataclass(frozen=True, kw_only=True)
class _Options(Decisions, PanelOptions):
    pass


def recalibrate(
    model: PanelModel, cohort: Cohort, asked: RecalibrateOptions, run: Run, pool: Pool
) -> Output:
    if not model.features:
        raise InputError("The model has no markers to carry over; build a new one on this data.")
    options = replace(
        asked.part(_Options),
        covariates=[covariate.name for covariate in model.covariates] or None,
        chosen_on="other",
        max_panel=0,
    )
    prepare = prepare_source
    if asked.keep_weights:
        cohort, values, uncalled = _scored(model, cohort, asked)
        options = replace(options, linear_covariates=True, with_=None, annotation=None)
        options = replace(options, features=model.features, max_missing=1.0)
        prepare = partial(_keeping_weights, model=model)
    else:
        cohort, values, features = _measured(model, cohort, asked)
        uncalled = cohort.samples.index[:0]
        options = replace(options, features=features, model="ridge")
    seen, notices = seen_in_training(model, cohort, values, asked.shared_ids)
    outcome = outcome_for_model(model.decision, cohort.sheet_only().noting(notices), asked)
    outcome = _of_new_patients(outcome, cohort.samples.index[seen]).without(uncalled, NO_CALL)
    if not asked.keep_weights:
        outcome = outcome.learnable()
    output = build_panel(cohort, outcome, options, run, pool, prepare=prepare)
    assert output.model is not None
    # The first cohort chose the markers, so no later validation may count its patients either.
    trained_on = sorted({*model.trained_on, *output.model.trained_on})
    return replace(output, model=replace(output.model, trained_on=trained_on))


def _of_new_patients(outcome: Outcome, seen: pd.Index) -> Outcome:
    new = outcome.without(seen, TRAINED_ON)
    if not len(new.y):
        raise NotEstimableError(
            "The markers were chosen on these very patients, so no estimate on them would hold, "
            "whatever the instrument. Measure the panel in other patients. If these merely bear "
            "the same ids, give --shared-ids different."
        )
    if n_seen := len(outcome.y) - len(new.y):
        message = f"{n_seen:,} samples were left out, since the markers were chosen on them."
        return replace(new, sheet=new.sheet.noting([Notice("trained-on", message)]))
    return new


def _measured(
    model: PanelModel, cohort: Cohort, asked: RecalibrateOptions
) -> tuple[Cohort, Floats, list[str]]:
    """The new data in its own unit, the panel's values in it, and the markers that it has."""
    if model.origin:
        raise InputError(
            "A test that names origins can only be recalibrated with --keep-weights. To refit it, "
            "give its markers to classify --origin --features, with --chosen-on other."
        )
    asked.part(NewData).refuse("markers", "goes with --keep-weights; a refit takes any scale.")
    types = paired(model, cohort)
    starts = prefixes(each.name for each in model.types) if types else {cohort.name: ""}
    values = np.full((len(model.features), len(cohort.samples)), np.nan)
    blocks = {}
    features = []
    parts: list[tuple[str, Measurement, Cohort]] = [(each.name, each, own) for each, own in types]
    for name, measured, own in parts or [(cohort.name, model, cohort)]:
        own = blocks[name] = replace(placed(measured, own, asked.annotation), name=name)
        at = find_features(own.features.index, measured.features)
        found = [
            feature for feature, place in zip(measured.features, at, strict=True) if place >= 0
        ]
        features += [f"{name}:{feature}" if types else feature for feature in found]
        places = [model.features.index(starts[name] + feature) for feature in found]
        rows = own.samples.index.get_indexer(cohort.samples.index)
        scaled = assays.of(own).scaled(own.values[at[at >= 0]], own)
        values[places] = np.where(rows >= 0, scaled[:, rows], np.nan)
    absent = [name for name, row in zip(model.features, values, strict=True) if np.isnan(row).all()]
    if len(absent) == len(model.features):
        raise InputError(
            f"The data has none of the model's markers ({listing(absent, 3)}). Name its columns or "
            "rows as the column 'feature' of panel.tsv does."
        )
    first, *further = blocks.values()
    if types:  # the sheet is DATA's, whichever type now comes first
        sheet = cohort.samples.reindex(first.samples.index)
        first = replace(first, samples=sheet.combine_first(first.samples))
        values = values[:, cohort.samples.index.get_indexer(first.samples.index)]
    notices = []
    if absent:
        message = f"The data lacks {listing(absent)}; the new model does without."
        notices.append(Notice("partial-coverage", message))
    first = replace(first, blocks={each.name: each for each in further})
    return first.noting(notices), values, features


def _scored(
    model: PanelModel, cohort: Cohort, asked: RecalibrateOptions
) -> tuple[Cohort, Floats, pd.Index]:
    """A table of the panel on the model's scale, its values, and the samples without a call."""
    if asked.reference:
        raise InputError("--reference changes the scale, so it needs a refit; omit --keep-weights.")
    cohort = aligned(model, cohort, asked)
    scored = score(model, cohort, asked)
    table = Cohort(
        scored.values.astype(np.float32),
        cohort.samples,
        pd.DataFrame(index=pd.Index(model.features, dtype=object)),
        "table",
        cohort.excluded,
        (*cohort.notices, *(each for each in scored.notices if each.code != "simulated")),
        cohort.sources,
    )
    return table, scored.values, cohort.samples.index[scored.table["call"] == NO_CALL]


def _keeping_weights(
    cohort: Cohort, outcome: Outcome, options: PanelOptions, *, model: PanelModel
) -> Source:
    """Prepare the panel's values, with the covariates encoded as the saved model has them."""
    source = Markers.prepare(cohort, outcome, options)
    terms = covariate_terms(model, source.prepared.samples)
    problem = replace(source.prepared.problem, covariates=terms)
    prepared = replace(source.prepared, problem=problem, covariates=model.covariates)
    return _Unchanged(**vars(replace(source, prepared=prepared)), model=model)


@dataclass(frozen=True, eq=False, kw_only=True)
class _Unchanged(Markers):
    """The saved model's score, with a decision learned from the new cohort."""

    model: PanelModel

    def learners(self, problem: Problem) -> list[Learner]:
        return [Fixed(self.model.scorer)]

    def freeze(self, final: FinalFit) -> PanelModel:
        """New samples are held against this cohort's values from now on."""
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
            simulated=self.model.simulated or prepared.data.simulated,
            trained_on=sorted(training_ids(prepared)),
        )
