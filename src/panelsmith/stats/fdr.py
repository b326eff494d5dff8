"""Control of the false discovery rate."""

import numpy as np
from scipy.special import ndtr

from panelsmith.arrays import Floats

_CERTAIN_Z = 12.0  # larger statistics count as this, whose p is under 1e-32
_EFFECTS = np.r_[0, np.arange(3, _CERTAIN_Z + 1)]  # means of z; smaller ones blend with 0
_FEW = 100  # statistics; of a longer shortlist only the upper half is fitted
_EM_STEPS = 100
_CAUTION = 0.5  # standard errors off each effect's count; without it a fifth too few seem false


def benjamini_hochberg(p: Floats, tests: int | None = None) -> Floats:
    """Adjust p-values for the false discovery rate. A NaN stays NaN, and counts as no test.

    Where ``p`` holds only the smallest of all p-values, ``tests`` is the number of all.
    """
    p = np.asarray(p, dtype=np.float64)
    rising = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]  # NaN sorts last
    scaled = p[rising] * (tests or len(rising)) / np.arange(1, len(rising) + 1)
    adjusted = np.full(len(p), np.nan)
    adjusted[rising] = np.minimum.accumulate(scaled[::-1])[::-1]
    return adjusted


def local_fdr(z: Floats, tests: float, weights: Floats | float = 1.0) -> Floats:
    """Return the chance that each z statistic is that of a feature without any effect.

    ``z`` may hold only the largest of so many ``tests``. The effects' distribution is fitted as a
    mixture on a grid, by EM. Each statistic is judged by the fit to the others, since a lone lucky
    one would otherwise vouch for itself. Correlated ones count in the fit by their ``weights``.
    """
    z = np.minimum(np.abs(z), _CERTAIN_Z)
    cut = float(np.median(z)) if tests > len(z) > _FEW else 0.0  # a shortlist's lower end is ragged
    counted = (z >= cut) * weights
    n_below = tests - counted.sum()
    edge = cut or float(z.min(initial=_CERTAIN_Z))
    below = ndtr(edge - _EFFECTS) - ndtr(-edge - _EFFECTS) + np.finfo(float).tiny
    density = np.exp(-0.5 * (z[:, None] - _EFFECTS) ** 2)
    density += np.exp(-0.5 * (z[:, None] + _EFFECTS) ** 2)
    prior = np.r_[1.0, np.full(len(_EFFECTS) - 1, 1 / (len(_EFFECTS) - 1))]

    counts = prior + tests * (_EFFECTS == 0)
    for _ in range(_EM_STEPS):
        shares = _normalized(density * counts) * counted[:, None]
        counts = prior + shares.sum(axis=0) + n_below * _normalized(below * counts)
    cautious = counts - shares - _CAUTION * np.sqrt(counts) * (_EFFECTS > 0)
    return _normalized(density * np.maximum(cautious, prior / 2))[:, 0]


def _normalized(weights: Floats) -> Floats:
    """Scale each row of weights to a sum of 1."""
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))
