"""Leave-one-out densities from one posterior, by Pareto-smoothed importance sampling.

The method is that of Vehtari, Simpson, Gelman, Yao and Gabry (2024), for many samples at once.
"""

import numpy as np
from scipy.special import expit, exprel, log_expit, softmax

from panelsmith.arrays import Floats

_CERTAIN = 1e-9  # a log-likelihood nearer to 0 is only rounding
_PRIOR_DRAWS = 10  # the weight of the method's prior on k, whose mean is 0.5
_TINY = 1e-300


def leave_one_out(log_odds: Floats, efficiency: float) -> Floats:
    """Return rows of each sample's log predictive density, Pareto k and effective parameters.

    ``log_odds`` (samples, draws) are those of each sample's own class, and ``efficiency`` is the
    draws' effective share. Where all draws but a few are certain of a sample, there is no tail to
    smooth, and k is NaN.
    """
    n_draws = log_odds.shape[1]
    n_tail = int(min(3 * np.sqrt(n_draws / efficiency), n_draws / 5))
    parted = np.partition(log_odds, n_tail, axis=1)
    worst = log_expit(np.sort(parted[:, : n_tail + 1], axis=1)[:, ::-1])
    least = worst[:, -1:]
    likelihood = np.maximum(expit(parted), _TINY)
    body = np.exp(least[:, 0]) * (1 / likelihood[:, n_tail:]).sum(axis=1)

    ratios = np.exp(least - worst)  # rising to 1, from the last one below the tail
    tail = ratios[:, 1:].copy()
    k = np.full(len(tail), np.nan)
    doubtful = worst[:, -min(n_draws // 100, n_tail) - 1] < -_CERTAIN
    k[doubtful], tail[doubtful] = _smoothed(tail[doubtful], ratios[doubtful, :1])

    # Outside the tail, a draw's ratio times its likelihood is the least likelihood.
    weighted = n_draws - n_tail + (tail * np.exp(np.minimum(worst[:, 1:] - least, 700))).sum(axis=1)
    density = least[:, 0] + np.log(weighted / (body + tail.sum(axis=1)))
    return np.array([density, k, np.log(likelihood.mean(axis=1)) - density])


def _smoothed(tails: Floats, cutoffs: Floats) -> tuple[Floats, Floats]:
    """Fit a generalised Pareto distribution to each rising tail; return k and its quantiles.

    The estimate is Zhang and Stephens's (2009): a posterior mean over a grid of ``-k / sigma``.
    """
    excess = np.maximum(tails - cutoffs, _TINY)
    n = excess.shape[1]
    n_grid = 30 + int(np.sqrt(n))
    spacing = 1 - np.sqrt(n_grid / (np.arange(n_grid) + 0.5))
    grid = 1 / excess[:, -1:] + spacing / (3 * excess[:, [int(n / 4 + 0.5) - 1]])
    shapes = np.log1p(-grid[:, :, None] * excess[:, None]).mean(axis=2)
    weights = softmax(n * (np.log(-grid / shapes) - shapes - 1), axis=1)
    theta = (grid * weights).sum(axis=1, keepdims=True)
    shape = np.log1p(-theta * excess).mean(axis=1, keepdims=True)
    k = (n * shape + 0.5 * _PRIOR_DRAWS) / (n + _PRIOR_DRAWS)
    exponential = -np.log1p(-(np.arange(n) + 0.5) / n)
    quantiles = cutoffs - shape / theta * exponential * exprel(k * exponential)
    return k[:, 0], np.minimum(quantiles, 1.0)
