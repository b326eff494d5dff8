"""Cell fractions from methylation, by constrained least squares (Houseman and others, 2012)."""

import numpy as np

from panelsmith.arrays import Floats, Ints

USUAL_ERROR = 0.05
"""The SD by which a measured beta differs from its reference, between people and laboratories."""
LARGEST_ERROR = 0.1
"""The standard error beyond which fractions say nothing."""
_SUM_WEIGHT = 1e3  # of the row that holds the fractions' sum at 1, against one site


def standard_error(reference: Floats) -> float:
    """The error of the shift between types that these sites (sites, types) tell least well."""
    centred = reference - reference.mean(axis=1, keepdims=True)
    # The smallest eigenvalue is 0, and belongs to the sum, which is known.
    information = np.linalg.eigvalsh(centred.T @ centred)[1]
    return float(USUAL_ERROR / np.sqrt(information)) if information > 0 else np.inf


def cell_fractions(reference: Floats, betas: Floats) -> Floats:
    """Give each sample the fractions, at least 0 and summing to 1, that best explain its betas.

    ``reference`` is (sites, types), ``betas`` is (sites, samples), and the result is (samples,
    types). Each sample stands alone, and one that has too few of the sites gets NaN.
    """
    from scipy.optimize import nnls  # slow to load, and few analyses need it

    n_types = reference.shape[1]
    fractions = np.full((betas.shape[1], n_types), np.nan)
    for sample, own in enumerate(betas.T):
        measured = ~np.isnan(own)
        if standard_error(reference[measured]) <= LARGEST_ERROR:
            design = np.vstack([reference[measured], np.full(n_types, _SUM_WEIGHT)])
            weights = nnls(design, np.append(own[measured], _SUM_WEIGHT))[0]
            fractions[sample] = weights / weights.sum()
    return fractions


def telling_sites(reference: Floats, most: int) -> Ints:
    """Choose, from the reference alone, the sites at which one type stands out most."""
    n_sites, n_types = reference.shape
    if n_sites <= most:
        return np.arange(n_sites)
    chosen = []
    for k in range(n_types):
        others = np.delete(reference, k, axis=1)
        for lead in (reference[:, k] - others.max(axis=1), others.min(axis=1) - reference[:, k]):
            chosen.append(np.argsort(-lead, stable=True)[: most // (2 * n_types)])
    return np.unique(chosen)
