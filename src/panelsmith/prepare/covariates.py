"""Which of ``--covariates`` an analysis can adjust for, and their terms."""

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats, Ints
from panelsmith.clinical import Covariate, describe_covariate
from panelsmith.cohort import Cohort
from panelsmith.errors import InputError, Notice, listing
from panelsmith.prepare.outcome import Observed


def varying_covariates(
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


def constant_covariate_notices(names: list[str]) -> list[Notice]:
    if not names:
        return []
    message = f"These samples do not differ in {listing(names)}, so that was not adjusted for."
    return [Notice("constant-covariate", message)]


def covariate_terms(
    covariates: list[Covariate], samples: pd.DataFrame, outcome: Observed, strata: Ints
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
