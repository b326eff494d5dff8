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

_ROUNDING = 0.03  # of a covariate's SD; four decimals leave less, even of a rare cell type


def varying_covariates(
    cohort: Cohort, sheet: Cohort, names: list[str]
) -> tuple[list[Covariate], list[str]]:
    """Describe the covariates that vary in ``sheet``; name those that do not, given the others."""
    covariates: list[Covariate] = []
    constant = []
    for column in (sheet.column(name, "--covariates") for name in names):
        terms = describe_covariate(cohort.samples[column.name]).encode(column)
        varies = len(np.unique(terms[~np.isnan(terms).any(axis=1)], axis=0)) > 1
        if varies and not _follows_from(terms, covariates, sheet.samples):
            covariates.append(describe_covariate(column))
        else:
            constant.append(str(column.name))
    return covariates, constant


def _follows_from(terms: Floats, earlier: list[Covariate], samples: pd.DataFrame) -> bool:
    """Whether one term is a weighted sum of earlier numbers, as the last of the cell fractions is.

    A fit would give such terms huge weights, and make its calls from their rounding.
    """
    numbers = covariate_terms([each for each in earlier if each.kind == "number"], samples)
    table = np.hstack([numbers, terms])
    table = table[~np.isnan(table).any(axis=1)]
    if not numbers.size or terms.shape[1] > 1 or len(table) < 2 * table.shape[1] + 2:
        return False
    table = table - table.mean(axis=0)
    others = table[:, :-1]
    own = table[:, -1]
    left = own - others @ np.linalg.lstsq(others, own)[0]
    return bool(left.std() < _ROUNDING * own.std())


def constant_covariate_notices(names: list[str]) -> list[Notice]:
    if not names:
        return []
    message = (
        f"These samples do not differ in {listing(names)}, or only as the other covariates tell, "
        "so that got no term of its own."
    )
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
