"""From a cohort to the rows, features, groups and covariates of one analysis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.clinical import Covariate, describe_covariate
from panelsmith.cohort import STUDY, Cohort, as_list
from panelsmith.errors import InputError, NotEstimableError, Notice, listing
from panelsmith.learners.harmonizing import Harmonizing
from panelsmith.learners.matrix import Matrix
from panelsmith.model import units
from panelsmith.model.harmonizer import ADAPTING, METHODS, Harmonizer
from panelsmith.model.panel_model import Library
from panelsmith.results.data import Data
from panelsmith.validation import audits
from panelsmith.validation.duplicates import duplicate_pairs, profiles
from panelsmith.validation.task import Problem, Task
from panelsmith.validation.twins import twin_pairs
from panelsmith.workflows.features import offer_features, whole_matrix
from panelsmith.workflows.giveaways import withdraw_giveaways
from panelsmith.workflows.grouping import group_samples
from panelsmith.workflows.options import Options, Scope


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
    outputs: int = 1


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
    covariates, constant = _covariates(cohort, sheet, as_list(scope.covariates))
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
    harmonizing = _harmonizing(cohort, scope, samples[batch] if batch else None, len(y), several)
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
        _encoded(covariates, samples, outcome, strata),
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
        *_harmonizer_notices(harmonizer),
        *audits.duplicate_notices(samples.index, duplicates, y),
        *audits.confounding(others, strata, batches, repr(outcome.columns[0])),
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


def _covariates(
    cohort: Cohort, sheet: Cohort, names: list[str]
) -> tuple[list[Covariate], list[str]]:
    """Those that vary in ``sheet``, and the names of those that vary only in the whole cohort."""
    covariates, constant = [], []
    for column in (sheet.column(name, "--covariates") for name in names):
        terms = describe_covariate(cohort.samples[column.name]).encode(column)
        if len(np.unique(terms[~np.isnan(terms).any(axis=1)], axis=0)) > 1:
            covariates.append(describe_covariate(column))
        else:
            constant.append(str(column.name))
    return covariates, constant


def _harmonizing(
    cohort: Cohort, scope: Scope, batches: pd.Series | None, n: int, several: bool
) -> Harmonizing | None:
    """Across studies, ranks are the default for sequencing data: they carried over best."""
    across = several and cohort.assay in units.MIN_MEAN and not scope.features
    asked = scope.harmonize or ("rank" if across and isinstance(scope, Options) else None)
    method = next((known for known in METHODS if known == asked), None)
    least = None if scope.features else units.MIN_MEAN.get(cohort.assay)
    if scope.harmonize == "log" and cohort.assay not in units.MIN_MEAN:
        raise InputError(f"--harmonize log is for counts and RPKM, not {cohort.assay} values.")
    if method == "combat" and batches is None:
        raise InputError("--harmonize combat needs batches: give --batch, --study or several DATA.")
    if method and not isinstance(cohort.values, np.ndarray):
        raise InputError(f"--harmonize {method} works in memory; give a larger --memory.")
    names = np.full(n, "training") if batches is None else batches.fillna("").to_numpy(str)
    return Harmonizing(method, least, names) if method or least else None


def _harmonizer_notices(harmonizer: Harmonizer | None) -> list[Notice]:
    notices = []
    if harmonizer and harmonizer.passed_through:
        message = (
            f"{harmonizer.passed_through:,} features are constant within some batch, and were "
            "passed through without adjustment."
        )
        notices.append(Notice("passed-through", message))
    if harmonizer and harmonizer.method in ADAPTING:
        message = (
            f"--harmonize {harmonizer.method} adapts to a new study's unlabelled samples. That "
            "misleads where its mix of outcomes differs, and cannot score one patient alone."
        )
        notices.append(Notice("adapted", message))
    return notices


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
