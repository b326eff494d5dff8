"""From a cohort to the rows, features, groups and covariates of one analysis."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.clinical import Covariate
from panelsmith.cohort import Cohort, as_list
from panelsmith.cohort.blocks import feature_ids
from panelsmith.errors import Notice
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.transforms.base import Setting, Transformed, transformed
from panelsmith.learners.transforms.harmonizing import Harmonized
from panelsmith.learners.transforms.leveling import Leveled
from panelsmith.learners.transforms.registry import choose_transforms
from panelsmith.model.harmonizer import Harmonizer
from panelsmith.model.measurement import Library
from panelsmith.options.commands import Scope
from panelsmith.prepare import audits
from panelsmith.prepare.association import Residuals
from panelsmith.prepare.batches import Batches
from panelsmith.prepare.covariates import (
    constant_covariate_notices,
    covariate_terms,
    varying_covariates,
)
from panelsmith.prepare.doubts import ask, settled_by
from panelsmith.prepare.features import (
    filter_features,
    source_columns,
    whole_matrix,
    withdrawn_names,
)
from panelsmith.prepare.gaps import check_gaps, missing_limit
from panelsmith.prepare.leaks import exclude_leaks, leak_doubts, vouched_features
from panelsmith.prepare.missing_codes import code_doubts
from panelsmith.prepare.outcome import Observed
from panelsmith.prepare.samples import (
    check_independence,
    design_columns,
    require_every_stratum,
    require_samples,
    without_failed_libraries,
    without_incomplete,
)
from panelsmith.resampling.task import Problem
from panelsmith.results.data import Data


@dataclass(frozen=True, eq=False)
class Prepared:
    """One analysis, ready to run. ``samples`` and ``profile`` follow the problem's rows.

    ``transformed`` and its ``x`` are what the shipped model sees, learned on all rows: they
    serve to describe, never to validate. ``study`` and ``batch`` name sample columns. Where
    several data types are stacked, ``types`` holds each as it would be prepared alone.
    """

    cohort: Cohort
    samples: pd.DataFrame
    problem: Problem
    transformed: Transformed
    library: Library | None
    covariates: list[Covariate]
    study: str | None
    batch: str | None
    batches: Batches
    studies: list[str]
    grouped_by: list[str]
    profile: Floats
    data: Data
    notices: list[Notice]
    types: Mapping[str, "Prepared"] = field(default_factory=dict)

    @property
    def x(self) -> Matrix:
        return self.transformed.x

    @property
    def harmonizer(self) -> Harmonizer | None:
        learned = self.transformed.learned
        return next((one.harmonizer for one in learned if isinstance(one, Harmonized)), None)

    @property
    def clinical(self) -> bool:
        """Whether the covariates are the whole model."""
        return not len(self.problem.x.features)

    @property
    def adjusted(self) -> bool:
        """Whether markers are measured against covariates."""
        return bool(self.covariates) and not self.clinical

    @cached_property
    def ids(self) -> pd.Index:
        return feature_ids(self.cohort)

    @property
    def strata(self) -> Ints:
        return self.problem.task.strata(self.problem.y)


def prepare(
    cohort: Cohort, outcome: Observed, scope: Scope, unwanted: Mapping[str, Bools] = {}
) -> Prepared:
    """Exclude failed and incomplete samples, choose features, find groups, and audit.

    ``unwanted`` marks further features to set aside, by reason.
    """
    design = design_columns(outcome, scope)
    covariates, constant = varying_covariates(cohort, outcome.sheet, as_list(scope.covariates))
    sheet = outcome.sheet.noting(constant_covariate_notices(constant))
    reserved = [*outcome.columns, *design.named, *constant, *(c.name for c in covariates)]
    vouched = vouched_features(cohort, scope, outcome.columns)
    features = filter_features(cohort, scope, reserved)
    for reason, marked in unwanted.items():
        features.withdraw(marked, reason)

    sheet, library = without_failed_libraries(cohort, sheet)
    sheet = without_incomplete(sheet, covariates, design.study)
    require_samples(sheet)
    assay = assays.of(cohort)
    whole = whole_matrix(assay.on_scale(cohort), named=bool(scope.features))
    census = audits.take_census(_rows(whole.only(features.kept), cohort, sheet.samples))
    failed = audits.failed_samples(census.missing, census.measured)
    sheet = sheet.without(failed, "failed sample: too many missing values")
    require_samples(sheet)
    require_every_stratum(outcome, sheet)

    samples = sheet.samples.sort_index()
    x = replace(_rows(whole, cohort, samples), max_missing=missing_limit(cohort, scope))
    y = outcome.of(samples.index)
    strata = outcome.task.strata(y)
    settled = settled_by(scope.keep, cohort)
    adjusted_for = [covariate.name for covariate in covariates]
    independence = check_independence(
        cohort, x, samples, outcome, design, [*settled, *adjusted_for]
    )
    patients = independence.grouping.columns
    exclude_leaks(features, vouched, cohort, x, census.coded, outcome.follow_up(y), patients)
    if assay.tabular:
        technical = source_columns(cohort).isin(independence.batches.columns)
        features.withdraw(technical & ~vouched, "batches that go with the outcome")
    residuals = Residuals.of(outcome, y, independence.grouping.groups)
    check_gaps(features, cohort, x, residuals, scope)
    unsettled = features.keep & ~vouched
    doubts = [
        *leak_doubts(unsettled, cohort, x, census.coded, y, outcome),
        *code_doubts(cohort, features.kept, samples[[*outcome.columns, *adjusted_for]], settled),
    ]
    ask(doubts)

    study = design.study_in(sheet)
    batch = design.batch or study
    blocks, studies = pd.factorize(
        samples[study].fillna("") if study else np.full(len(y), ""), sort=True
    )
    several = bool(study) and samples[study].nunique() > 1
    problem = Problem(
        x=x.only(features.kept),
        y=y,
        covariates=covariate_terms(covariates, samples, outcome, strata),
        task=outcome.task,
        groups=independence.grouping.groups,
        replicates=independence.grouping.replicates,
        blocks=blocks,
        seed=scope.seed,
        outputs=outcome.outputs,
        within=independence.batches.within,
        transforms=choose_transforms(Setting(cohort, samples, scope, batch, several)),
    )
    seen = transformed(problem.transforms, problem.x)
    covered = np.isin(np.arange(len(features.keep)), seen.x.features, kind="table")
    features.withdraw(~covered, "weakly covered")
    data = Data(
        assay=cohort.assay,
        reference=as_list(scope.reference),
        n_levelled=sum(len(one.features) for one in seen.learned if isinstance(one, Leveled)),
        n_samples=len(y),
        n_features=len(seen.x.features),
        n_groups=int(problem.groups.max()) + 1,
        missing_fraction=float(census.missing[~failed].mean()),
        platform=features.platform,
        simulated=sheet.simulated,
        excluded=list(sheet.excluded),
        masked=features.masked,
        left_out=withdrawn_names(cohort, features),
    )
    return Prepared(
        cohort=cohort,
        samples=samples,
        problem=problem,
        transformed=seen,
        library=None if scope.reference else library,
        covariates=covariates,
        study=study,
        batch=batch,
        batches=independence.batches,
        studies=list(studies),
        grouped_by=independence.grouping.reasons,
        profile=independence.profile,
        data=outcome.counted(data, y),
        notices=[
            *sheet.notices,
            *features.notices,
            *seen.notices(cohort.features.index),
            *independence.notices,
        ],
    )


def _rows(x: Matrix, cohort: Cohort, samples: pd.DataFrame) -> Matrix:
    return x.rows(cohort.samples.index.get_indexer(samples.index))
