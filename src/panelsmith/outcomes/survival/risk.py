"""What held-out risk scores say about survival: groups, hazard ratios, ROC and calibration."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from panelsmith.arrays import Bools, Floats
from panelsmith.errors import InputError
from panelsmith.model.decisions import is_high_risk
from panelsmith.outcomes.survival.task import at_horizon
from panelsmith.resampling import ranking
from panelsmith.resampling.estimate import Estimate
from panelsmith.resampling.permutation import Reruns
from panelsmith.results.common import Curve
from panelsmith.results.survival import YEAR, CalibrationPoint, CoxTerm, RiskGroup, TimeRoc
from panelsmith.stats.cox import cox_fit, proportional_hazards
from panelsmith.stats.survival import kaplan_meier, log_rank_statistics

_LEAST_EVENTS = 5


def choose_horizon(asked: float | None, y: Floats, unit: str | None) -> float:
    """Five, three, two or one years, if a tenth are followed that long; else the median time."""
    if asked is not None:
        if not 0 < asked < math.inf:
            raise InputError(f"--horizon must be a time above 0; got {asked!r}.")
        return float(asked)
    for time in [years * YEAR[unit] for years in (5, 3, 2, 1)] if unit else []:
        if np.mean(y[:, 0] > time) >= 0.1 and y[y[:, 0] <= time, 1].sum() >= _LEAST_EVENTS:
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
    """High against low held-out risk, for each outcome."""
    return log_rank_statistics(reruns.y[..., 0], reruns.y[..., 1] > 0, is_high_risk(reruns.scores))


def risk_groups(y: Floats, high: Bools, ticks: list[float]) -> Iterator[RiskGroup]:
    for name, members in [("low", y[~high]), ("high", y[high])]:
        if len(members):
            time, event = members[:, 0], members[:, 1] > 0
            curve = kaplan_meier(time, event)
            survival, low, upper = (
                [1.0, *values.round(5).tolist()]
                for values in (curve.survival, curve.low, curve.high)
            )
            yield RiskGroup(
                name=name,
                n=len(members),
                n_events=int(event.sum()),
                time=[0.0, *curve.time.tolist()],
                survival=survival,
                low=low,
                high=upper,
                censored=np.unique(time[~event]).tolist(),
                at_risk=curve.at_risk(np.array(ticks)).tolist(),
            )


def cox_terms(terms: dict[str, Floats], y: Floats) -> list[CoxTerm]:
    """All terms in one model."""
    x, time, event = np.column_stack(list(terms.values())).astype(float), y[:, 0], y[:, 1] > 0
    fit = cox_fit(x, time, event)
    checks = proportional_hazards(fit, x, time, event).terms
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
    folds, scores = ranking.fold_rows(held), held["score"].to_numpy()
    curves = ranking.mean_curves(folds, scores, case, control)
    level = (control > 0).astype(np.int64)
    auc = ranking.pooled_concordance(folds, scores, level, case[None], control[None])
    return None if curves is None or auc is None else (float(auc[0]), Curve.roc(curves[0]))


def time_rocs(held: pd.DataFrame, y: Floats, horizon: float, unit: str | None) -> Iterator[TimeRoc]:
    earlier = [years * YEAR[unit] for years in (1, 3)] if unit else [float(f"{horizon / 2:.2g}")]
    for time in [*(t for t in earlier if t < 0.95 * horizon), horizon]:
        case, control = at_horizon(y, time)
        enough = time == horizon or len(held["row"][case > 0].unique()) >= _LEAST_EVENTS
        if enough and (found := roc(held, case, control)):
            yield TimeRoc(time, *found)


def calibration(predicted: Floats, y: Floats, horizon: float) -> Iterator[CalibrationPoint]:
    """Up to five bands of predicted survival, with ten events or more for each."""
    bands = int(np.clip(y[y[:, 0] <= horizon, 1].sum() // 10, 2, 5))
    for rows in np.array_split(np.argsort(predicted, stable=True), bands):
        if len(rows):
            observed = Estimate(*map(float, kaplan_meier(y[rows, 0], y[rows, 1] > 0).at(horizon)))
            if y[rows, 0].max() >= horizon or observed.value == 0:
                yield CalibrationPoint(len(rows), float(predicted[rows].mean()), observed)
