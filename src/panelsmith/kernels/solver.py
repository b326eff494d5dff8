"""Penalised paths by proximal Newton on a small working set, for any loss.

Each round admits the worst violators of the optimality conditions, solves the quadratic model on
the working set loosely, and searches along that step. Hessians are float32, which changes only
the speed of convergence: the predictor and the working set's gradient are float64.
"""

import numpy as np

from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.kernels.jit import inner, kernel
from panelsmith.kernels.losses import Loss, evaluate, new_state
from panelsmith.kernels.quadratic import conjugate_step, descent_step, violation

_TREND = 0.7  # the share of the coefficients' trend that is carried on; it changes only the speed
_MAX_ROUNDS = 500  # for one penalty, which then counts as not converging
_FLOOR = 1e-7  # no tolerance is tighter than this


@kernel
def solve_path(
    x: Floats,
    unpenalized: Floats,
    loss: Loss,
    l1: Floats,
    l2: Floats,
    cap: int,
    tolerance: float,
    start: Floats,
) -> tuple[Floats, Floats, Floats]:
    """Minimise ``loss + l1 |b|_1 + l2 |b|^2 / 2`` for each pair of penalties in turn.

    Parameters
    ----------
    x, unpenalized : float32 arrays of shape (p, n) and (n_free, n)
        The penalised and the unpenalised variables.
    cap
        Once this many features are in, no more enter, and the path goes on with those.
    tolerance
        The violation of the optimality conditions to stop at, as a share of the penalty's slope.
    start : array of shape (n_free,)
        First values for the unpenalised coefficients.

    Returns
    -------
    coefficients : array of shape (fitted, n_free + p)
        The path ends early at a penalty that does not converge.
    predictors : array of shape (fitted, n)
    gradient : array of shape (n,)
        Of the loss in the predictor, at the last point.
    """
    p, n = x.shape
    n_free = len(unpenalized)
    capacity = n_free + min(p, cap)
    uncapped = cap >= p
    intake = min(8 + n // 8, 50)  # the most features to enter in one round
    rows = np.empty((capacity, n), np.float32)  # the m working variables, the unpenalised first
    members = np.empty(capacity, np.int64)
    inside = np.zeros(p, np.bool_)
    beta, slope, step = np.zeros(capacity), np.empty(capacity), np.empty(capacity)
    eta = np.zeros(n)
    gradient = np.empty(n)
    state = new_state(n)
    gradient32 = np.empty(n, np.float32)
    all_slopes = np.zeros(p, np.float32)  # the loss's gradient in every coefficient
    coefficients = np.zeros((len(l1), n_free + p))
    predictors = np.empty((len(l1), n))
    for j in range(n_free):
        _copy(unpenalized[j], rows[j])
        members[j] = j - n_free
        beta[j] = start[j]
    m = n_free
    _combine(rows, beta, m, eta)
    value = evaluate(loss, eta, gradient, state)

    for k in range(len(l1)):
        if k >= 2 and l1[k] < l1[k - 1] < l1[k - 2] and l1[k] > 0.0:
            # Coefficients are nearly linear in the log penalty, so their trend is a good start.
            ahead = _TREND * np.log(l1[k - 1] / l1[k]) / np.log(l1[k - 2] / l1[k - 1])
            for j in range(m):
                new = beta[j] + ahead * (beta[j] - coefficients[k - 2, n_free + members[j]])
                step[j] = (new if j < n_free or new * beta[j] > 0.0 else 0.0) - beta[j]
            value = _line_search(
                rows, loss, state, beta, step, n_free, m, l1[k], l2[k], value, eta, gradient
            )
        is_ridge = l1[k] == 0.0 and uncapped
        converged = False
        admitting = uncapped
        for round_ in range(_MAX_ROUNDS):
            # The slopes at the last penalty's optimum tell who enters next, without a pass over x.
            guessing = round_ == 0 and k > 0 and uncapped and p > 0 and not is_ridge
            _project(rows, gradient, m, slope)
            worst, scale = violation(beta, slope, n_free, m, l1[k], l2[k])
            goal = max(tolerance * scale, _FLOOR)
            # Outsiders are checked while some keep entering, and again at the end. Under a cap
            # the order of entry matters, so there each choice waits for a nearly converged fit.
            due = admitting or worst <= (goal if uncapped else 30 * goal)
            if due and p > 0 and not (is_ridge and m == capacity):
                m = before = _drop_inactive(rows, members, inside, beta, slope, n_free, m, l1[k])
                if m < capacity and not (guessing or is_ridge):
                    _copy(gradient, gradient32)
                    np.dot(x, gradient32, all_slopes)
                most = p if is_ridge else min(capacity - m, intake if uncapped else 1 + m // 8)
                for j in _violators(all_slopes, inside, -1.0 if is_ridge else l1[k] + goal, most):
                    _copy(x[j], rows[m])
                    members[m] = j
                    inside[j] = True
                    beta[m] = 0.0
                    _project(rows[m:], gradient, 1, slope[m:])
                    worst = max(worst, abs(slope[m]) - l1[k])
                    m += 1
                admitting = uncapped and m - before > (most - 1 if guessing else 2)
            if worst <= goal:
                if guessing:
                    continue
                converged = True
                break
            accuracy = max(0.05 * worst, 0.3 * goal)
            if is_ridge:
                conjugate_step(rows[:m], loss, state, beta, slope, n_free, l2[k], accuracy, step)
            else:
                descent_step(
                    rows[:m], loss, state, beta, slope, n_free, l1[k], l2[k], accuracy, step
                )
            value = _line_search(
                rows, loss, state, beta, step, n_free, m, l1[k], l2[k], value, eta, gradient
            )
            if not np.isfinite(value):
                break
        if not converged:
            return coefficients[:k], predictors[:k], gradient
        for j in range(m):
            coefficients[k, n_free + members[j]] = beta[j]
        _copy(eta, predictors[k])
    return coefficients, predictors, gradient


@inner
def _copy(source: Floats, out: Floats) -> None:
    """Copy by a loop, which compiles far sooner than assigning to a slice."""
    for i in range(len(out)):
        out[i] = source[i]


@inner
def _project(rows: Floats, vector: Floats, m: int, out: Floats) -> None:
    """Write the products of the first ``m`` rows with ``vector``."""
    for j in range(m):
        total = 0.0
        for i in range(len(vector)):
            total += rows[j, i] * vector[i]
        out[j] = total


@inner
def _combine(rows: Floats, weights: Floats, m: int, out: Floats) -> None:
    """Write the weighted sum of the first ``m`` rows."""
    for i in range(len(out)):
        out[i] = 0.0
    for j in range(m):
        weight = weights[j]
        if weight != 0.0:
            for i in range(len(out)):
                out[i] += weight * rows[j, i]


@inner
def _drop_inactive(
    rows: Floats,
    members: Ints,
    inside: Bools,
    beta: Floats,
    slope: Floats,
    n_free: int,
    m: int,
    l1: float,
) -> int:
    """Drop the features that are optimal at zero, and return the working set's new size."""
    for j in range(m - 1, n_free - 1, -1):
        if beta[j] == 0.0 and abs(slope[j]) < l1:
            m -= 1
            inside[members[j]] = False
            members[j], beta[j], slope[j] = members[m], beta[m], slope[m]
            _copy(rows[m], rows[j])
    return m


@inner
def _violators(all_slopes: Floats, inside: Bools, above: float, most: int) -> Ints:
    """Return up to ``most`` outsiders whose slope is steeper than ``above``; ties go in order."""
    found, size = np.empty(most, np.int64), np.empty(most, np.float32)
    count = 0
    bar = np.float32(above)
    for j in range(len(all_slopes) if most else 0):
        strength = abs(all_slopes[j])
        if strength > bar and not inside[j]:
            count = min(count + 1, most)
            at = count - 1
            while most < len(all_slopes) and at > 0 and size[at - 1] < strength:
                found[at], size[at] = found[at - 1], size[at - 1]
                at -= 1
            found[at], size[at] = j, strength
            if count == most:
                bar = size[most - 1]
    return found[:count]


@inner
def _line_search(
    rows: Floats,
    loss: Loss,
    state: Floats,
    beta: Floats,
    step: Floats,
    n_free: int,
    m: int,
    l1: float,
    l2: float,
    value: float,
    eta: Floats,
    gradient: Floats,
) -> float:
    """Halve the step until the objective does not rise; return the new loss, or NaN."""
    trial = np.empty(m)
    length = 1.0
    for _ in range(40):
        rise = 0.0
        for j in range(m):
            trial[j] = beta[j] + length * step[j]
            if j >= n_free:
                rise += l1 * (abs(trial[j]) - abs(beta[j]))
                rise += 0.5 * l2 * (trial[j] ** 2 - beta[j] ** 2)
        _combine(rows, trial, m, eta)
        new = evaluate(loss, eta, gradient, state)
        if np.isfinite(new) and new + rise <= value + 1e-13:
            _copy(trial, beta[:m])
            return new
        length *= 0.5
    return np.nan
