"""Which of ``--covariates`` an analysis can adjust for, and their terms."""

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats
from panelsmith.clinical import Covariate, describe_covariate
from panelsmith.cohort import Cohort
from panelsmith.errors import InputError, Notice, listing
from panelsmith.learners.matrix import Matrix
from panelsmith.prepare.copies import ROWS_A_LEVEL, in_same_order
from panelsmith.prepare.outcome import Modelled, Observed


def varying_covariates(
    cohort: Cohort, sheet: Cohort, names: list[str]
) -> tuple[list[Covariate], list[str]]:
    """Describe the covariates that vary in ``sheet``, and name those that are constant there."""
    covariates = []
    constant = []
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


def covariate_terms(covariates: list[Covariate], samples: pd.DataFrame) -> Floats:
    """The covariates' terms side by side, of shape (samples, terms)."""
    terms = [covariate.encode(samples[covariate.name]) for covariate in covariates]
    return np.hstack([np.empty((len(samples), 0)), *terms])


def refuse_copies(covariates: list[Covariate], samples: pd.DataFrame, outcome: Observed) -> None:
    """Refuse a covariate that gives away anything that is modelled."""
    for modelled in outcome.modelled(samples.index) if covariates else ():
        for covariate in covariates:
            terms = covariate.encode(samples[covariate.name])[modelled.rows]
            if covariate.name in outcome.columns or is_copy(terms, modelled):
                raise InputError(
                    f"The covariate {covariate.name!r} duplicates the outcome: each of its values "
                    f"goes with one value of {modelled.words}. Leave it out of --covariates."
                )


def is_copy(terms: Floats, modelled: Modelled) -> bool:
    """Whether the terms are an amount in another unit, or have few values of one stratum each."""
    if modelled.amounts is not None and in_same_order(Matrix.of(terms.T), modelled.amounts).any():
        return True
    levels = np.unique(terms, axis=0, return_inverse=True)[1].ravel()
    strata = pd.Series(modelled.strata)
    pure = strata.groupby(levels).nunique().max() == 1 < strata.nunique()
    return bool(pure and levels.max() < len(levels) / ROWS_A_LEVEL)
