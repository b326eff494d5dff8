"""Which samples an analysis can use, and which of them belong together."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Floats
from panelsmith.assays.counts import FAILED_LIBRARY, failed_libraries
from panelsmith.clinical import Covariate
from panelsmith.cohort import STUDY, Cohort
from panelsmith.errors import InputError, Notice
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.transforms.coverage import Coverage
from panelsmith.learners.transforms.study_scales import StudyScaling
from panelsmith.model.measurement import Library
from panelsmith.options.design import DesignOptions
from panelsmith.prepare import audits
from panelsmith.prepare.batches import Batches, find_batches
from panelsmith.prepare.groups import SampleGroups, SubjectEvidence, group_samples
from panelsmith.prepare.outcome import Observed


@dataclass(frozen=True)
class DesignColumns:
    """The sample columns that ``--group``, ``--batch`` and ``--study`` name."""

    group: str | None
    batch: str | None
    study: str | None
    pooled: bool  # --batch none

    @property
    def named(self) -> list[str]:
        return [name for name in (self.group, self.batch, self.study) if name]

    @property
    def technical(self) -> list[str]:
        return [name for name in (self.batch, self.study) if name]

    def study_in(self, sheet: Cohort) -> str | None:
        """The column of studies: the one named, or the one that reading several made."""
        return self.study or (STUDY if STUDY in sheet.samples else None)


@dataclass(frozen=True, eq=False)
class Independence:
    """One analysis's groups and batches, the profiles that showed duplicates, and the cautions."""

    grouping: SampleGroups
    batches: Batches
    profile: Floats
    notices: list[Notice]


def design_columns(outcome: Observed, options: DesignOptions) -> DesignColumns:
    """Find the columns that the options of the design name; none may be the outcome."""

    def column(option: str) -> str | None:
        if not (asked := getattr(options, option)):
            return None
        name = str(outcome.sheet.column(asked, f"--{option}").name)
        if name in outcome.columns:
            raise InputError(f"--{option} {name!r} is the outcome itself; name another column.")
        return name

    pooled = str(options.batch).strip().casefold() == "none" and options.batch is not None
    batch = None if pooled else column("batch")
    return DesignColumns(column("group"), batch, column("study"), pooled)


def without_failed_libraries(cohort: Cohort, outcome: Observed) -> tuple[Observed, Library | None]:
    """Leave out the samples with too few reads; describe the others' libraries, if any."""
    if (sizes := assays.of(cohort).library_sizes(cohort)) is None:
        return outcome, None
    ids = outcome.sheet.samples.index
    sizes = sizes[cohort.samples.index.get_indexer(ids)]
    library = Library(len(cohort.features), float(np.median(sizes)))
    return outcome.losing(ids[failed_libraries(sizes, library.reads)], FAILED_LIBRARY), library


def without_incomplete(
    outcome: Observed, covariates: list[Covariate], study: str | None
) -> Observed:
    """Leave out the samples that lack a covariate, or their study."""
    for covariate in covariates:
        cells = outcome.sheet.samples[covariate.name]
        lacking = cells.index[np.isnan(covariate.encode(cells)).any(axis=1)]
        remedy = f"Leave {covariate.name!r} out of --covariates, or fill it in."
        outcome = outcome.losing(lacking, f"no usable value in {covariate.name!r}", remedy)
    if study:
        cells = outcome.sheet.samples[study]
        remedy = f"Leave --study out, or fill {study!r} in."
        outcome = outcome.losing(cells.index[cells.isna()], f"no value in {study!r}", remedy)
    return outcome


def check_independence(
    cohort: Cohort,
    x: Matrix,
    samples: pd.DataFrame,
    outcome: Observed,
    design: DesignColumns,
    settled: Collection[str] = (),
) -> Independence:
    """Find patients and duplicates, and what goes with the outcome. ``x`` follows ``samples``.

    The user has said of the ``settled`` columns that they name no patients.
    """
    y = outcome.of(samples.index)
    assay = assays.of(cohort)
    covered = x
    if assay.min_mean is not None:
        covered = Coverage(assay.min_mean).learn(x, np.arange(len(y))).x
    if (study := design.study_in(outcome.sheet)) and assay.shared_unit:
        studies = pd.factorize(samples[study].fillna(""))[0]
        if studies.any():  # on one scale, so that a study's own spread makes nobody look alike
            covered = StudyScaling(studies, 0 * studies).learn(covered, np.arange(len(y))).x
    profile = audits.profiles(covered, scaled=assay.tabular)
    duplicates = assay.duplicates(profile, lambda: x.raw(x.features))
    evidence = SubjectEvidence(profile, y, [*settled, *outcome.columns, *design.technical])
    grouping = group_samples(samples, design.group, duplicates, evidence)
    given = [*design.technical, *filter(None, [design.study_in(outcome.sheet)])]
    batches = find_batches(
        samples.drop(columns=list(outcome.columns), errors="ignore"),
        outcome.modelled(samples.index),
        grouping.groups,
        given,
        design.pooled,
    )
    notices = [*audits.duplicate_notices(samples.index, duplicates, y), *batches.notices]
    return Independence(grouping, batches, profile, [*grouping.notices, *notices])
