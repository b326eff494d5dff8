"""From a cohort to the rows, features, groups and covariates of one analysis."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.clinical import Covariate
from panelsmith.cohort import STUDY, Cohort, as_list
from panelsmith.errors import InputError, NotEstimableError, Notice, listing
from panelsmith.learners.harmonizing import Harmonizing
from panelsmith.learners.matrix import Matrix
from panelsmith.model import units
from panelsmith.model.harmonizer import Harmonizer
from panelsmith.model.panel_model import Library
from panelsmith.results.data import Data
from panelsmith.validation import audits
from panelsmith.validation.duplicates import duplicate_pairs, profiles
from panelsmith.validation.task import Problem
from panelsmith.validation.twins import twin_pairs
from panelsmith.workflows.covariates import covariate_terms, varying_covariates
from panelsmith.workflows.features import offer_features, whole_matrix
from panelsmith.workflows.giveaways import withdraw_giveaways
from panelsmith.workflows.grouping import group_samples
from panelsmith.workflows.harmonization import choose_harmonizing, harmonizer_notices
from panelsmith.workflows.options import Scope
from panelsmith.workflows.outcomes import Outcome


@dataclass(frozen=True, eq=False)
class Prepared:
    """One analysis, ready to run. ``samples`` and ``profile`` follow the problem's rows.

    ``x`` and ``harmonizer`` are what the shipped model sees, prepared on all rows: they serve to
    describe, never to validate. ``study`` and ``batch`` name sample columns.
    """

    cohort: Cohort
    samples: pd.DataFrame
    problem: Problem
    x: Matrix
    harmonizer: Harmonizer | None
    library: Library | None
    covariates: list[Covariate]
    study: str | None
    batch: str | None
    studies: list[str]
    grouped_by: list[str]
    profile: Floats
    data: Data
    notices: list[Notice]

    @property
    def ids(self) -> pd.Index:
        return self.cohort.features.index

    @property
    def strata(self) -> Ints:
        return self.problem.task.strata(self.problem.y)


def prepare(
    cohort: Cohort, outcome: Outcome, scope: Scope, unwanted: Mapping[str, Bools] = {}
) -> Prepared:
    """Exclude failed and incomplete samples, choose features, find groups, and audit.

    ``unwanted`` marks further features to set aside, by reason.
    """
    sheet, task = outcome.sheet, outcome.task
    technical = {
        option: str(sheet.column(name, f"--{option}").name)
        for option in ("group", "batch", "study")
        if (name := getattr(scope, option))
    }
    for option, name in technical.items():
        if name in outcome.columns:
            raise InputError(f"--{option} {name!r} is the outcome itself; name another column.")
    covariates, constant = varying_covariates(cohort, sheet, as_list(scope.covariates))
    reserved = [*outcome.columns, *technical.values(), *constant, *(c.name for c in covariates)]
    if constant:
        message = (
            f"These samples do not differ in {listing(constant)}, so that was not adjusted for."
        )
        sheet = sheet.noting([Notice("constant-covariate", message)])
    offer = offer_features(cohort, scope, reserved)
    for reason, features in unwanted.items():
        offer.withdraw(features, reason)
    study = technical.get("study", STUDY if STUDY in sheet.samples else None)

    library = None
    if (sizes := units.library_sizes(cohort)) is not None:
        sizes = sizes[cohort.samples.index.get_indexer(sheet.samples.index)]
        library = Library(len(cohort.features), float(np.median(sizes)))
        sheet = sheet.without(units.failed_libraries(sizes, library.reads), units.FAILED_LIBRARY)
    whole = whole_matrix(units.on_log_scale(cohort), scope)
    for covariate in covariates:
        lacking = np.isnan(covariate.encode(sheet.samples[covariate.name])).any(axis=1)
        sheet = sheet.without(lacking, f"no usable value in {covariate.name!r}")
    if "study" in technical:
        sheet = sheet.without(sheet.samples[study].isna(), f"no value in {study!r}")
    _require_samples(sheet)
    offered = whole.only(np.flatnonzero(offer.keep))
    census = audits.take_census(_rows(offered, cohort, sheet.samples))
    failed = audits.failed_samples(census.missing, census.measured)
    sheet = sheet.without(failed, "failed sample: too many missing values")
    _require_samples(sheet)

    samples = sheet.samples.sort_index()
    y = outcome.y[outcome.sheet.samples.index.get_indexer(samples.index)]
    x, strata = _rows(whole, cohort, samples), task.strata(y)
    if lost := sorted(set(task.strata(outcome.y)) - set(strata)):
        gone = outcome.sheet.samples.index[task.strata(outcome.y) == lost[0]]
        reasons = dict.fromkeys(each.reason for each in sheet.excluded if each.sample in gone)
        raise NotEstimableError(
            f"Every sample with one value of {outcome.columns[0]!r} was left out: "
            f"{'; '.join(reasons)}. Leave that column out of the analysis, or fill it in."
        )
    if not cohort.images:
        withdraw_giveaways(offer, cohort, x, census.coded, y, strata, bool(scope.features))
    batch, several = technical.get("batch", study), bool(study) and samples[study].nunique() > 1
    harmonizing = choose_harmonizing(
        cohort, scope, samples[batch] if batch else None, len(y), several
    )
    covered = Harmonizing(None, units.MIN_MEAN.get(cohort.assay), np.empty(0))(
        x, np.arange(len(y))
    )[0]
    profile = profiles(covered, scaled=cohort.assay == "table")
    duplicates = twin_pairs(x) if cohort.images else duplicate_pairs(profile)
    grouping = group_samples(samples, scope.group, duplicates)
    blocks, studies = pd.factorize(
        samples[study].fillna("") if study else np.full(len(y), ""), sort=True
    )
    problem = Problem(
        x.only(np.flatnonzero(offer.keep)),
        y,
        covariate_terms(covariates, samples, outcome, strata),
        task,
        grouping.groups,
        grouping.replicates,
        blocks,
        scope.seed,
        outcome.outputs,
        harmonizing,
    )
    x, harmonizer = harmonizing(problem.x, np.arange(len(y))) if harmonizing else (problem.x, None)
    offer.withdraw(~np.isin(np.arange(len(offer.keep)), x.features, kind="table"), "weakly covered")
    batches = [name for option, name in technical.items() if option != "group"]
    others = samples.drop(columns=list(outcome.columns))
    notices = [
        *sheet.notices,
        *offer.notices,
        *harmonizer_notices(harmonizer),
        *audits.duplicate_notices(samples.index, duplicates, y),
        *audits.confounding(others, strata, batches, repr(outcome.columns[0]), {*others} - {study}),
    ]
    data = Data(
        assay=cohort.assay,
        n_samples=len(y),
        n_features=len(x.features),
        n_groups=int(grouping.groups.max()) + 1,
        missing_fraction=float(census.missing[~failed].mean()),
        platform=offer.platform,
        simulated=sheet.simulated,
        excluded=list(sheet.excluded),
        masked=offer.masked,
    )
    return Prepared(
        cohort=cohort,
        samples=samples,
        problem=problem,
        x=x,
        harmonizer=harmonizer,
        library=library,
        covariates=covariates,
        study=study,
        batch=batch,
        studies=list(studies),
        grouped_by=grouping.reasons,
        profile=profile,
        data=data,
        notices=notices,
    )


def _rows(x: Matrix, cohort: Cohort, samples: pd.DataFrame) -> Matrix:
    return x.rows(cohort.samples.index.get_indexer(samples.index))


def _require_samples(sheet: Cohort) -> None:
    if not len(sheet.samples):
        reasons = "; ".join(dict.fromkeys(exclusion.reason for exclusion in sheet.excluded))
        raise NotEstimableError(f"Every sample was left out ({reasons}).")
