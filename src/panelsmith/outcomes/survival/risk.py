"""What held-out risk scores say about survival: groups, hazard ratios, ROC and calibration."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.errors import InputError
from panelsmith.kernels.risk_sets import CENSORED, COMPETING, EVENT, n_at_risk
from panelsmith.model.decisions import is_high_risk, risk_by_horizon
from panelsmith.outcomes.survival.task import at_horizon
from panelsmith.outcomes.survival.usefulness import observed_risk, population_mix
from panelsmith.resampling import ranking
from panelsmith.resampling.estimate import Estimate
from panelsmith.resampling.permutation import Reruns
from panelsmith.results.curves import Curve, RiskGroup
from panelsmith.results.survival import YEAR, CalibrationPoint, CoxTerm, TimeRoc
from panelsmith.stats.cox import ChiSquared, cox_fit, proportional_hazards
from panelsmith.stats.survival import (
    as_recorded,
    follow_up,
    had_event,
    kaplan_meier,
    log_rank,
    log_rank_statistics,
)

_LEAST_EVENTS = 5  # before a time, for a figure at that time to mean anything
_JUST_AFTER_0 = np.finfo(float).tiny  # those who enter at time 0 are at risk from then


def choose_horizon(asked: float | None, y: Floats, unit: str | None) -> float:
    """Choose five, three, two or one years, if a tenth are followed so long; else the median."""
    if asked is not None:
        if not 0 < asked < math.inf:
            raise InputError(f"--horizon must be a time above 0; got {asked!r}.")
        return float(asked)
    for time in [years * YEAR[unit] for years in (5, 3, 2, 1)] if unit else []:
        if np.mean(y[:, 0] > time) >= 0.1 and had_event(y)[y[:, 0] <= time].sum() >= _LEAST_EVENTS:
            return time
    return float(f"{np.median(y[:, 0]):.2g}")


def axis_ticks(y: Floats, unit: str | None) -> list[float]:
    """Round times from 0, in whole years where follow-up allows, for the numbers at risk."""
    last = y[:, 0].max()
    scale = YEAR[unit] if unit and last > 3 * YEAR[unit] else 1.0
    power = 10 ** math.floor(math.log10(last / scale / 6))
    step = next(k * power for k in (1, 2, 5, 10) if last / scale / (k * power) <= 7)
    return [float(tick) for tick in np.arange(0, last, step * scale)]


def log_ranks(reruns: Reruns) -> Floats:
    """The log-rank statistic of high against low held-out risk, for each rerun."""
    high = is_high_risk(reruns.scores)
    if _only_censored(reruns.y):
        return log_rank_statistics(reruns.y[..., 0], had_event(reruns.y), high)
    return np.array([compare_groups(*each).statistic for each in zip(reruns.y, high, strict=True)])


def compare_groups(y: Floats, group: Ints | Bools) -> ChiSquared:
    """The log-rank test, which with late entry or competing events is the model's score test."""
    if _only_censored(y):
        test = log_rank(y[:, 0], had_event(y), group)
        return ChiSquared(test.statistic, test.df)
    return cox_fit(1.0 * (group[:, None] == np.unique(group)), *follow_up(y)).score


def _only_censored(y: Floats) -> bool:
    _, status, entry = follow_up(y)
    return entry is None and not (status == COMPETING).any()


def risk_groups(
    y: Floats, held: pd.DataFrame, names: list[str], horizon: float, ticks: list[float]
) -> Iterator[RiskGroup]:
    """Estimate the curve of each risk group that has a patient, from the lowest risk up."""
    predicted = risk_by_horizon(held) if "risk" in held else None
    for name in names:
        inside = (held["risk_group"] == name).to_numpy()
        if not inside.any():
            continue
        members = y[inside]
        time, status, entry = as_recorded(members)
        curve = kaplan_meier(time, status, entry)
        competing = None
        if (y[:, 1] == COMPETING).any():
            incidence = 1 - kaplan_meier(time, swap_events(status), entry).survival
            competing = [0.0, *incidence.round(5).tolist()]
        yield RiskGroup(
            name=name,
            n=len(members),
            n_events=int(had_event(members).sum()),
            time=[0.0, *curve.time.tolist()],
            survival=[1.0, *curve.survival.round(5).tolist()],
            low=[1.0, *curve.low.round(5).tolist()],
            high=[1.0, *curve.high.round(5).tolist()],
            censored=np.unique(time[status == CENSORED]).tolist(),
            at_risk=n_at_risk(time, entry, np.maximum(ticks, _JUST_AFTER_0)).tolist(),
            competing=competing,
            predicted=None
            if predicted is None
            else _mean_risk(predicted[inside], members, horizon),
            observed=_known_risk(members, horizon),
        )


def swap_events(status: Floats) -> Floats:
    """The statuses with the competing event as the event of interest, and the other way round."""
    return np.where(status == CENSORED, CENSORED, EVENT + COMPETING - status)


def _mean_risk(predicted: Floats, y: Floats, horizon: float) -> float:
    mix = population_mix(y, horizon)
    return float(mix @ predicted if mix.any() else predicted.mean())


def _known_risk(y: Floats, horizon: float) -> Estimate | None:
    """The observed risk by the horizon; None if follow-up ends before it with a censoring."""
    last = y[:, 0] == y[:, 0].max()
    if y[:, 0].max() < horizon and (y[last, 1] == CENSORED).any():
        return None
    return observed_risk(y, horizon)


def cox_terms(terms: dict[str, Floats], y: Floats) -> list[CoxTerm]:
    """Fit all terms in one Cox model, and check each for proportional hazards."""
    x = np.column_stack(list(terms.values())).astype(float)
    fit = cox_fit(x, *follow_up(y))
    checks = proportional_hazards(fit, x, *follow_up(y)).terms
    ratios = np.column_stack(fit.hazard_ratio)
    return [
        CoxTerm(name, Estimate(*ratio.tolist()), float(p), check.p if check else None)
        if np.isfinite(ratio).all()
        else CoxTerm(name, None, None, None)
        for name, ratio, p, check in zip(terms, ratios, fit.p, checks, strict=True)
    ]


def panel_score(held: pd.DataFrame) -> Floats:
    """The score, standardised within each fold, since folds share no scale."""
    by_fold = held.groupby("fold")["score"]
    spread = by_fold.transform("std").where(lambda sd: sd > 0)
    return np.asarray(((held["score"] - by_fold.transform("mean")) / spread).fillna(0))


def roc(held: pd.DataFrame, case: Floats, control: Floats) -> tuple[float, Curve] | None:
    """The area under the ROC curve and the curve, within folds, for weighted cases and controls."""
    folds = ranking.fold_rows(held)
    scores = held["score"].to_numpy()
    curves = ranking.mean_curves(folds, scores, case, control)
    level = (control > 0).astype(np.int64)
    auc = ranking.pooled_concordance(folds, scores, level, case[None], control[None])
    return None if curves is None or auc is None else (float(auc[0]), Curve.roc(curves[0]))


def time_rocs(held: pd.DataFrame, y: Floats, horizon: float, unit: str | None) -> Iterator[TimeRoc]:
    """The ROC curves at the horizon, and at one and three years if those come before it."""
    earlier = [years * YEAR[unit] for years in (1, 3)] if unit else [float(f"{horizon / 2:.2g}")]
    for time in [*(t for t in earlier if t < 0.95 * horizon), horizon]:
        case, control = at_horizon(y, time)
        enough = time == horizon or len(held["row"][case > 0].unique()) >= _LEAST_EVENTS
        if enough and (found := roc(held, case, control)):
            yield TimeRoc(time, *found)


def calibration(risk: Floats, y: Floats, horizon: float) -> Iterator[CalibrationPoint]:
    """Compare predicted with observed survival in up to five bands, of ten events or more."""
    bands = int(np.clip(had_event(y)[y[:, 0] <= horizon].sum() // 10, 2, 5))
    for rows in np.array_split(np.argsort(-risk, stable=True), bands):
        if len(rows) and (seen := _known_risk(y[rows], horizon)):
            event_free = Estimate(1 - seen.value, 1 - seen.high, 1 - seen.low)
            yield CalibrationPoint(
                len(rows), 1 - _mean_risk(risk[rows], y[rows], horizon), event_free
            )
