"""Simulation-based calibration (Talts and others 2018), for the tests and for the benchmark."""

import numpy as np
from scipy.stats import chisquare

from panelsmith.learners.chains import BayesianLogistic, Horseshoe, Normal

_DRAWS, _BINS = 19, 10


def calibration_p(n_rows, n_features, simulations, thin, seed=0):
    """Bonferroni's p for uniform ranks of true values among the draws from their own data.

    The ranked quantities are each coefficient, both scales, and the log-likelihood, which a
    sampler that ignored the data would fail.
    """
    rng, ranks = np.random.default_rng(seed), []
    priors = [Normal(0, 1), Normal(1, 0.5), *[Horseshoe()] * n_features]
    for k in range(simulations):
        x = 0.8 * rng.normal(size=(len(priors), n_rows)) + 0.6 * rng.normal(size=n_rows)
        x[0] = 1
        tau = Horseshoe.global_scale(n_rows, n_features) * abs(rng.standard_cauchy())
        slab = Horseshoe.slab_scale * np.sqrt(Horseshoe.slab_df / rng.chisquare(Horseshoe.slab_df))
        local = tau * np.abs(rng.standard_cauchy(n_features))
        sd = np.r_[1, 0.5, slab * local / np.hypot(slab, local)]
        beta = rng.normal(np.r_[0, 1, np.zeros(n_features)], sd)
        y = 1.0 * (rng.logistic(size=n_rows) < beta @ x)
        draws = BayesianLogistic(x, y, priors, k).sample(1, 10 * thin, _DRAWS, thin)
        both = np.vstack([np.r_[beta, tau, slab], draws.parameters[:, 0].T])
        fit = np.logaddexp(0, both[:, :-2] @ x * (1 - 2 * y)).sum(axis=1)
        both = np.column_stack([both, fit])
        ranks.append((both[1:] < both[0]).sum(axis=0) * _BINS // (_DRAWS + 1))
    p = [chisquare(np.bincount(each, minlength=_BINS)).pvalue for each in np.transpose(ranks)]
    return min(1.0, min(p) * len(p))
