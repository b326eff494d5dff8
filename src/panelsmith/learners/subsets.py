"""The published survival search: stable lasso choices, every combination of them, a Cox refit.

Features that lasso Cox chooses in over half of ten folds are combined in every way, and ranked by
cross-validated C, or by an AUC that ignores censoring. The first of the best ten whose score is
significant beside the covariates is refitted, or else the best.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from panelsmith.arrays import Bools, Floats, Ints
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
from panelsmith.learners.linear import LinearCandidates
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.paths import PANEL_SHARES, fit_path, lasso_path
from panelsmith.stats.cox import cox_fit
from panelsmith.stats.subsets import RankBy, Search, search_subsets
from panelsmith.stats.survival import follow_up, had_event

FOLDS = 10  # of the stability selection and of the search, as published
INDEPENDENCE = 0.05  # the p that a score needs beside the covariates
_WEIGHTS = (0.02, 0.1, 0.25, 0.5, 1.0)  # of the markers beside covariates, to choose from
_REFIT_RIDGES = np.array([0.1, 0.01, 0.001])  # the last keeps the refit finite, and no more


@dataclass(frozen=True, eq=False)
class SubsetCandidates:
    """The fitted models, and how the search came to them.

    ``stability`` is the share of lasso fits that chose each of the ``screened`` features;
    the subsets of ``search`` index ``stable``; ``folds`` are the search's own.
    """

    linear: LinearCandidates
    screened: Ints
    stability: Floats
    stable: Ints
    folds: Ints
    search: Search

    def scores(self, x: Matrix, covariates: Floats) -> Floats:
        return self.linear.scores(x, covariates)

    def freeze(self, setting: int) -> Frozen:
        return self.linear.freeze(setting)


@dataclass(frozen=True)
class Subsets:
    """The best Cox model among all combinations of the features that the lasso chooses stably.

    All of its resampling stays within the training rows. With covariates (``adjusted``), a full
    refit overrates markers chosen on the same rows, so the settings are weights on the way from the
    covariates' own model to the refit.
    """

    name: str
    screen: Screen
    max_panel: int
    rank_by: RankBy
    adjusted: bool

    @property
    def settings(self) -> list[str]:
        return [f"markers at weight {w:g}" for w in _WEIGHTS] if self.adjusted else ["Cox refit"]

    def fit(self, train: Train, kept: Shortlist) -> Iterator[Candidates]:
        weights = np.array(_WEIGHTS if self.adjusted else [1.0])[:, None]
        for b, design in enumerate(designs(train.x, kept)):
            y = train.outcomes[b]
            folds = _own_folds(had_event(y), train.groups, train.seed)
            stability = self._stability(train, b, design, folds)
            stable = np.flatnonzero(stability > 0.5)
            search, best = self._search(design.z[stable], y, train.covariates[b], folds)

            at = stable[best]
            panel = DesignMatrix(
                design.features[at], design.z[at], design.means[at], design.sds[at]
            )
            null_model = train.null_models[b]
            refits = fit_path(panel.z, null_model, 0 * _REFIT_RIDGES, _REFIT_RIDGES, None)
            without_markers = np.r_[null_model.coefficients, np.zeros(len(at))]
            path = weights * refits.coefficients[-1] + (1 - weights) * without_markers
            linear = LinearCandidates.of(train, panel, null_model, path)
            yield SubsetCandidates(
                linear, design.features, stability, design.features[stable], folds, search
            )

    def _stability(self, train: Train, b: int, design: DesignMatrix, folds: Ints) -> Floats:
        """Return the share of the folds' lasso panels that hold each feature."""
        chosen = np.zeros(len(design.features))
        for fold in np.unique(folds):
            rows = np.flatnonzero(folds != fold)
            null_model = train.family.null_model(train.outcomes[b, rows], train.covariates[b, rows])
            z = design.z.take(rows, axis=1)
            path = lasso_path(z, null_model, PANEL_SHARES, self.max_panel)
            chosen += path.coefficients[-1, len(null_model.unpenalized) :] != 0
        return chosen / len(np.unique(folds))

    def _search(self, z: Floats, y: Floats, covariates: Floats, folds: Ints) -> tuple[Search, Ints]:
        """Search the subsets, and pick the best whose score is independent of the covariates."""
        if not len(z):
            return Search("exhaustive", 0, ()), np.empty(0, np.int64)
        time, status, entry = follow_up(y)
        search = search_subsets(
            z,
            time,
            status,
            folds,
            entry=entry,
            rank_by=self.rank_by,
            max_size=self.max_panel,
            covariates=covariates,
        )
        subsets = [np.array(subset.features) for subset in search.best]
        passing = (s for s in subsets if (independence_p(z[s], y, covariates) or 0) < INDEPENDENCE)
        return search, next(passing, subsets[0])

    def method(self, context: MethodContext) -> str:
        merit = "C-index of a Cox model"
        if self.rank_by == "auc":
            merit = "AUC of a logistic model of event status"
        text = (
            "Lasso Cox models were fitted in up to ten folds of the training set, and the features "
            f"chosen in more than half were kept; their combinations of at most {self.max_panel} "
            "(all of them where feasible, by beam search otherwise) were ranked by the "
            f"cross-validated {merit}, and "
        )
        if not self.adjusted:
            return f"{text}the best was refitted by Cox regression."
        return (
            f"{text}the first of the best ten whose score was independent of the covariates (Wald "
            "p < 0.05), or else the best, was refitted by Cox regression and shrunk towards the "
            "covariates-only model."
        )

    def cost(self, n_rows: int, n_features: int) -> float:
        tried = 2 ** min(0.6 * self.max_panel, n_features, 12)
        return FOLDS * (1e-3 + n_rows * (1e-8 * n_features + 5e-8 * tried + 3e-6))


def independence_p(z: Floats, y: Floats, covariates: Floats) -> float | None:
    """Return Wald's p for the features' Cox score beside the covariates; None without any."""
    if not covariates.size:
        return None
    score = cox_fit(z.T, *follow_up(y)).weights @ z
    p = cox_fit(np.column_stack([covariates, score]), *follow_up(y)).p[-1]
    return 1.0 if np.isnan(p) else float(p)


def _own_folds(event: Bools, groups: Ints, seed: int) -> Ints:
    """Deal the groups into folds in random order, those with events first."""
    group = np.unique(groups, return_inverse=True)[1]
    events = np.bincount(group, event) > 0
    order = np.lexsort((np.random.default_rng(seed).random(len(events)), ~events))
    return (np.argsort(order) % int(np.clip(events.sum(), 2, FOLDS)))[group]
