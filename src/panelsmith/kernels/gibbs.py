"""One chain of Bayesian logistic regression, under Normal priors and the regularised horseshoe.

Given Polya-Gamma weights the likelihood is Gaussian, so the coefficients are drawn as one block,
and the horseshoe's scales move with coefficients integrated out. Those weights overstate the
curvature where classes separate well, which makes plain Gibbs steps short; so each sweep also
takes an elliptical slice step on the exact likelihood.

``x`` is (coefficients, rows), and ``beta`` is measured from the prior's mean, whose share of the
predictor is ``offset``. The first ``len(local)`` coefficients have the horseshoe:

    beta ~ Normal(0, 1 / sqrt(1 / local^2 + 1 / slab^2))        local ~ half-Cauchy(0, tau)
    tau ~ half-Cauchy(0, global_scale)        slab^2 ~ inverse-gamma(df / 2, df SLAB_SCALE^2 / 2)
"""

import math

import numpy as np

from panelsmith.arrays import Floats
from panelsmith.kernels.conditionals import condense, draw_coefficients, polya_gamma
from panelsmith.kernels.jit import inner, kernel
from panelsmith.kernels.simd import EXP_LIMIT, exp

SLAB_DF = 4.0  # with the scale, a large coefficient's prior is Student's t, weakly informative
SLAB_SCALE = 2.5
_SCALE_MOVES = 3  # in each sweep: the scales mix slowest, and cost least to move
_REFRESH = 10  # sweeps of the warm-up between one Gaussian approximation and the next


def run_chain(
    x: Floats,
    y: Floats,
    mean: Floats,
    sd: Floats,
    n_horseshoe: int,
    global_scale: float,
    warmup: int,
    draws: int,
    thin: int,
    rng: np.random.Generator,
) -> tuple[Floats, Floats, Floats]:
    """Return draws of the coefficients, of their prior SDs, and of (tau, slab), one to a row."""
    scales = np.array([global_scale, SLAB_SCALE]) * rng.lognormal(size=2)
    local = scales[0] * rng.lognormal(size=n_horseshoe)
    sd = np.r_[1 / np.hypot(1 / local, 1 / scales[1]), sd[n_horseshoe:]]
    beta = np.minimum(sd, 1) * rng.normal(size=len(sd))
    kept = np.empty((draws, 2 * len(sd) + 2))
    _sweeps(x, y, mean @ x, beta, sd, local, scales, global_scale, warmup, thin, rng, kept)
    coefficients, sds, hyper = np.split(kept, [len(sd), 2 * len(sd)], axis=1)
    return coefficients + mean, sds, hyper


@kernel
def _sweeps(
    x: Floats,
    y: Floats,
    offset: Floats,
    beta: Floats,
    sd: Floats,
    local: Floats,
    scales: Floats,
    global_scale: float,
    warmup: int,
    thin: int,
    rng: np.random.Generator,
    kept: Floats,
) -> None:
    """Run the chain from ``beta`` and the scales, and write every ``thin``-th sweep to ``kept``."""
    p, n = x.shape
    eta = np.empty(n)
    tilts = np.empty(n)
    weight = np.empty(n)
    linear = np.empty(n)
    approx_weight, approx_linear = np.empty(n), np.empty(n)  # the likelihood, as a Gaussian
    curvature, residual, mean_eta = np.zeros(n), np.zeros(n), np.zeros(n)  # its running means
    approximation: tuple[Floats, Floats, Floats] = x, approx_weight, approx_linear
    drawn, tried, other = np.empty((2, p)), np.empty((2, p)), np.empty(p)
    _predict(x, beta, eta)
    for sweep in range(-warmup, len(kept) * thin):
        for i in range(n):
            tilts[i] = eta[i] + offset[i]
        polya_gamma(tilts, rng, weight)
        for i in range(n):
            linear[i] = y[i] - 0.5 - weight[i] * offset[i]
        rows, row_weight, row_linear = condense(x, weight, linear)
        log_marginal = draw_coefficients(rows, row_weight, row_linear, sd, rng, drawn)
        if len(local):
            stretch = math.exp(rng.standard_normal())
            for j in range(p):
                other[j] = _prior_sd(local[j] * stretch, scales[1]) if j < len(local) else sd[j]
            log_ratio = draw_coefficients(rows, row_weight, row_linear, other, rng, tried)
            log_ratio -= log_marginal
            log_ratio += _log_cauchy(scales[0] * stretch / global_scale) - _log_cauchy(
                scales[0] / global_scale
            )
            if math.log(rng.random()) < log_ratio:
                drawn, tried = tried, drawn
                scales[0] *= stretch
                for j in range(len(local)):
                    local[j] *= stretch
        for j in range(p):
            beta[j] = drawn[0, j] + drawn[1, j]
        if len(local):
            fitted = np.empty(len(row_weight))
            _predict(rows, beta, fitted)
            for _ in range(_SCALE_MOVES):
                _move_locals(rows, row_weight, row_linear, fitted, beta, local, scales, rng)
                _move_scales(beta, local, scales, global_scale, rng)
            for j in range(len(local)):
                sd[j] = _prior_sd(local[j], scales[1])
        _predict(x, beta, eta)

        if sweep < 0:  # learned in the warm-up alone, so that the chain stays Markov
            rate = 3 / (3 + sweep + warmup)
            for i in range(n):
                chance = 1 / (1 + exp(min(max(-eta[i] - offset[i], -EXP_LIMIT), EXP_LIMIT)))
                curvature[i] += rate * (max(chance * (1 - chance), 1e-9) - curvature[i])
                residual[i] += rate * (y[i] - chance - residual[i])
                mean_eta[i] += rate * (eta[i] - mean_eta[i])
            if sweep + warmup < _REFRESH or (sweep + 1) % _REFRESH == 0:
                for i in range(n):
                    approx_weight[i] = curvature[i]
                    approx_linear[i] = residual[i] + curvature[i] * mean_eta[i]
                approximation = condense(x, approx_weight, approx_linear)
        rows, row_weight, row_linear = approximation
        draw_coefficients(rows, row_weight, row_linear, sd, rng, drawn)
        _slice_step(x, y, offset, approx_weight, approx_linear, drawn, eta, beta, rng)

        if sweep >= 0 and sweep % thin == 0:
            row = sweep // thin
            for j in range(p):
                kept[row, j], kept[row, p + j] = beta[j], sd[j]
            kept[row, 2 * p], kept[row, 2 * p + 1] = scales[0], scales[1]


@inner
def _slice_step(
    x: Floats,
    y: Floats,
    offset: Floats,
    approx_weight: Floats,
    approx_linear: Floats,
    drawn: Floats,
    eta: Floats,
    beta: Floats,
    rng: np.random.Generator,
) -> None:
    """Take an elliptical slice step (Murray, Adams and MacKay 2010), of ``beta`` and ``eta``.

    The ellipse is that of the posterior under the Gaussian approximation of the likelihood.
    """
    centre, across, terms = np.empty(len(y)), np.empty(len(y)), np.empty(len(y))
    _predict(x, drawn[0], centre)
    _predict(x, drawn[1], across)
    high = 2 * math.pi * rng.random()
    angle = 0.0
    low = high - 2 * math.pi
    level = 0.0
    for attempt in range(64):  # by then the bracket has closed on the present point
        cos = math.cos(angle)
        sin = math.sin(angle)
        excess = 0.0
        product = 1.0
        for i in range(len(y)):
            at = centre[i] + cos * (eta[i] - centre[i]) + sin * across[i]
            odds = at + offset[i]
            excess += (
                y[i] * odds - max(odds, 0.0) - at * (approx_linear[i] - approx_weight[i] * at / 2)
            )
            terms[i] = 1 + exp(max(-abs(odds), -EXP_LIMIT))
        for i in range(len(y)):
            product *= terms[i]  # one logarithm serves hundreds of rows
            if product > 1e200:
                excess = excess - math.log(product)
                product = 1.0
        excess -= math.log(product)
        if attempt == 0:
            angle = high
            level = excess + math.log(rng.random())
        elif excess > level:
            for j in range(len(beta)):
                beta[j] = drawn[0, j] + cos * (beta[j] - drawn[0, j]) + sin * drawn[1, j]
            for i in range(len(y)):
                eta[i] = centre[i] + cos * (eta[i] - centre[i]) + sin * across[i]
            return
        else:
            if angle < 0:
                low = angle
            else:
                high = angle
            angle = low + (high - low) * rng.random()


@inner
def _move_locals(
    x: Floats,
    weight: Floats,
    linear: Floats,
    eta: Floats,
    beta: Floats,
    local: Floats,
    scales: Floats,
    rng: np.random.Generator,
) -> None:
    """Update each local scale with its coefficient integrated out, and then that coefficient."""
    tau, slab = scales[0], scales[1]
    for j in range(len(local)):
        precision = score = 0.0
        for i in range(len(eta)):
            precision += weight[i] * x[j, i] ** 2
            score += x[j, i] * (linear[i] - weight[i] * eta[i])
        score += precision * beta[j]
        current = variance = 0.0
        # After the present value: a leap drawn from the prior, and a step for the prior's tails.
        for move in range(3):
            trial = local[j]
            log_ratio = np.inf
            if move == 1:
                trial = tau * math.tan(math.pi / 2 * (1 - rng.random()))
                log_ratio = 0.0
            elif move == 2:
                trial *= math.exp(2 * rng.standard_normal())
                log_ratio = _log_cauchy(trial / tau) - _log_cauchy(local[j] / tau)
            prior = _prior_sd(trial, slab) ** 2
            shrinkage = 1 / (1 + prior * precision)
            log_marginal = (math.log(shrinkage) + score**2 * prior * shrinkage) / 2
            if math.log(rng.random()) < log_ratio + log_marginal - current:
                local[j] = trial
                current = log_marginal
                variance = prior * shrinkage
        step = variance * score + math.sqrt(variance) * rng.standard_normal() - beta[j]
        beta[j] += step
        for i in range(len(eta)):
            eta[i] += step * x[j, i]


@inner
def _move_scales(
    beta: Floats, local: Floats, scales: Floats, global_scale: float, rng: np.random.Generator
) -> None:
    """Take Metropolis steps for tau given the local scales, and for the slab given ``beta``."""
    tau, slab = scales[0], scales[1]
    new_tau = tau * math.exp(3 / math.sqrt(1 + len(local)) * rng.standard_normal())
    new_slab = slab * math.exp(0.7 * rng.standard_normal())
    tau_log_ratio = _log_cauchy(new_tau / global_scale) - _log_cauchy(tau / global_scale)
    change = 1 / new_slab**2 - 1 / slab**2
    slab_log_ratio = SLAB_DF * (math.log(slab / new_slab) - SLAB_SCALE**2 * change / 2)
    for j in range(len(local)):
        tau_log_ratio += _log_cauchy(local[j] / new_tau) - _log_cauchy(local[j] / tau)
        slab_log_ratio += math.log(_prior_sd(local[j], slab) / _prior_sd(local[j], new_slab))
        slab_log_ratio -= beta[j] ** 2 * change / 2
    if math.log(rng.random()) < tau_log_ratio:
        scales[0] = new_tau
    if math.log(rng.random()) < slab_log_ratio:
        scales[1] = new_slab


@inner
def _predict(x: Floats, beta: Floats, eta: Floats) -> None:
    """Write ``eta = beta @ x``."""
    for i in range(len(eta)):
        eta[i] = 0.0
    whole = len(beta) - len(beta) % 4  # four rows at a time, so that eta is rewritten less often
    for j in range(0, whole, 4):
        b0, b1, b2, b3 = beta[j], beta[j + 1], beta[j + 2], beta[j + 3]
        for i in range(len(eta)):
            eta[i] += b0 * x[j, i] + b1 * x[j + 1, i] + b2 * x[j + 2, i] + b3 * x[j + 3, i]
    for j in range(whole, len(beta)):
        for i in range(len(eta)):
            eta[i] += beta[j] * x[j, i]


@inner
def _prior_sd(local: float, slab: float) -> float:
    """Return a coefficient's prior SD under the regularised horseshoe."""
    return local * slab / math.sqrt(local * local + slab * slab)


@inner
def _log_cauchy(ratio: float) -> float:
    """Return the log density of the log of a standard half-Cauchy variable, but for a constant."""
    return -math.log(ratio + 1 / ratio)
