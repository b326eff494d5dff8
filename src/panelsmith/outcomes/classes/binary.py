"""Two classes: AUC as merit, Platt calibration, and a threshold."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.kernels.concordance import count_pairs
from panelsmith.learners.families import Logistic
from panelsmith.model.decisions import BinaryDecision, LabelValues
from panelsmith.outcomes.classes.thresholds import Threshold, parse_prevalence
from panelsmith.resampling import ranking
from panelsmith.resampling.task import Measured
from panelsmith.stats.logistic import logistic_fit

_STRICTEST_WEIGHTED = 0.9  # a weight of 10 helped in simulation, but hurt in a real blood test
_LEAST_TUNING_CONTROLS = 4  # of a fold; a choice that rests on fewer follows single outliers


@dataclass(frozen=True)
class Binary:
    """The task of two classes: ``y`` is 1 for the positive class and 0 for the negative one.

    ``prevalence`` is that of the population in which the threshold is to be used.
    """

    positive: str
    negative: str
    threshold: Threshold = field(default_factory=Threshold)
    prevalence: float | None = None
    label_values: LabelValues = field(default_factory=LabelValues)
    headline = "auc"
    by_rank = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "prevalence", parse_prevalence(self.prevalence))

    @property
    def family(self) -> Logistic:
        """The logistic loss. For a screening test the controls weigh more in it.

        The weight is the root of the odds of the specificity, and at most 3. With much more, a
        handful of controls would decide the fit.
        """
        if self.threshold.rule != "specificity":
            return Logistic()
        specificity = min(max(self.threshold.value, 0.5), _STRICTEST_WEIGHTED)
        return Logistic((specificity / (1 - specificity)) ** 0.5)

    @property
    def strata_names(self) -> list[str]:
        return [self.negative, self.positive]

    def strata(self, y: Floats) -> Ints:
        return y.astype(np.int64)

    def tally(self, y: Floats, scores: Floats) -> Floats:
        return count_pairs(scores, self.strata(1 - y), y, 1 - y)

    @property
    def tuner(self) -> "Binary | None":
        """The task to tune by: for a screening test, the end of the ROC curve that it uses."""
        if self.threshold.rule != "specificity":
            return None
        return _HighSpecificity(self.positive, self.negative, self.threshold)

    def decide(self, y: Floats, inner_scores: Floats) -> BinaryDecision:
        slope, intercept = platt(y, inner_scores)
        shift = float(logit(self.prevalence) - logit(y.mean())) if self.prevalence else 0.0
        threshold = self.threshold.find(y, expit(slope * inner_scores + intercept), shift)
        return BinaryDecision(
            self.positive,
            self.negative,
            slope,
            intercept,
            threshold,
            self.prevalence,
            shift,
            rule=str(self.threshold),
            confidence=self.threshold.confidence,
            label_values=self.label_values,
        )

    def measure(
        self, y: Floats, held: pd.DataFrame, groups: Ints, weights: Floats
    ) -> dict[str, Measured]:
        scores = held["score"].to_numpy()
        folds = ranking.fold_rows(held)
        if "call" not in held:
            return _areas(y, scores, folds, groups, weights)
        call = (held["call"] == self.positive).to_numpy()
        column = f"probability_{self.positive}"  # a signature makes calls without any
        probability = held[column].to_numpy() if column in held else None
        return measure_against_rest(y, scores, probability, call, folds, groups, weights)


def _areas(
    y: Floats, scores: Floats, folds: list[Ints], groups: Ints, weights: Floats
) -> dict[str, Measured]:
    """The areas under the ROC and the precision-recall curve, if there are both classes."""
    if not (areas := ranking.two_class_areas(folds, scores, y, weights)):
        return {}
    cases, controls = (ranking.count_groups(groups[which]) for which in (y > 0, y == 0))
    return {
        "auc": Measured(areas[0], ranking.effective_pairs(cases, controls)),
        "pr_auc": Measured(areas[1], cases),
    }


def measure_against_rest(
    y: Floats,
    scores: Floats,
    probability: Floats | None,
    call: Bools,
    folds: list[Ints],
    groups: Ints,
    weights: Floats,
) -> dict[str, Measured]:
    """Measure one class against the rest, as ``Task.measure`` does."""
    case = y > 0
    cases, controls, calls = (ranking.count_groups(groups[which]) for which in (case, ~case, call))
    everyone = ranking.count_groups(groups)
    squares = 0 * y if probability is None else (probability - y) ** 2
    cells = np.array([case & call, case & ~call, ~case & call, ~case & ~call, squares], float)
    true_positives, false_negatives, false_positives, true_negatives, errors = cells @ weights.T
    total = true_positives + false_negatives + false_positives + true_negatives
    found = _areas(y, scores, folds, groups, weights)
    found["accuracy"] = Measured((true_positives + true_negatives) / total, everyone)
    if cases:
        found["sensitivity"] = Measured(true_positives / (true_positives + false_negatives), cases)
    if controls:
        found["specificity"] = Measured(
            true_negatives / (true_negatives + false_positives), controls
        )
    if cases and controls:
        balanced = (found["sensitivity"].values + found["specificity"].values) / 2
        found["balanced_accuracy"] = Measured(balanced, 4 * cases * controls / (cases + controls))
        if calls:
            found["precision"] = Measured(
                true_positives / (true_positives + false_positives), calls
            )
        doubled = 2 * true_positives
        found["f1"] = Measured(doubled / (doubled + false_positives + false_negatives), cases)
    if probability is not None:
        found["brier"] = Measured(errors / total, everyone)
    return found


class _HighSpecificity(Binary):
    def tally(self, y: Floats, scores: Floats) -> Floats:
        """Tally the partial AUC to twice the tolerated false positives: the cut lies mid-range."""
        return partial_auc_tally(y, scores, 2 * (1 - self.threshold.value))


def partial_auc_tally(y: Floats, scores: Floats, false_positive_rate: float) -> Floats:
    """Tally the ROC curve up to a ``false_positive_rate``, as ``Task.tally`` does the whole.

    Only the controls with the highest scores are compared with the cases. The area is on McClish's
    scale, where chance is 0.5 and perfect is 1, so that it reads as an AUC does.
    """
    batch, settings, n = scores.shape
    case = np.repeat(y, settings, axis=0)
    scores = scores.reshape(batch * settings, n)
    n_controls = np.maximum(n - case.sum(axis=1), 1)
    reach = np.minimum(np.maximum(false_positive_rate, _LEAST_TUNING_CONTROLS / n_controls), 1.0)
    falling = np.argsort(np.where(case > 0, np.inf, -scores), axis=1)
    counted = np.clip((reach * n_controls)[:, None] - np.arange(n), 0, 1)
    control = np.empty(scores.shape)
    np.put_along_axis(control, falling, counted, axis=1)
    level = (1 - case).astype(np.int64)
    wins, pairs = count_pairs(scores[:, None], level, case, control * (1 - case))[:, 0].T
    chance = reach / 2
    rescaled = (pairs + (wins - chance * pairs) / (1 - chance)) / 2
    return np.stack([rescaled, pairs], axis=-1).reshape(batch, settings, 2)


def platt(y: Floats, scores: Floats) -> tuple[float, float]:
    """The slope and intercept of a logistic fit to Platt's softened labels.

    Softening keeps the fit finite on separable scores. The slope stays above zero, so a score
    that did worse than chance gives the prevalence, and is not turned round.
    """
    cases = y.sum()
    controls = (1 - y).sum()
    soft = np.where(y > 0, (cases + 1) / (cases + 2), 1 / (controls + 2))
    centre = scores.mean()
    spread = scores.std() if np.ptp(scores) > 0 else 1.0
    x = np.column_stack([(scores - centre) / spread, np.ones(len(y))])
    flat = np.array([1e-3, np.log(soft.mean() / (1 - soft.mean()))])
    fit = logistic_fit(x, soft, flat).weights
    slope, intercept = fit if fit[0] > flat[0] else flat
    return float(slope / spread), float(intercept - slope * centre / spread)
