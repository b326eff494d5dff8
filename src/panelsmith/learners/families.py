"""What a learner needs to know about a kind of outcome."""

from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np
from scipy.special import betainc

from panelsmith.arrays import Floats, Ints
from panelsmith.errors import NotEstimableError
from panelsmith.kernels.losses import (
    Loss,
    cox_loss,
    evaluate,
    logistic_loss,
    new_state,
    squared_loss,
    stratified,
)
from panelsmith.kernels.solver import solve_path
from panelsmith.stats.survival import follow_up


@dataclass(frozen=True, eq=False)
class NullModel:
    """The model without any feature, from which screens and paths start.

    ``unpenalized`` holds the standardised covariates, then the intercept if the family has one,
    and then each further study's own. ``means`` and ``sds`` are the covariates'. ``residual``
    is the loss's negative gradient in the predictor. A score is ``scale`` times the predictor, so
    that an outcome with a unit is fitted without it.
    """

    loss: Loss
    unpenalized: Floats
    means: Floats
    sds: Floats
    coefficients: Floats
    residual: Floats
    scale: float = 1.0

    @classmethod
    def fit(cls, loss: Loss, covariates: Floats, intercepts: Floats, constant: float = 0.0) -> Self:
        """Fit the covariates. ``constant`` is the best predictor where there are none."""
        n, n_covariates = covariates.shape
        rows = np.vstack([covariates.T, intercepts], dtype=np.float32, casting="same_kind").copy()
        if not n_covariates:  # no solver need compile
            gradient: Floats = np.empty(n)
            evaluate(loss, np.full(n, constant), gradient, new_state(n))
            none = np.empty(0)
            return cls(loss, rows, none, none, constant * (np.arange(len(rows)) == 0), -gradient)
        means, sds = covariates.mean(axis=0), covariates.std(axis=0)
        sds[np.ptp(covariates, axis=0) == 0] = np.inf  # constant here: its weight stays 0
        rows[:n_covariates] = ((covariates - means) / sds).T
        zero = np.zeros(1)
        path, _, gradient = solve_path(
            rows[:0], rows, loss, zero, zero, 0, 0.0, np.zeros(len(rows))
        )
        if not len(path):
            raise NotEstimableError(
                "The covariates alone could not be fitted in one fold; use fewer --covariates."
            )
        return cls(loss, rows, means, sds, path[0], -gradient)


class Family(Protocol):
    """The loss of one kind of outcome, and the test of one feature against it."""

    @property
    def statistic(self) -> str:
        """What the screen ranks by, in words."""

    @property
    def regression(self) -> str:
        """What its linear models are called in a methods paragraph."""

    @property
    def noisy(self) -> bool:
        """Whether an outcome says little about any one feature, as censored times do."""

    @property
    def of_classes(self) -> bool:
        """Whether the outcome is a class, so that a cohort has a mix of classes."""

    def null_model(self, y: Floats, covariates: Floats, studies: Ints | None = None) -> NullModel:
        """Fit the covariates alone; each of the ``studies``, numbered from 0, has its own level."""

    def p_values(self, z: Floats, y: Floats, covariates: Floats) -> Floats:
        """Test each row of ``z`` against the outcome, adjusted for the covariates."""


@dataclass(frozen=True)
class Logistic:
    """Controls (0) and cases (1). In the loss the controls weigh ``control_weight`` to 1."""

    control_weight: float = 1.0
    statistic = "the ANOVA F statistic"
    noisy = False
    of_classes = True

    @property
    def regression(self) -> str:
        if self.control_weight == 1:
            return "logistic regression with balanced class weights"
        return "logistic regression with controls weighted up for the target specificity"

    def null_model(self, y: Floats, covariates: Floats, studies: Ints | None = None) -> NullModel:
        balanced = logistic_loss(y, studies)
        class_weight = 2 * np.where(y > 0, 1.0, self.control_weight) / (1 + self.control_weight)
        loss = balanced._replace(weight=balanced.weight * class_weight)
        log_odds = float(np.log(1 / self.control_weight))
        return NullModel.fit(loss, covariates, _intercepts(len(y), studies), log_odds)

    def p_values(self, z: Floats, y: Floats, covariates: Floats) -> Floats:
        return _partial_correlation_p(z, y, covariates)


class Gaussian:
    """Amounts, by least squares. A score is a distance from the training mean."""

    statistic = "the correlation with the target"
    regression = "linear regression"
    noisy = False
    of_classes = False

    def null_model(self, y: Floats, covariates: Floats, studies: Ints | None = None) -> NullModel:
        levels = y.mean()
        if studies is not None:
            levels = (np.bincount(studies, y) / np.bincount(studies))[studies]
        scale = float((y - levels).std()) if np.ptp(y - levels) > 0 else 1.0
        loss = squared_loss((y - levels) / scale)
        unitless = NullModel.fit(loss, covariates, _intercepts(len(y), studies))
        return replace(unitless, scale=scale)

    def p_values(self, z: Floats, y: Floats, covariates: Floats) -> Floats:
        return _partial_correlation_p(z, y, covariates)


class Cox:
    """Outcomes of `stats.survival`, with Efron's ties; Fine and Gray's model if events compete."""

    statistic = "the correlation with the Cox model's martingale residuals (a log-rank score)"
    regression = "Cox regression"
    noisy = True
    of_classes = False

    def null_model(self, y: Floats, covariates: Floats, studies: Ints | None = None) -> NullModel:
        if studies is None:
            loss = cox_loss(*follow_up(y))
        else:
            members = [np.flatnonzero(studies == study) for study in range(studies.max() + 1)]
            loss = stratified([cox_loss(*follow_up(y[rows])) for rows in members], members)
        return NullModel.fit(loss, covariates, np.empty((0, len(y))))

    def p_values(self, z: Floats, y: Floats, covariates: Floats) -> Floats:
        from panelsmith.stats.cox import cox_scan

        time, status, entry = follow_up(y)
        return np.nan_to_num(cox_scan(z, time, status, covariates, entry=entry).p, nan=1.0)


def _intercepts(n: int, studies: Ints | None) -> Floats:
    """Return a row of ones, and a centred indicator of each study but the first."""
    if studies is None:
        return np.ones((1, n))
    indicators = 1.0 * (np.arange(1, studies.max() + 1)[:, None] == studies)
    return np.vstack([np.ones(n), indicators - indicators.mean(axis=1, keepdims=True)])


def _partial_correlation_p(z: Floats, y: Floats, covariates: Floats) -> Floats:
    """Return the p of Student's test of each row's correlation with y, given the covariates."""
    known = np.column_stack([np.ones(len(y)), covariates])
    both = np.vstack([y, z]).T
    fitted, _, rank, _ = np.linalg.lstsq(known, both)
    rest = both - known @ fitted
    rest /= np.maximum(np.linalg.norm(rest, axis=0), 1e-12)
    unexplained = np.clip(1 - (rest[:, 0] @ rest[:, 1:]) ** 2, 0, 1)
    return np.asarray(betainc((len(y) - rank - 1) / 2, 0.5, unexplained))
