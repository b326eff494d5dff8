"""What a learner needs to know about a kind of outcome."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from scipy.special import betainc

from panelsmith.arrays import Floats
from panelsmith.errors import NotEstimableError
from panelsmith.kernels.losses import (
    Loss,
    cox_loss,
    evaluate,
    logistic_loss,
    new_state,
    squared_loss,
)
from panelsmith.kernels.solver import solve_path
from panelsmith.stats.survival import follow_up


@dataclass(frozen=True, eq=False)
class Baseline:
    """The model of the unpenalised variables alone, from which screens and paths start.

    ``free`` holds the standardised covariates, then the intercept if the family has one.
    ``residual`` is the loss's negative gradient in the predictor. A score is ``scale`` times
    the predictor, so that an outcome with a unit is fitted without it.
    """

    loss: Loss
    free: Floats
    means: Floats
    sds: Floats
    coefficients: Floats
    residual: Floats
    scale: float = 1.0

    @classmethod
    def fit(
        cls, loss: Loss, covariates: Floats, *, intercept: bool, alone: float = 0.0
    ) -> "Baseline":
        """``alone`` is the best predictor where there are no covariates."""
        n, terms = covariates.shape
        free = np.ones((terms + intercept, n), np.float32)
        if not terms:  # no solver need compile
            gradient: Floats = np.empty(n)
            evaluate(loss, np.full(n, alone), gradient, new_state(n))
            return cls(loss, free, np.empty(0), np.empty(0), np.full(len(free), alone), -gradient)
        means, sds = covariates.mean(axis=0), covariates.std(axis=0)
        sds[np.ptp(covariates, axis=0) == 0] = np.inf  # constant here: its weight stays 0
        free[:terms] = ((covariates - means) / sds).T
        nothing, zero = np.empty((0, n), np.float32), np.zeros(1)
        path, _, gradient = solve_path(nothing, free, loss, zero, zero, 0, 0.0, np.zeros(len(free)))
        if not len(path):
            raise NotEstimableError(
                "The covariates alone could not be fitted in one fold; use fewer --covariates."
            )
        return cls(loss, free, means, sds, path[0], -gradient)


class Family(Protocol):
    @property
    def statistic(self) -> str:
        """What the screen ranks by, in words."""

    @property
    def regression(self) -> str:
        """What its linear models are called in a methods paragraph."""

    @property
    def noisy(self) -> bool:
        """Whether an outcome says little about any one feature, as censored times do."""

    def baseline(self, y: Floats, covariates: Floats) -> Baseline: ...

    def p_values(self, z: Floats, y: Floats, covariates: Floats) -> Floats:
        """One test for each row of ``z``, adjusted for the covariates."""


@dataclass(frozen=True)
class Logistic:
    """Controls (0) and cases (1). In the loss the controls weigh ``control_weight`` to 1."""

    control_weight: float = 1.0
    statistic = "the ANOVA F statistic"
    noisy = False

    @property
    def regression(self) -> str:
        if self.control_weight == 1:
            return "logistic regression with balanced class weights"
        return "logistic regression with controls weighted up for the target specificity"

    def baseline(self, y: Floats, covariates: Floats) -> Baseline:
        balanced = logistic_loss(y)
        tilt = 2 * np.where(y > 0, 1.0, self.control_weight) / (1 + self.control_weight)
        loss = balanced._replace(weight=balanced.weight * tilt)
        odds = float(np.log(1 / self.control_weight))
        return Baseline.fit(loss, covariates, intercept=True, alone=odds)

    def p_values(self, z: Floats, y: Floats, covariates: Floats) -> Floats:
        return _partial_correlation_p(z, y, covariates)


class Gaussian:
    """Amounts, by least squares. A score is a distance from the training mean."""

    statistic = "the correlation with the target"
    regression = "linear regression"
    noisy = False

    def baseline(self, y: Floats, covariates: Floats) -> Baseline:
        scale = float(y.std()) if np.ptp(y) > 0 else 1.0
        unitless = Baseline.fit(squared_loss((y - y.mean()) / scale), covariates, intercept=True)
        return replace(unitless, scale=scale)

    def p_values(self, z: Floats, y: Floats, covariates: Floats) -> Floats:
        return _partial_correlation_p(z, y, covariates)


class Cox:
    """Outcomes of `stats.survival`, with Efron's ties; Fine and Gray's model if events compete."""

    statistic = "the correlation with the Cox model's martingale residuals (a log-rank score)"
    regression = "Cox regression"
    noisy = True

    def baseline(self, y: Floats, covariates: Floats) -> Baseline:
        return Baseline.fit(cox_loss(*follow_up(y)), covariates, intercept=False)

    def p_values(self, z: Floats, y: Floats, covariates: Floats) -> Floats:
        from panelsmith.stats.cox import cox_scan

        time, status, entry = follow_up(y)
        return np.nan_to_num(cox_scan(z, time, status, covariates, entry=entry).p, nan=1.0)


def _partial_correlation_p(z: Floats, y: Floats, covariates: Floats) -> Floats:
    known = np.column_stack([np.ones(len(y)), covariates])
    both = np.vstack([y, z]).T
    fitted, _, rank, _ = np.linalg.lstsq(known, both)
    rest = both - known @ fitted
    rest /= np.maximum(np.linalg.norm(rest, axis=0), 1e-12)
    unexplained = np.clip(1 - (rest[:, 0] @ rest[:, 1:]) ** 2, 0, 1)
    return np.asarray(betainc((len(y) - rank - 1) / 2, 0.5, unexplained))
