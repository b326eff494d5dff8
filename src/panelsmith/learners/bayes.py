"""Bayesian logistic regression, as a learner with one setting.

For p features under the horseshoe, and n samples:

    coefficient ~ Normal(0, sd)         1 / sd^2 = 1 / local^2 + 1 / slab^2
    local ~ half-Cauchy(0, global)      slab^2 ~ inverse-gamma(2, 12.5)
    global ~ half-Cauchy(0, p0 / (p - p0) x 2 / sqrt(n))      p0 = min(5, p / 2)

The sampler is Polya-Gamma Gibbs. The shipped model's chains run longer until they pass the checks
of R-hat and effective sample size; if they never do, the command stops. A patient's credible
interval leaves out the uncertainty of the screen and of the calibration. ``draws.tsv`` holds the
draws, which ``panelsmith.model.posterior.arviz_dict`` prepares for ArviZ.
"""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from msgspec.structs import asdict

from panelsmith.arrays import Floats
from panelsmith.cohort import Names
from panelsmith.errors import InputError
from panelsmith.learners.base import Frozen, MethodContext, Screen, Shortlist, Train, designs
from panelsmith.learners.chains import (
    COVARIATE,
    INTERCEPT,
    SHORT_DRAWS,
    SHORT_WARMUP,
    BayesianLogistic,
    Draws,
    Horseshoe,
)
from panelsmith.learners.linear import LinearCandidates
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.priors import Prior, priors_for
from panelsmith.model.posterior import PosteriorScorer
from panelsmith.model.scorers import LinearScorer

TOP = 50  # the default screen: no coefficient is ever exactly 0, so all of these are the panel
_STORED_DRAWS = 4_000  # in a model file; with fewer, its credible intervals are unsteady


@dataclass(frozen=True)
class Bayes:
    """Bayesian logistic regression, scored by the posterior mean log-odds. Rows weigh the same."""

    name: str
    screen: Screen
    prior: Prior = field(default_factory=Prior)

    @property
    def settings(self) -> list[str]:
        return [f"{self.prior.common} prior"]

    def fit(self, train: Train, kept: Shortlist) -> Iterator["BayesCandidates"]:
        if train.outputs > 1:
            raise InputError(
                "--model bayes needs two classes; name them with --positive and --negative."
            )
        own = dict(self.prior.own)
        pooled = replace(train, studies=None)  # its posterior has one intercept
        each = zip(designs(train.x, kept), pooled.null_models, train.outcomes, strict=True)
        for design, null_model, y in each:
            priors = [own.get(int(j), self.prior.common) for j in design.features]
            priors = [*[COVARIATE] * len(null_model.means), INTERCEPT, *priors]
            regression = BayesianLogistic(
                np.vstack([null_model.unpenalized, design.z]), y, priors, train.seed
            )
            units = LinearCandidates.of(train, design, null_model, np.eye(len(priors)))
            yield BayesCandidates(units, regression, regression.quickly())

    def method(self, context: MethodContext) -> str:
        return f"We fitted Bayesian logistic regression with the prior {self.prior.common}."

    def cost(self, n_rows: int, n_features: int) -> float:
        p = n_features + 1
        side = min(n_rows, p)
        factors = 3 if isinstance(self.prior.common, Horseshoe) else 2
        algebra = 2e-9 * n_rows * p + 4e-11 * n_rows * p * side + 6e-9 * side**2
        return 1e-3 + (SHORT_WARMUP + SHORT_DRAWS) * (9e-8 * n_rows + factors * algebra)


@dataclass(frozen=True, eq=False)
class BayesCandidates:
    """The posterior of one outcome. Coefficients run over covariates, intercept and features.

    ``units`` holds the model in raw units of each coefficient alone, at 1.
    """

    units: LinearCandidates
    regression: BayesianLogistic
    draws: Draws

    def in_full(self, pool: Executor | None = None) -> Self:
        """Sample the model again, from chains that are shown to have mixed: the one to ship."""
        return replace(self, draws=self.regression.until_mixed(pool))

    def scores(self, x: Matrix, covariates: Floats) -> Floats:
        return self._mean.scores(x, covariates)

    def freeze(self, setting: int) -> Frozen:
        mean = self._mean.freeze(setting)
        assert isinstance(mean.scorer, LinearScorer)
        every = self.draws.coefficients.reshape(-1, len(self.regression.x))
        each = self._in_raw_units(every[:: -(-len(every) // _STORED_DRAWS)])
        place = {int(j): k for k, j in enumerate(each.features)}
        weights = each.weights[:, [place[int(j)] for j in mean.features]]
        draws = np.column_stack([weights, each.covariate_weights, each.intercepts])
        scorer = PosteriorScorer(**asdict(mean.scorer), draws=np.ascontiguousarray(draws))
        return Frozen(mean.features, scorer)

    @cached_property
    def _mean(self) -> LinearCandidates:
        return self._in_raw_units(self.draws.coefficients.mean(axis=(0, 1))[None])

    def _in_raw_units(self, coefficients: Floats) -> LinearCandidates:
        """Convert rows of standardised coefficients to linear models of raw values."""
        return replace(
            self.units,
            weights=coefficients @ self.units.weights,
            covariate_weights=coefficients @ self.units.covariate_weights,
            intercepts=coefficients @ self.units.intercepts,
        )


def with_priors(texts: Names | None, ids: pd.Index, screen: Screen) -> list[Bayes]:
    """Make a learner for each prior of ``--prior``; ``ids`` are the cohort's features."""
    priors = priors_for(texts, ids)
    if len(priors) == 1:
        return [Bayes("bayes", screen, priors[0])]
    return [Bayes(f"bayes {one.common}", screen, one) for one in priors]
