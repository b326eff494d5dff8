"""Any scikit-learn estimator as a learner, behind the same quality control and screen."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from panelsmith.arrays import Floats
from panelsmith.learners.base import (
    Candidates,
    DesignMatrix,
    Frozen,
    MethodContext,
    Screen,
    Shortlist,
    Train,
    designs,
)
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.penalized import Sparse
from panelsmith.model.ensembles import StandardizedScorer, log_odds

_QUADRATIC_FROM = 200  # rows, from which a kernel's entries are most of the cost
_KERNEL_OVERHEAD = 50  # a kernel's entry costs as much as so many further features


@dataclass(frozen=True, eq=False)
class Unexported:
    """A user's own fitted estimator. It scores like an exported one, but cannot be saved."""

    estimator: Any

    @property
    def n_variables(self) -> int:
        return int(self.estimator.n_features_in_)

    def __call__(self, z: Floats) -> Floats:
        if hasattr(self.estimator, "decision_function"):
            return np.asarray(self.estimator.decision_function(z), float)
        if hasattr(self.estimator, "predict_proba"):
            return log_odds(self.estimator.predict_proba(z)[:, 1])
        return np.asarray(self.estimator.predict(z), float).ravel()


@dataclass(frozen=True, eq=False)
class _Fitted:
    """Candidates that are frozen already, one for each setting."""

    models: list[Frozen]

    def scores(self, x: Matrix, covariates: Floats) -> Floats:
        return np.array([one.scorer.score(x.raw(one.features), covariates) for one in self.models])

    def freeze(self, setting: int) -> Frozen:
        return self.models[setting]


@dataclass(frozen=True, eq=False)
class Adapter:
    """Fits fresh clones of ``estimators``, one a setting, to the screened, standardised features.

    ``export`` turns a fitted one into a function of those. ``seconds`` is a fit's rough cost, and
    its cost for each value; by default a forest's. That of a ``quadratic`` one grows with the rows.
    """

    name: str
    screen: Screen
    estimators: Sequence[Any]
    settings: Sequence[str] = ("as given",)
    export: Callable[[Any], Any] = Unexported
    seconds: tuple[float, float] = (0.2, 1e-6)
    quadratic: bool = False
    described: str = ""  # for the methods paragraph

    def fit(self, train: Train, kept: Shortlist) -> Iterator[Candidates]:
        for b, design in enumerate(designs(train.x, kept)):
            if len(design.features):
                yield _Fitted([self._fit_one(train, b, design, each) for each in self.estimators])
            else:  # estimators refuse an empty table
                alone = replace(
                    train, outcomes=train.outcomes[[b]], covariates=train.covariates[[b]]
                )
                blank = Sparse(self.name, self.screen, c=(1.0,) * len(self.settings))
                yield from blank.fit(alone, [design.features])

    def _fit_one(self, train: Train, b: int, design: DesignMatrix, template: Any) -> Frozen:
        """Fit a clone of ``template`` to outcome ``b``, and freeze it."""
        from sklearn.base import clone

        estimator = clone(template)
        null_model = train.null_models[b]
        features = design.features
        unseeded = (name for name, value in estimator.get_params().items() if value is None)
        estimator.set_params(**{k: train.seed for k in unseeded if k.endswith("random_state")})
        z = np.vstack([design.z, null_model.unpenalized[: len(null_model.means)]]).T
        estimator.fit(z.astype(float), null_model.scale * null_model.loss.y)
        reliance = getattr(estimator, "feature_importances_", np.ones(len(features)))
        scorer = StandardizedScorer(
            fill=train.x.medians(features),
            means=np.r_[design.means, null_model.means],
            sds=np.r_[design.sds, np.minimum(null_model.sds, 1e300)],
            reliance=reliance[: len(features)],
            function=self.export(estimator),
        )
        return Frozen(features, scorer)

    def method(self, context: MethodContext) -> str:
        return f"We fitted {self.described or self.name} (scikit-learn) to the screened features."

    def cost(self, n_rows: int, n_features: int) -> float:
        values: float = n_rows * n_features
        if self.quadratic:
            values = max(values, n_rows**2 * (n_features + _KERNEL_OVERHEAD) / _QUADRATIC_FROM)
        return len(self.estimators) * (self.seconds[0] + self.seconds[1] * values)
