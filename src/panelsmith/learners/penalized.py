"""Lasso, elastic net and ridge for any family, on the one solver.

They minimise

    loss(a + covariates . g + z . b) + l1 |b|_1 + l2 |b|^2 / 2

where the loss is the mean log loss with the classes weighted equally, half the mean squared error,
or Cox's negative partial log-likelihood over n. The lasso tries shares of the least l1 that keeps
every feature out, and the elastic net sets l2 = l1. Under ``--max-panel``, features enter in order
of their gradient until the panel is full.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np

from panelsmith.arrays import Floats
from panelsmith.learners.base import (
    Candidates,
    DesignMatrix,
    MethodContext,
    Screen,
    Shortlist,
    Train,
    designs,
)
from panelsmith.learners.families import NullModel
from panelsmith.learners.linear import LinearCandidates
from panelsmith.learners.paths import (
    LASSO_SHARES,
    PenaltyPath,
    RidgePath,
    distil,
    fit_path,
    largest_penalty,
)

_RIDGES = (0.1, 0.01, 3e-3, 1e-3, 3e-4, 1e-4)  # the penalties to choose from, per feature


@dataclass(frozen=True)
class Sparse:
    """Lasso (``l1_ratio`` 1) and elastic net.

    Penalties are shares of the least one that keeps every feature out, or, where ``c`` is given,
    scikit-learn's inverse strengths C.
    """

    name: str
    screen: Screen
    l1_ratio: float = 1.0
    max_panel: int | None = None
    c: tuple[float, ...] | None = None

    @property
    def settings(self) -> list[str]:
        return _c_settings(self.c) or [
            f"a penalty {share:.0%} as strong as one that excludes every marker"
            for share in LASSO_SHARES
        ]

    def fit(self, train: Train, kept: Shortlist) -> Iterator[Candidates]:
        for design, null_model in zip(designs(train.x, kept), train.null_models, strict=True):
            if self.c:
                strength = _c_strengths(self.c, train.x.n_rows)
            else:
                largest = largest_penalty(design.z, null_model.residual)
                strength = LASSO_SHARES * largest / self.l1_ratio
            l1, l2 = self.l1_ratio * strength, (1 - self.l1_ratio) * strength
            path, _, converged = fit_path(design.z, null_model, l1, l2, self.max_panel)
            yield replace(LinearCandidates.of(train, design, null_model, path), converged=converged)

    def method(self, context: MethodContext) -> str:
        mix = "an L1 (lasso)" if self.l1_ratio == 1 else "an equally mixed L1 and L2 (elastic net)"
        text = f"We fitted {context.penalised(f'{mix} penalty')}"
        if self.max_panel:
            text += f", stopping before the panel passed {self.max_panel} features"
        return f"{text}."

    def cost(self, n_rows: int, n_features: int) -> float:
        active = min(n_rows / self.l1_ratio, n_features, self.max_panel or n_features)
        return 2e-4 + 6e-9 * n_rows * n_features + 1.2e-7 * active**2


@dataclass(frozen=True)
class Ridge:
    """Ridge on every screened feature; under ``max_panel``, a lasso panel fitted to its score.

    The ridge score averages over many features, so it is a far less noisy thing to choose a few
    markers by than the outcome is. Penalties are multiples of the number of features.
    """

    name: str
    screen: Screen
    max_panel: int | None = None
    c: tuple[float, ...] | None = None

    @property
    def settings(self) -> list[str]:
        return _c_settings(self.c) or [
            f"a penalty of {each:g} times the number of features" for each in _RIDGES
        ]

    def fit(self, train: Train, kept: Shortlist) -> Iterator[Candidates]:
        rotated = lru_cache(1)(lambda design: RidgePath(design.z, len(self.settings)))

        def solve(design: DesignMatrix, null_model: NullModel) -> PenaltyPath:
            relative = np.array(_RIDGES) * max(len(design.z), 1)
            l2 = _c_strengths(self.c, train.x.n_rows) if self.c else relative
            return rotated(design).fit(null_model, l2)

        for b, design in enumerate(designs(train.x, kept)):
            null_model = train.null_models[b]
            work = partial(solve, design, null_model)
            path, predictors, converged = train.once((Ridge, self.c), design.features, b, work)
            if self.max_panel is not None and self.max_panel < len(design.z):
                unpenalized = path[:, : len(null_model.unpenalized)]
                scores = predictors - unpenalized @ null_model.unpenalized
                panels = [distil(design.z, score, self.max_panel) for score in scores]
                path = np.hstack([unpenalized, panels])
            yield replace(LinearCandidates.of(train, design, null_model, path), converged=converged)

    def method(self, context: MethodContext) -> str:
        text = f"We fitted {context.penalised('an L2 (ridge) penalty')}"
        if self.max_panel and self.max_panel < min(self.screen.top, context.n_usable):
            text += f", then a lasso panel of at most {self.max_panel} features to the ridge score"
        return f"{text}."

    def cost(self, n_rows: int, n_features: int) -> float:
        panels = len(self.settings) * (self.max_panel or 0) * 3e-10 * n_rows * n_features
        return RidgePath.cost(n_rows, n_features, len(self.settings)) + panels


def _c_settings(c: tuple[float, ...] | None) -> list[str]:
    """Describe each value of ``--c``; without any, the list is empty."""
    return [f"C = {each:g}" for each in sorted(c or ())]


def _c_strengths(c: tuple[float, ...], n_rows: int) -> Floats:
    """Convert scikit-learn's inverse strengths C to penalties on a mean loss, strongest first."""
    return 1 / (n_rows * np.sort(c))
