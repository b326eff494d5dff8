"""Intervals within a cohort, and their meta-analysis, each on the scale that suits its metric."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from panelsmith.arrays import Floats, Ints
from panelsmith.resampling.estimate import Estimate, Metrics
from panelsmith.results.cohorts import MetaAnalysis
from panelsmith.stats.influence import Influenced
from panelsmith.stats.meta_analysis import RandomEffects, random_effects
from panelsmith.stats.shared import Z_95

_EDGE = 1e-9  # a share so near 0 or 1 is at its bound, but for rounding
_LEAST_VARIANCE = 1e-12  # of an estimate without any, whose weight must stay finite


@dataclass(frozen=True)
class PoolingScale:
    """A transformation under which a metric's estimates are about normal."""

    name: str
    forward: Callable[[Floats], Floats]
    back: Callable[[Floats], Floats]

    def around(self, centre: float, margin: float) -> Estimate:
        """Bring an interval on this scale back to the metric's own."""
        with np.errstate(over="ignore"):
            ends = self.back(np.array([centre, centre - margin, centre + margin]))
        value, *bounds = np.clip(ends, -1e300, 1e300).tolist()
        return Estimate(value, min(bounds), max(bounds))


def _log(values: Floats) -> Floats:
    return np.asarray(np.log(np.maximum(values, _EDGE)))


LOGIT = PoolingScale("logit", lambda v: logit(np.clip(v, _EDGE, 1 - _EDGE)), expit)
FISHER = PoolingScale("Fisher's z", lambda r: np.arctanh(np.clip(r, _EDGE - 1, 1 - _EDGE)), np.tanh)
UNEXPLAINED = PoolingScale("log(1 - R²)", lambda r2: _log(1 - r2), lambda v: 1 - np.exp(v))
LOG = PoolingScale("log", _log, np.exp)
PLAIN = PoolingScale("plain", np.asarray, np.asarray)

_SCALES = {
    "r2": UNEXPLAINED,
    "correlation": FISHER,
    **dict.fromkeys(["rmse", "mae", "observed_to_expected"], LOG),
    **dict.fromkeys(["bias", "calibration_slope"], PLAIN),
}


def scale_of(metric: str) -> PoolingScale:
    """Choose a metric's scale by its key. All that are not listed are shares."""
    return _SCALES.get(metric.removesuffix("_panel").removesuffix("_clinical"), LOGIT)


def interval(found: Influenced, groups: Ints, scale: PoolingScale) -> Estimate:
    """Give a concordance, a correlation or a difference its interval, normal on its ``scale``."""
    value = found.value
    se = found.se(groups)
    trials = found.trials * len(np.unique(groups)) / len(groups)
    if scale is LOGIT and not _EDGE < value < 1 - _EDGE:
        reach = float(Z_95**2 / (trials + Z_95**2))  # Wilson's interval, where nothing varies
        return Estimate(1.0, 1 - reach, 1.0) if value > 0.5 else Estimate(0.0, 0.0, reach)
    if scale is PLAIN:  # two scores that agree in a few patients may yet differ in one more
        return scale.around(value, Z_95 * (se if se > _EDGE else 1 / trials))
    slope = value * (1 - value) if scale is LOGIT else 1 - value**2
    se = se / slope if se > _EDGE else (trials * max(slope, _EDGE)) ** -0.5
    ends = scale.around(float(scale.forward(np.array(value))), Z_95 * se)
    return Estimate(value, min(ends.low, value), max(ends.high, value))


@dataclass(frozen=True, eq=False)
class PooledEstimates:
    """The meta-analysis of two or more ``estimates``."""

    estimates: Sequence[Estimate]
    scale: PoolingScale
    fit: RandomEffects

    @property
    def estimate(self) -> Estimate:
        """The mean of the true figures. Corrections at a bound never take it past all cohorts'."""
        found = self.scale.around(self.fit.mean, self.fit.margin)
        values = [each.value for each in self.estimates]
        value = float(np.clip(found.value, min(values), max(values)))
        return Estimate(value, min(found.low, value), max(found.high, value))

    def record(self, metric: str) -> MetaAnalysis:
        fit = self.fit
        next_cohort = None
        if fit.prediction_margin is not None:  # never surer of one cohort than chance allows of all
            next_cohort = self.scale.around(
                fit.mean, max(fit.prediction_margin, Z_95 * fit.common_se)
            )
        whole = self.estimate
        return MetaAnalysis(
            metric=metric,
            n_cohorts=len(self.estimates),
            **vars(whole),
            i2=fit.i2,
            tau2=fit.tau2,
            scale=self.scale.name,
            prediction_low=min(next_cohort.low, whole.low) if next_cohort else None,
            prediction_high=max(next_cohort.high, whole.high) if next_cohort else None,
            common=self.scale.around(fit.common, Z_95 * fit.common_se),
        )


def meta_analysis(estimates: Sequence[Estimate], scale: PoolingScale) -> PooledEstimates:
    """Pool two or more estimates, whose variances follow from their intervals."""
    effects, variances = np.array([_on_scale(each, scale) for each in estimates]).T
    # Cohorts with one and the same figure, such as a perfect one, show no scatter to go by.
    tied = len({each.value for each in estimates}) == 1
    return PooledEstimates(estimates, scale, random_effects(effects, variances, modified=tied))


def pooled(estimates: Sequence[Estimate | None], scale: PoolingScale) -> Estimate | None:
    """Pool the estimates that exist; one alone stands as it is."""
    known = [each for each in estimates if each]
    if len(known) < 2:
        return known[0] if known else None
    return meta_analysis(known, scale).estimate


def pooled_metrics(cohorts: Sequence[Metrics]) -> Metrics:
    """Pool each metric over the cohorts that have it."""
    found = {}
    for key in dict.fromkeys(key for metrics in cohorts for key in metrics):
        known = [each[key] for each in cohorts if key in each]
        found[key] = known[0]
        if len(known) > 1:
            found[key] = meta_analysis(known, scale_of(key)).record(key).estimate
    return found


def _on_scale(estimate: Estimate, scale: PoolingScale) -> tuple[float, float]:
    """Give an estimate and its variance. A share of 0 or 1 gets half a trial on either side."""
    if scale is LOGIT and not _EDGE < estimate.value < 1 - _EDGE:
        reach = max(estimate.high - estimate.low, _EDGE)
        trials = Z_95**2 * (1 - reach) / reach  # undoes Wilson's interval
        log_odds = float(np.log(2 * trials + 1))
        return log_odds if estimate.value > 0.5 else -log_odds, 2 + 1 / (trials + 0.5)
    value, low, high = scale.forward(np.array([estimate.value, estimate.low, estimate.high]))
    return float(value), max(float((high - low) / 2 / Z_95) ** 2, _LEAST_VARIANCE)
