"""From a cohort to the rows, features, groups and covariates of one analysis."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.clinical import Covariate
from panelsmith.cohort import Cohort, as_list, value_key
from panelsmith.cohort.blocks import ALONE, feature_ids, feature_starts, owners
from panelsmith.errors import Notice
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.transforms.base import (
    Transform,
    TransformContext,
    Transformed,
    transformed,
)
from panelsmith.learners.transforms.harmonizing import Harmonized
from panelsmith.learners.transforms.leveling import Leveled
from panelsmith.learners.transforms.registry import choose_transforms
from panelsmith.learners.transforms.study_scales import StudyScaling
from panelsmith.model.anchors import has_many_negatives
from panelsmith.model.harmonizer import Harmonizer
from panelsmith.model.measurement import Library
from panelsmith.model.pcr import Control
from panelsmith.options.commands import PanelOptions, Scope
from panelsmith.options.features import Contrast
from panelsmith.options.validation import Resampling
from panelsmith.prepare import audits
from panelsmith.prepare.batches import Batches
from panelsmith.prepare.controls import without_failed_controls
from panelsmith.prepare.copies import copy_doubts
from panelsmith.prepare.covariates import (
    constant_covariate_notices,
    covariate_terms,
    refuse_copies,
    varying_covariates,
)
from panelsmith.prepare.doubts import ask, settled_by
from panelsmith.prepare.features import (
    FeatureFilter,
    filter_features,
    set_aside_names,
    source_columns,
    whole_matrix,
)
from panelsmith.prepare.gaps import apply_max_missing, check_gaps, missing_limit
from panelsmith.prepare.in_fold import ConfoundedBatches, SetAside, UnevenDepth
from panelsmith.prepare.later_columns import later_doubts
from panelsmith.prepare.leaks import exclude_leaks, vouched_features
from panelsmith.prepare.losses import require_every_stratum, require_most_samples
from panelsmith.prepare.missing_codes import code_doubts
from panelsmith.prepare.outcome import Modelled, Observed
from panelsmith.prepare.samples import (
    DesignColumns,
    Independence,
    check_independence,
    design_columns,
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
    several data types are stacked, ``types`` holds each as it would be prepared alone;
    ``data_types`` lists one or several alike.
    ``control`` and ``anchored`` are as in ``Measurement``.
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
    modelled: list[Modelled]
    data: Data
    notices: list[Notice]
    test_study: str | None = None
    control: Control | None = None
    anchored: bool = False
    types: Mapping[str, "Prepared"] = field(default_factory=dict)

    @property
    def fused(self) -> bool:
        """Whether several data types are stacked."""
        return bool(self.types)

    @property
    def data_types(self) -> Mapping[str, "Prepared"]:
        """Each data type by name. An analysis of one type has one, itself, named ``ALONE``."""
        return self.types or {ALONE: self}

    def by_type(self, features: Ints) -> Iterator[tuple[str, "Prepared", Ints]]:
        """Yield each data type's name and preparation, with its ``features`` numbered within it."""
        owner = owners(self.cohort, features)
        starts = feature_starts(self.cohort)
        for k, (name, part) in enumerate(self.data_types.items()):
            yield name, part, features[owner == k] - np.uint32(starts[k])

    @property
    def x(self) -> Matrix:
        return self.transformed.x

    @property
    def harmonizer(self) -> Harmonizer | None:
        learned = self.transformed.learned
        return next((one.harmonizer for one in learned if isinstance(one, Harmonized)), None)

    @property
    def study_scales(self) -> bool:
        """Whether the studies are brought to one scale, in any data type."""
        transforms = (each for part in self.data_types.values() for each in part.problem.transforms)
        return any(isinstance(each, StudyScaling) for each in transforms)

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

    @property
    def trained(self) -> Modelled:
        """The outcomes that may shape the folds' models: all but those of ``--test-study``."""
        keys = np.array([value_key(name) for name in self.studies])[self.problem.blocks]
        tested = self.test_study is not None and keys == value_key(self.test_study)
        rows = np.flatnonzero(~np.broadcast_to(tested, keys.shape))
        return self.modelled[0].among(rows) if len(rows) else self.modelled[0]


@dataclass(frozen=True, eq=False)
class _Rows:
    """The samples that are analysed, in the order of their ids, and every feature's values."""

    outcome: Observed
    samples: pd.DataFrame
    x: Matrix
    library: Library | None
    control: Control | None
    coded: Ints
    missing_fraction: float

    @cached_property
    def modelled(self) -> list[Modelled]:
        return self.outcome.modelled(self.samples.index)


@dataclass(frozen=True, eq=False)
class Selected:
    """One data type with its usable samples chosen, before any feature meets the outcome.

    ``constant`` names the covariates that do not vary, and ``vouched`` marks ``--keep``.
    """

    cohort: Cohort
    scope: Scope
    design: DesignColumns
    covariates: list[Covariate]
    constant: list[str]
    vouched: Bools
    candidates: FeatureFilter
    rows: _Rows


def prepare(
    cohort: Cohort, outcome: Observed, scope: Scope, unwanted: Mapping[str, Bools] = {}
) -> Prepared:
    """Prepare one data type: first its samples, then its features."""
    return prepare_features(select_samples(cohort, outcome, scope, unwanted))


def select_samples(
    cohort: Cohort, outcome: Observed, scope: Scope, unwanted: Mapping[str, Bools]
) -> Selected:
    """Choose the samples that one data type can use, judged by the features that it may offer.

    ``unwanted`` marks further features to set aside, by reason.
    """
    design = design_columns(outcome, scope)
    covariates, constant = varying_covariates(cohort, outcome.sheet, as_list(scope.covariates))
    adjusted_for = [covariate.name for covariate in covariates]
    vouched = vouched_features(cohort, scope, outcome.columns)
    reserved = [*outcome.columns, *design.named, *constant, *adjusted_for]
    candidates = filter_features(cohort, scope, reserved, unwanted)
    rows = _usable_rows(cohort, outcome, covariates, design, candidates, scope)
    return Selected(cohort, scope, design, covariates, constant, vouched, candidates, rows)


def prepare_features(selected: Selected) -> Prepared:
    """Find groups and batches, run the guards, and choose one data type's features."""
    cohort = selected.cohort
    scope = selected.scope
    design = selected.design
    covariates = selected.covariates
    vouched = selected.vouched
    candidates = selected.candidates
    rows = selected.rows
    outcome = rows.outcome

    adjusted_for = [covariate.name for covariate in covariates]
    settled = settled_by(scope.keep, cohort)
    independence = check_independence(
        cohort, rows.x, rows.samples, outcome, design, [*settled, *adjusted_for]
    )
    if isinstance(scope, PanelOptions):  # a scan still gives its table, with a caution
        independence.batches.require_comparable()
    time = outcome.follow_up(rows.modelled[0].y)
    exclude_leaks(
        candidates, vouched, cohort, rows.x, rows.coded, time, independence.grouping.columns
    )
    apply_max_missing(candidates, rows.x, scope)

    study = design.study_in(outcome.sheet)
    blocks, studies = _studies(rows.samples, study)
    apart = blocks if len(studies) > 1 and not design.pooled else None
    classes = rows.modelled[0].strata if outcome.task.family.of_classes else 0 * blocks
    anchored = _is_anchored(cohort, scope)
    adaptable = assays.of(cohort).shared_unit and not anchored
    batch = design.batch or study
    context = TransformContext(cohort, rows.samples, scope, batch, apart, classes, adaptable)
    rules = _in_fold_rules(cohort, rows, candidates, vouched, independence, scope)
    transforms = (*rules, *choose_transforms(context))
    problem = _problem(rows, candidates, covariates, independence, blocks, transforms, scope.seed)
    problem = replace(problem, studies=apart, adaptable=np.full(len(cohort.features), adaptable))
    seen = _as_shipped(problem, candidates)

    _ask_about_doubts(cohort, rows, candidates, vouched, problem.groups, covariates, settled)
    return Prepared(
        cohort=cohort,
        samples=rows.samples,
        problem=problem if candidates.keep.any() else replace(problem, x=seen.x, transforms=()),
        transformed=seen,
        library=None if scope.reference else rows.library,
        control=rows.control,
        anchored=anchored,
        covariates=covariates,
        study=study,
        batch=context.batch,
        batches=independence.batches,
        studies=studies,
        test_study=scope.part(Resampling).test_study,
        grouped_by=independence.grouping.reasons,
        profile=independence.profile,
        modelled=rows.modelled,
        data=_account(cohort, rows, candidates, seen, problem, scope),
        notices=[
            *outcome.sheet.notices,
            *constant_covariate_notices(selected.constant),
            *candidates.notices,
            *seen.notices(cohort.features.index),
            *independence.notices,
        ],
    )


def _usable_rows(
    cohort: Cohort,
    outcome: Observed,
    covariates: list[Covariate],
    design: DesignColumns,
    candidates: FeatureFilter,
    scope: Scope,
) -> _Rows:
    """Leave out failed and incomplete samples, and stop if those are too many."""
    outcome, library = without_failed_libraries(cohort, outcome)
    outcome, control = without_failed_controls(cohort, outcome, scope)
    outcome = without_incomplete(outcome, covariates, design.study)
    require_every_stratum(outcome)
    whole = whole_matrix(assays.of(cohort).on_scale(cohort), named=bool(scope.features))
    ids = outcome.sheet.samples.index
    census = audits.take_census(
        whole.only(candidates.kept).rows(cohort.samples.index.get_indexer(ids))
    )
    failed = audits.failed_samples(census.missing, census.measured)
    outcome = outcome.losing(ids[failed], audits.FAILED_SAMPLE)
    require_every_stratum(outcome)
    require_most_samples(outcome, scope)
    samples = outcome.sheet.samples.sort_index()
    x = whole.rows(cohort.samples.index.get_indexer(samples.index))
    x = replace(x, max_missing=missing_limit(cohort, scope))
    missing_fraction = float(census.missing[~failed].mean())
    return _Rows(outcome, samples, x, library, control, census.coded, missing_fraction)


def _is_anchored(cohort: Cohort, scope: Scope) -> bool:
    """Whether every feature is read against zero, or against a background on its own scale."""
    has_background = scope.part(Contrast).background is not None and assays.of(cohort).fractions
    return has_background or has_many_negatives(cohort)


def _studies(samples: pd.DataFrame, study: str | None) -> tuple[Ints, list[str]]:
    """Each row's study as a number, and the studies' names."""
    cells = samples[study].fillna("") if study else np.full(len(samples), "")
    codes, names = pd.factorize(cells, sort=True)
    return codes, list(names)


def _in_fold_rules(
    cohort: Cohort,
    rows: _Rows,
    candidates: FeatureFilter,
    vouched: Bools,
    independence: Independence,
    scope: Scope,
) -> list[Transform]:
    """Make the transforms that set features aside by training labels, and add their cautions."""
    groups = independence.grouping.groups
    rules, notices = check_gaps(cohort, rows.x.only(candidates.kept), rows.modelled, groups, scope)
    candidates.notices += notices
    finders = independence.batches.finders
    if finders and assays.of(cohort).tabular:
        columns = source_columns(cohort).where(candidates.keep & ~vouched)
        names = [each.name for each in finders[0].candidates if each.name in columns]
        if technical := {name: np.flatnonzero(columns == name) for name in names}:
            rules.insert(0, ConfoundedBatches(technical, finders))
    assay = assays.of(cohort)
    if assay.omits_zeros and (sizes := assay.library_sizes(cohort)) is not None:
        depths = sizes[cohort.samples.index.get_indexer(rows.samples.index)]
        rules.append(UnevenDepth(depths, assay, rows.modelled, groups))
    return rules


def _problem(
    rows: _Rows,
    candidates: FeatureFilter,
    covariates: list[Covariate],
    independence: Independence,
    blocks: Ints,
    transforms: tuple[Transform, ...],
    seed: int,
) -> Problem:
    """Put together what the validator needs."""
    return Problem(
        x=rows.x.only(candidates.kept),
        y=rows.modelled[0].y,
        covariates=covariate_terms(covariates, rows.samples),
        task=rows.outcome.task,
        groups=independence.grouping.groups,
        replicates=independence.grouping.replicates,
        blocks=blocks,
        seed=seed,
        outputs=rows.outcome.outputs,
        within=independence.batches.within,
        find_batches=independence.batches.finder,
        transforms=transforms,
    )


def _as_shipped(problem: Problem, candidates: FeatureFilter) -> Transformed:
    """Learn the transforms on all rows, and take the features that they drop out of the filter."""
    seen = transformed(problem.transforms, problem.x)
    for learned in seen.learned:
        if isinstance(learned, SetAside):
            candidates.set_aside(candidates.marking(learned.features), learned.reason)
    candidates.set_aside(~candidates.marking(seen.x.features), "weakly covered")
    return seen


def _ask_about_doubts(
    cohort: Cohort,
    rows: _Rows,
    candidates: FeatureFilter,
    vouched: Bools,
    groups: Ints,
    covariates: list[Covariate],
    settled: set[str],
) -> None:
    """Stop, with one message, at copies of the outcome, later columns and codes for missing."""
    unsettled = np.flatnonzero(candidates.keep & ~vouched)
    copies = list(copy_doubts(cohort, rows.x.only(unsettled), rows.coded, rows.modelled))
    if copies:
        asked = [name for doubt in copies for name in doubt.columns]
        unsettled = unsettled[~source_columns(cohort)[unsettled].isin(asked)]
        x = rows.x.only(unsettled)  # beside a copy, no other column would seem to matter
    else:
        x = rows.x.only(candidates.kept)
    later = later_doubts(cohort, x, unsettled, rows.coded, rows.modelled, groups)
    sheet_columns = rows.samples[[*rows.outcome.columns, *(each.name for each in covariates)]]
    ask([*copies, *later, *code_doubts(cohort, candidates.kept, sheet_columns, settled)])
    refuse_copies(covariates, rows.samples, rows.outcome)


def _account(
    cohort: Cohort,
    rows: _Rows,
    candidates: FeatureFilter,
    seen: Transformed,
    problem: Problem,
    scope: Scope,
) -> Data:
    """What is analysed, and what was left out."""
    data = Data(
        assay=cohort.assay,
        reference=as_list(scope.reference),
        n_levelled=sum(len(one.features) for one in seen.learned if isinstance(one, Leveled)),
        n_samples=len(problem.y),
        n_features=len(seen.x.features),
        n_groups=int(problem.groups.max()) + 1,
        missing_fraction=rows.missing_fraction,
        platform=candidates.platform,
        simulated=rows.outcome.sheet.simulated,
        excluded=list(rows.outcome.sheet.excluded),
        masked=candidates.masked,
        left_out=set_aside_names(cohort, candidates),
    )
    return rows.outcome.with_counts(data, problem.y)
