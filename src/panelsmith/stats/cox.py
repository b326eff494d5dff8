"""Cox proportional-hazards models, with Efron's handling of ties.

``event`` is a status of `kernels.risk_sets`, or true for an event. Where some statuses are
competing events, the model is Fine and Gray's, of the subdistribution hazard, with the model-based
standard errors of Geskus (2011). ``entry`` is the time from which each sample was observed.
"""

from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np
from scipy import special

from panelsmith.arrays import Floats, Ints
from panelsmith.errors import NotEstimableError
from panelsmith.kernels import newton
from panelsmith.kernels.cox_scan import TOLERANCE, scan_lanes, scan_unconverged
from panelsmith.kernels.losses import Loss, cox_loss, risk_sums
from panelsmith.kernels.risk_sets import EVENT, Amendments, amendments
from panelsmith.kernels.status import OK, REDUNDANT, SEPARATION, Statuses, status_names
from panelsmith.stats.shared import Z_95, Blocks, feature_blocks, run, standardized_terms
from panelsmith.stats.survival import Ends, kaplan_meier


@dataclass(frozen=True)
class ChiSquared:
    """A test statistic and its degrees of freedom."""

    statistic: float
    df: int

    @property
    def p(self) -> float:
        """The upper tail; 1 where there was nothing to test."""
        return float(special.chdtrc(self.df, max(self.statistic, 0.0))) if self.df else 1.0


@dataclass(frozen=True, eq=False, kw_only=True)
class Effects:
    """Log hazard ratios per unit, with Wald tests. They are NaN where ``status`` is not ``ok``."""

    effect: Floats
    se: Floats
    status: Statuses

    @property
    def z(self) -> Floats:
        """The Wald statistics."""
        return self.effect / self.se

    @property
    def p(self) -> Floats:
        """Their two-sided p."""
        return 2 * special.ndtr(-np.abs(self.z))

    @property
    def hazard_ratio(self) -> tuple[Floats, Floats, Floats]:
        """The ratios, and the low and high ends of their 95% intervals."""
        with np.errstate(over="ignore"):  # per unit of a feature that barely varies
            value, low, high = (np.exp(self.effect + z * self.se) for z in (0, -Z_95, Z_95))
        return value, low, high


@dataclass(frozen=True, eq=False, kw_only=True)
class CoxFit(Effects):
    """A multivariable model. A term's ``status`` is ``ok``, ``redundant`` or ``separation``.

    Attributes
    ----------
    weights : array of shape (terms,)
        Always finite, for scoring: ``effect`` where that exists, 0 for a redundant term, and
        wherever the fit stopped for a separating one.
    wald, score, likelihood_ratio
        Tests of the whole model. Wald's covers only the terms that are ``ok``.
    """

    weights: Floats
    log_likelihood: float
    wald: ChiSquared
    score: ChiSquared
    likelihood_ratio: ChiSquared


@dataclass(frozen=True)
class ProportionalHazards:
    """Tests that effects are constant in time; None for a term that cannot be tested."""

    terms: tuple[ChiSquared | None, ...]
    overall: ChiSquared | None


@dataclass(frozen=True, eq=False)
class BaselineHazard:
    """The cumulative hazard of a risk score of 0, at each distinct time of an event."""

    time: Floats
    hazard: Floats


def risk_order(
    time: Floats, event: Ends, entry: Floats | None = None
) -> tuple[Ints, Floats, Floats, Amendments]:
    """Sort samples as `kernels.newton` needs; return the order, times, 0/1 events and risk sets."""
    time, status = np.asarray(time, np.float64), np.asarray(event, np.float64)
    if time.shape != status.shape or not np.isfinite(time).all():
        raise ValueError("Expected a finite time and an event status for each sample.")
    events = 1.0 * (status == EVENT)
    order = np.lexsort((events, -time))
    entry = None if entry is None else entry[order]
    amended = amendments(time[order], status[order], entry, falling=True)
    return order.astype(np.uint32), time[order], events[order], amended


def _require_events(events: Floats) -> None:
    if not events.any():
        raise NotEstimableError("A Cox model needs at least one event, but there is none.")


def cox_fit(x: Floats, time: Floats, event: Ends, entry: Floats | None = None) -> CoxFit:
    """Fit the columns of ``x`` (samples, terms), which must be complete, together."""
    z, sds = standardized_terms(x, len(time))
    p = len(z)
    order, times, events, amended = risk_order(time, event, entry)
    _require_events(events)
    state = newton.new_newton_state(times, events, amended, p, True)
    z = z.take(order, axis=1)
    beta = np.zeros(p)
    null_value = newton.log_likelihood(state, z, np.arange(p), beta)
    score = newton.newton_step(state, p)
    terms = np.flatnonzero(state.factor.diagonal() > 0)

    k = len(terms)
    newton.maximise(state, z, terms, beta, TOLERANCE)
    value = newton.log_likelihood(state, z, terms, beta)
    newton.newton_step(state, k)
    codes = np.full(p, REDUNDANT)
    weights = np.zeros(p)
    variance = np.full(p, np.nan)
    codes[terms] = [SEPARATION if newton.diverges(state, a) else OK for a in range(k)]
    weights[terms] = beta[:k]
    inverse_factor = np.linalg.inv(np.tril(state.factor[:k, :k], -1) + np.eye(k))
    covariance = inverse_factor.T * state.factor.diagonal()[:k] @ inverse_factor
    variance[terms] = covariance.diagonal()
    ok = codes == OK
    ok_terms = codes[terms] == OK
    wald = weights[ok] @ np.linalg.solve(covariance[np.ix_(ok_terms, ok_terms)], weights[ok])
    return CoxFit(
        effect=np.where(ok, weights / sds, np.nan),
        se=np.where(ok, np.sqrt(variance) / sds, np.nan),
        status=status_names(codes),
        weights=weights / sds,
        log_likelihood=value,
        wald=ChiSquared(float(wald), int(ok.sum())),
        score=ChiSquared(score, k),
        likelihood_ratio=ChiSquared(2 * (value - null_value), k),
    )


def cox_scan(
    values: Blocks,
    time: Floats,
    event: Ends,
    covariates: Floats | None = None,
    pool: Executor | None = None,
    *,
    entry: Floats | None = None,
    max_missing: float = 0.5,
) -> Effects:
    """Fit one Cox model for each feature, on the samples that have it.

    Parameters
    ----------
    values : array of shape (features, samples)
        Taken as float32.
    covariates : array of shape (samples, terms), optional
        Complete. They are fitted anew beside each feature.
    max_missing
        A feature that a larger share of the samples lack, or all those with events, has the status
        ``too-missing``. The others are ``ok``, ``constant``, ``separation`` and ``redundant``.
    """
    n = len(time)
    if values.shape[1] != n:
        raise ValueError(f"Expected values of shape (features, {n}), not {values.shape}.")
    order, times, events, amended = risk_order(time, event, entry)
    _require_events(events)
    z = standardized_terms(covariates, n)[0]
    initial = np.nan_to_num(cox_fit(z.T, time, event, entry).effect) if len(z) else np.zeros(0)
    z = z.take(order, axis=1)
    fewest = max(n - int(max_missing * n + 1e-9), 1)

    def fit(rows: Floats) -> tuple[Floats, Floats, Ints]:
        rows = np.ascontiguousarray(rows, np.float32)
        effect, se = np.full((2, len(rows)), np.nan)
        codes = np.empty(len(rows), np.uint8)
        state = newton.new_newton_state(times, events, amended, len(z) + 1, True)
        scan_lanes(state, rows, order, z, initial, fewest, effect, se, codes)
        if (codes == SEPARATION).any():
            scan_unconverged(rows, order, times, events, amended, z, initial, effect, se, codes)
        return effect, se, codes

    parts = run(lambda part: fit(values[part]), feature_blocks(*values.shape), pool)
    effect, se, codes = map(np.concatenate, zip(*parts, strict=True))
    return Effects(effect=effect, se=se, status=status_names(codes))


def proportional_hazards(
    fit: CoxFit, x: Floats, time: Floats, event: Ends, entry: Floats | None = None
) -> ProportionalHazards:
    """Test whether adding ``term * g(time)`` improves a fit, where g is 1 - Kaplan-Meier survival.

    These are score tests. The other arguments are those that ``fit`` came from.
    """
    loss, events = _loss_and_events(time, event, entry)
    ok = np.flatnonzero(fit.status == "ok")
    x = np.asarray(x, np.float64)
    z = standardized_terms(x[:, ok], len(x))[0].T
    risk = x @ fit.weights
    hazard = np.exp(risk - (risk.max() + risk.min()) / 2)[:, None]
    total = _sum_over_risk_sets(loss, hazard)
    mean = _sum_over_risk_sets(loss, hazard * z) / total
    variance = _sum_over_risk_sets(loss, (hazard * z)[:, :, None] * z[:, None]) / total[:, None]
    variance -= mean[:, :, None] * mean[:, None]

    g = 1 - kaplan_meier(time, event, entry).at(np.nextafter(time[events], -np.inf))[0]
    g -= g.mean()
    slope = g @ (z[events] - mean)
    of_terms, mixed, of_interactions = (np.tensordot(g**power, variance, 1) for power in range(3))
    information = of_interactions - mixed @ np.linalg.solve(of_terms, mixed)

    def test(terms: list[int]) -> ChiSquared | None:
        part = information[np.ix_(terms, terms)]
        if not terms or np.linalg.eigvalsh(part)[0] < 1e-9:  # as when all events share one time
            return None
        return ChiSquared(float(slope[terms] @ np.linalg.solve(part, slope[terms])), len(terms))

    tests = {term: test([a]) for a, term in enumerate(ok.tolist())}
    return ProportionalHazards(tuple(map(tests.get, range(x.shape[1]))), test([*range(len(ok))]))


def baseline_survival(
    risk: Floats, time: Floats, event: Ends, entry: Floats | None = None
) -> BaselineHazard:
    """Estimate the baseline hazard by Efron's method, from the log relative hazards ``risk``."""
    loss, events = _loss_and_events(time, event, entry)
    steps = 1 / _sum_over_risk_sets(loss, np.exp(np.asarray(risk, np.float64)))
    distinct, slot = np.unique(np.asarray(time, np.float64)[events], return_inverse=True)
    return BaselineHazard(distinct, np.cumsum(np.bincount(slot, steps)))


def _loss_and_events(time: Floats, event: Ends, entry: Floats | None) -> tuple[Loss, Ints]:
    """Return the Cox loss of an outcome, and the samples with events, in the loss's order."""
    loss = cox_loss(np.asarray(time, np.float64), np.asarray(event, np.float64), entry)
    _require_events(loss.y)
    return loss, loss.order[loss.y[loss.order] > 0]


def _sum_over_risk_sets(loss: Loss, values: Floats) -> Floats:
    """Return Efron's sum of ``values`` (samples, ...) over each event's risk set."""
    columns = np.ascontiguousarray(values.T)
    sums = np.empty((*columns.shape[:-1], len(loss.start)))
    scratch = np.empty(len(values) + 1)
    for at in np.ndindex(columns.shape[:-1]):
        risk_sums(loss, columns[at], sums[at], scratch)
    return sums.T
