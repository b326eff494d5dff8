"""From a cohort to the rows, features, groups and covariates of one analysis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.clinical import Covariate, describe_covariate
from panelsmith.cohort import STUDY, Cohort, as_list
from panelsmith.errors import InputError, NotEstimableError, Notice
from panelsmith.learners.matrix import Matrix
from panelsmith.results.data import Data
from panelsmith.validation import audits
from panelsmith.validation.duplicates import duplicate_pairs, profiles
from panelsmith.validation.task import Problem, Task
from panelsmith.workflows.features import offer_features, whole_matrix, withdraw_giveaways
from panelsmith.workflows.grouping import group_samples
from panelsmith.workflows.options import Scope


@dataclass(frozen=True, eq=False)
class Outcome:
    """The samples that have an outcome, and that outcome.

    ``sheet`` comes from ``Cohort.sheet_only``; ``y`` has a row for each of its samples;
    ``columns`` are the sample columns that it was read from.
    """

    sheet: Cohort
    y: Floats
    task: Task
    columns: Sequence[str]


@dataclass(frozen=True, eq=False)
class Prepared:
    """One analysis, ready to run. ``samples`` and ``profile`` follow the problem's rows."""

    cohort: Cohort
    samples: pd.DataFrame
    problem: Problem
    covariates: list[Covariate]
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
    named = [sheet.column(name, "--covariates") for name in as_list(scope.covariates)]
    covariates = [describe_covariate(column) for column in named]
    reserved = [*outcome.columns, *technical.values(), *(c.name for c in covariates)]
    offer = offer_features(cohort, scope, reserved)
    for reason, features in unwanted.items():
        offer.withdraw(features, reason)
    study = technical.get("study", STUDY if STUDY in sheet.samples else None)

    whole = whole_matrix(cohort, scope)
    for covariate in covariates:
        lacking = np.isnan(covariate.encode(sheet.samples[covariate.name])).any(axis=1)
        sheet = sheet.without(lacking, f"no usable value in {covariate.name!r}")
    if "study" in technical:
        sheet = sheet.without(sheet.samples[study].isna(), f"no value in {study!r}")
    _require_samples(sheet)
    offered = whole.only(np.flatnonzero(offer.keep))
    missing, measured = audits.missing_shares(_rows(offered, cohort, sheet.samples))
    failed = audits.failed_samples(missing, measured)
    sheet = sheet.without(failed, "failed sample: too many missing values")
    _require_samples(sheet)

    samples = sheet.samples.sort_index()
    y = outcome.y[outcome.sheet.samples.index.get_indexer(samples.index)]
    x, strata = _rows(whole, cohort, samples), task.strata(y)
    withdraw_giveaways(offer, cohort, x, strata)
    profile = profiles(x, scaled=cohort.assay == "table")
    duplicates = duplicate_pairs(profile)
    grouping = group_samples(samples, scope.group, duplicates)
    blocks, studies = pd.factorize(
        samples[study].fillna("") if study else np.full(len(y), ""), sort=True
    )
    problem = Problem(
        x.only(np.flatnonzero(offer.keep)),
        y,
        _encoded(covariates, samples, outcome, strata),
        task,
        grouping.groups,
        grouping.replicates,
        blocks,
        scope.seed,
    )
    batches = [name for option, name in technical.items() if option != "group"]
    others = samples.drop(columns=list(outcome.columns))
    notices = [
        *sheet.notices,
        *offer.notices,
        *audits.duplicate_notices(samples.index, duplicates, y),
        *audits.confounding(others, strata, batches, repr(outcome.columns[0])),
    ]
    data = Data(
        assay=cohort.assay,
        n_samples=len(y),
        n_features=len(problem.x.features),
        n_groups=int(grouping.groups.max()) + 1,
        missing_fraction=float(missing[~failed].mean()),
        platform=offer.platform,
        simulated=sheet.simulated,
        excluded=list(sheet.excluded),
        masked=offer.masked,
    )
    return Prepared(
        cohort,
        samples,
        problem,
        covariates,
        list(studies),
        grouping.reasons,
        profile,
        data,
        notices,
    )


def _rows(x: Matrix, cohort: Cohort, samples: pd.DataFrame) -> Matrix:
    return x.rows(cohort.samples.index.get_indexer(samples.index))


def _require_samples(sheet: Cohort) -> None:
    if not len(sheet.samples):
        reasons = "; ".join(dict.fromkeys(exclusion.reason for exclusion in sheet.excluded))
        raise NotEstimableError(f"Every sample was left out ({reasons}).")


def _encoded(
    covariates: list[Covariate], samples: pd.DataFrame, outcome: Outcome, strata: Ints
) -> Floats:
    """The covariates' terms side by side; one that gives the outcome away is refused."""
    terms = [covariate.encode(samples[covariate.name]) for covariate in covariates]
    for covariate, values in zip(covariates, terms, strict=True):
        level = np.unique(values, axis=0, return_inverse=True)[1].ravel()
        pure = pd.Series(strata).groupby(level).nunique().max() == 1 < len(np.unique(strata))
        if covariate.name in outcome.columns or (pure and level.max() < len(level) / 5):
            raise InputError(
                f"The covariate {covariate.name!r} duplicates the outcome: each of its values "
                f"goes with one value of {outcome.columns[0]!r}. Leave it out of --covariates."
            )
    return np.hstack([np.empty((len(samples), 0)), *terms])
