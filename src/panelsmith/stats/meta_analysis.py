"""The random-effects meta-analysis of a few independent estimates."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from panelsmith.arrays import Floats

# Each pass narrows the search for the variance fiftyfold, so these leave it exact to ten digits.
_GRID_POINTS = 101
_PASSES = 6


@dataclass(frozen=True, eq=False, kw_only=True)
class RandomEffects:
    """The mean of the cohorts' true effects, and how far those vary.

    Attributes
    ----------
    se
        Hartung and Knapp's standard error of the ``mean``.
    tau2, i2
        The variance of the true effects, and its share of a typical estimate's whole variance.
    weights
        Each cohort's share of the mean.
    common, common_se
        The estimate that would hold if all cohorts had one true effect.
    """

    mean: float
    se: float
    tau2: float
    i2: float
    weights: Floats
    common: float
    common_se: float

    @property
    def margin(self) -> float:
        """Half the width of the mean's 95% interval."""
        return float(stdtrit(len(self.weights) - 1, 0.975) * self.se)

    @property
    def p(self) -> float:
        """The two-sided p of a mean of 0."""
        return float(2 * stdtr(len(self.weights) - 1, -abs(self.mean) / max(self.se, 1e-300)))

    @property
    def prediction_margin(self) -> float | None:
        """Half the range that holds a next cohort's true effect (Higgins and others, 2009)."""
        if len(self.weights) < 3:
            return None
        return float(stdtrit(len(self.weights) - 2, 0.975) * np.sqrt(self.tau2 + self.se**2))


def random_effects(effects: Floats, variances: Floats, *, modified: bool = False) -> RandomEffects:
    """Pool two or more ``effects`` by REML, as metafor's ``rma(test="knha")`` does.

    The ``modified`` standard error is never below the usual one, however well the effects agree.
    """
    n = len(effects)
    tau2 = _between_variance(effects, variances)
    precision = 1 / (variances + tau2)
    mean = precision @ effects / precision.sum()
    scatter = precision @ (effects - mean) ** 2 / (n - 1)
    if modified:
        scatter = max(scatter, 1.0)
    own = 1 / variances
    typical_variance = (n - 1) * own.sum() / (own.sum() ** 2 - own @ own)
    return RandomEffects(
        mean=float(mean),
        se=float(np.sqrt(scatter / precision.sum())),
        tau2=tau2,
        i2=float(tau2 / (tau2 + typical_variance)),
        weights=precision / precision.sum(),
        common=float(own @ effects / own.sum()),
        common_se=float(own.sum() ** -0.5),
    )


def _between_variance(effects: Floats, variances: Floats) -> float:
    """Maximise the restricted likelihood on ever finer grids, since it may have several peaks."""
    low = 0.0
    high = float(np.ptp(effects))  # the true effects' SD is never above the estimates' range
    for _ in range(_PASSES):
        sds = np.linspace(low, high, _GRID_POINTS)
        precision = 1 / (variances + sds[:, None] ** 2)
        total = precision.sum(axis=1)
        means = precision @ effects / total
        squares = (precision * (effects - means[:, None]) ** 2).sum(axis=1)
        best = int(np.argmin(squares + np.log(total) - np.log(precision).sum(axis=1)))
        low = sds[max(best - 1, 0)]
        high = sds[min(best + 1, _GRID_POINTS - 1)]
    return float(low**2)
