"""Any scikit-learn classifier as a learner, behind the same quality control and screen."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import logit

from panelsmith.arrays import Floats, Ints
from panelsmith.learners.base import Candidates, Frozen, Screen, Shortlist, Train, designs
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.penalized import Sparse


@dataclass(frozen=True, eq=False)
class EstimatorScorer:
    """A fitted estimator with its training medians, means and SDs. It cannot be saved."""

    estimator: Any
    fill: Floats
    means: Floats
    sds: Floats

    def score(self, values: Floats, covariates: Floats) -> Floats:
        filled = np.where(np.isnan(values), self.fill[:, None], values)
        z = (np.hstack([filled.T, covariates]) - self.means) / self.sds
        if hasattr(self.estimator, "decision_function"):
            return np.asarray(self.estimator.decision_function(z), float)
        return np.asarray(logit(np.clip(self.estimator.predict_proba(z)[:, 1], 1e-3, 1 - 1e-3)))

    def importance(self) -> Floats:
        return np.ones(len(self.fill))


@dataclass(frozen=True, eq=False)
class _Fitted:
    features: Ints
    scorer: EstimatorScorer

    def scores(self, x: Matrix, covariates: Floats) -> Floats:
        return self.scorer.score(x.raw(self.features), covariates)[None]

    def freeze(self, setting: int) -> Frozen:
        return Frozen(self.features, self.scorer)


@dataclass(frozen=True, eq=False)
class Adapter:
    """Fits a fresh clone of ``estimator`` to the screened, standardised features."""

    name: str
    screen: Screen
    estimator: Any
    settings: tuple[str, ...] = ("as given",)

    def fit(self, train: Train, kept: Shortlist) -> Iterator[Candidates]:
        from sklearn.base import clone

        for b, design in enumerate(designs(train.x, kept)):
            baseline, features = train.baselines[b], design.features
            if not len(features):  # estimators refuse an empty table
                alone = replace(
                    train, outcomes=train.outcomes[[b]], covariates=train.covariates[[b]]
                )
                yield from Sparse(self.name, self.screen, c=(1.0,)).fit(alone, [features])
                continue
            estimator = clone(self.estimator)
            unseeded = (k for k, v in estimator.get_params().items() if v is None)
            estimator.set_params(**{k: train.seed for k in unseeded if k.endswith("random_state")})
            z = np.vstack([design.z, baseline.free[: len(baseline.means)]]).T
            estimator.fit(z.astype(float), train.outcomes[b].astype(int))
            means, sds = np.r_[design.means, baseline.means], np.r_[design.sds, baseline.sds]
            yield _Fitted(
                features, EstimatorScorer(estimator, train.x.medians(features), means, sds)
            )

    def cost(self, n_rows: int, n_features: int) -> float:
        return 0.1 + 2e-6 * n_rows * n_features  # unknown, so taken to be as slow as a forest
