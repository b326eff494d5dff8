"""Several classes: macro AUC as merit, and a softmax calibrated on inner held-out scores."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import log_softmax, softmax

from panelsmith.arrays import Floats, Ints
from panelsmith.kernels.concordance import count_pairs
from panelsmith.learners.families import Logistic
from panelsmith.model.classes import ClassDecision
from panelsmith.outcomes.classes.binary import Binary, measure_against_rest
from panelsmith.resampling import ranking
from panelsmith.resampling.task import Measured
from panelsmith.stats.logistic import damped_newton

_AVERAGED = ("auc", "pr_auc", "sensitivity", "specificity", "precision", "f1")


@dataclass(frozen=True)
class Multiclass:
    """The task of several classes. ``y`` holds places in ``classes``; scores have one a class."""

    classes: tuple[str, ...]
    family = Logistic()
    headline = "auc"
    by_rank = False

    @property
    def strata_names(self) -> list[str]:
        return list(self.classes)

    def strata(self, y: Floats) -> Ints:
        return y.astype(np.int64)

    def tally(self, y: Floats, scores: Floats) -> Floats:
        """Tally each class against the rest, side by side on the last axis."""
        odds = log_softmax(scores.astype(float), axis=-1)
        each = [count_pairs(odds[..., k], y != k, y == k, y != k) for k in range(odds.shape[-1])]
        return np.concatenate(each, axis=2)

    def decide(self, y: Floats, inner_scores: Floats) -> ClassDecision:
        """Fit one slope, and an intercept for each class, to labels softened as Platt's are."""
        size = inner_scores.shape[1]
        own = np.eye(size)[self.strata(y)]
        doubt = 1 / (own @ own.sum(axis=0) + 2)[:, None]
        soft = own * (1 - doubt) + (1 - own) * doubt / (size - 1)
        spread = inner_scores.std(axis=0).mean() or 1.0
        flat = np.r_[1e-3, np.log(soft.mean(axis=0))]
        fit, _ = damped_newton(partial(_softmax_step, inner_scores / spread, soft), flat)
        slope, *intercepts = (fit if fit[0] > flat[0] else flat).tolist()
        return ClassDecision(list(self.classes), float(slope / spread), intercepts)

    def against_rest(
        self, k: int, y: Floats, held: pd.DataFrame
    ) -> tuple[Binary, Floats, pd.DataFrame]:
        """One class's predictions as a two-class task, its outcomes, and its table."""
        name = self.classes[k]
        own = f"probability_{name}"
        table = held.drop(
            columns=[f"probability_{other}" for other in self.classes if other != name]
        )
        return Binary(name, ""), 1.0 * (y == k), table.assign(score=held[own])

    def measure(
        self, y: Floats, held: pd.DataFrame, groups: Ints, weights: Floats
    ) -> dict[str, Measured]:
        """Average each two-class metric over the classes that support it, and add accuracies."""
        probability = held[[f"probability_{name}" for name in self.classes]].to_numpy()
        call = pd.Index(self.classes).get_indexer(held["call"])
        folds = ranking.fold_rows(held)
        classes = [
            measure_against_rest(1.0 * (y == k), own, own, call == k, folds, groups, weights)
            for k, own in enumerate(np.ascontiguousarray(probability.T))
            if k in y
        ]
        found = {}
        for name in _AVERAGED:
            if each := [metrics[name] for metrics in classes if name in metrics]:
                # A class's errors are partly the others' too, so the mean gains less than 1 / k.
                effective_n = len(each) ** 1.5 / sum(1 / one.effective_n for one in each)
                found[name] = Measured(np.mean([one.values for one in each], axis=0), effective_n)
        found["balanced_accuracy"] = found["sensitivity"]
        own = np.eye(len(self.classes))[self.strata(y)]
        ahead = (probability > (probability * own).sum(axis=1, keepdims=True)).sum(axis=1)
        patients = ranking.count_groups(groups)
        for name, each_row in [
            ("accuracy", call == y),
            ("top_two_accuracy", ahead < 2),
            ("brier", ((probability - own) ** 2).sum(axis=1) / 2),
        ]:
            found[name] = Measured(weights @ each_row / weights.sum(axis=1), patients)
        return found


def _softmax_step(scores: Floats, soft: Floats, fit: Floats) -> Floats:
    """Newton's step for the slope ``fit[0]`` and the classes' intercepts."""
    p = softmax(fit[0] * scores + fit[1:], axis=1)
    centred = scores - (p * scores).sum(axis=1, keepdims=True)
    hessian = 1e-6 * np.eye(len(fit))  # the intercepts are known only up to a constant
    hessian[0, 0] += (p * centred**2).sum()
    hessian[0, 1:] = hessian[1:, 0] = (p * centred).sum(axis=0)
    hessian[1:, 1:] += np.diag(p.sum(axis=0)) - p.T @ p
    gradient = np.r_[((soft - p) * centred).sum(), (soft - p).sum(axis=0)]
    return np.linalg.solve(hessian, gradient)
