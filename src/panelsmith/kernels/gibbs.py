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
from panelsmith.kernels.exponential import EXP_LIMIT, exp
from panelsmith.kernels.gaussian import condition
from panelsmith.kernels.jit import inner, kernel
from panelsmith.kernels.polya_gamma import polya_gamma

SLAB_DF, SLAB_SCALE = 4.0, 2.5
_SCALE_MOVES = 3  # a sweep: the scales mix slowest, and cost least to move


def run_chain(
    x: Floats,
    y: Floats,
    mean: Floats,
    sd: Floats,
    shrunk: int,
    global_scale: float,
    warmup: int,
    draws: int,
    thin: int,
    rng: np.random.Generator,
) -> tuple[Floats, Floats, Floats]:
    """Draws of the coefficients, of their prior SDs, and of (tau, slab), one to a row."""
    scales = np.array([global_scale, SLAB_SCALE]) * rng.lognormal(size=2)
    local = scales[0] * rng.lognormal(size=shrunk)
    sd = np.r_[1 / np.hypot(1 / local, 1 / scales[1]), sd[shrunk:]]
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
    p, n = x.shape
    eta, weight, pull = np.empty(n), np.empty(n), np.empty(n)
    curvature, tilt = np.empty(n), np.empty(n)  # a Gaussian stand-in for the likelihood
    residual, usual = np.empty(n), np.empty(n)  # the running means that it is built from
    drawn, tried, other = np.empty((2, p)), np.empty((2, p)), np.empty(p)
    _predict(x, beta, eta)
    for sweep in range(-warmup, len(kept) * thin):
        for i in range(n):
            weight[i] = polya_gamma(eta[i] + offset[i], rng)
            pull[i] = y[i] - 0.5 - weight[i] * offset[i]
        evidence = condition(x, weight, pull, sd, rng, drawn)
        if len(local):
            stretch = math.exp(rng.standard_normal())
            for j in range(p):
                other[j] = _sd(local[j] * stretch, scales[1]) if j < len(local) else sd[j]
            gain = condition(x, weight, pull, other, rng, tried) - evidence
            gain += _cauchy(scales[0] * stretch / global_scale) - _cauchy(scales[0] / global_scale)
            if math.log(rng.random()) < gain:
                drawn, tried, scales[0] = tried, drawn, scales[0] * stretch
                for j in range(len(local)):
                    local[j] *= stretch
        for j in range(p):
            beta[j] = drawn[0, j] + drawn[1, j]
        _predict(x, beta, eta)
        if len(local):
            for _ in range(_SCALE_MOVES):
                _move_locals(x, weight, pull, eta, beta, local, scales, rng)
                _move_scales(beta, local, scales, global_scale, rng)
            for j in range(len(local)):
                sd[j] = _sd(local[j], scales[1])

        if sweep < 0:  # learned in the warm-up alone, so that the chain stays Markov
            rate = 3 / (3 + sweep + warmup)
            for i in range(n):
                chance = 1 / (1 + math.exp(-eta[i] - offset[i]))
                if sweep == -warmup:
                    curvature[i] = residual[i] = usual[i] = 0.0
                curvature[i] += rate * (max(chance * (1 - chance), 1e-9) - curvature[i])
                residual[i] += rate * (y[i] - chance - residual[i])
                usual[i] += rate * (eta[i] - usual[i])
                tilt[i] = residual[i] + curvature[i] * usual[i]
        condition(x, curvature, tilt, sd, rng, drawn)
        _slice(x, y, offset, curvature, tilt, drawn, eta, beta, rng)

        if sweep >= 0 and sweep % thin == 0:
            row = sweep // thin
            for j in range(p):
                kept[row, j], kept[row, p + j] = beta[j], sd[j]
            kept[row, 2 * p], kept[row, 2 * p + 1] = scales[0], scales[1]


@inner
def _slice(
    x: Floats,
    y: Floats,
    offset: Floats,
    curvature: Floats,
    tilt: Floats,
    drawn: Floats,
    eta: Floats,
    beta: Floats,
    rng: np.random.Generator,
) -> None:
    """An elliptical slice step (Murray, Adams and MacKay 2010) around the stand-in's posterior."""
    centre, across, terms = np.empty(len(y)), np.empty(len(y)), np.empty(len(y))
    _predict(x, drawn[0], centre)
    _predict(x, drawn[1], across)
    high = 2 * math.pi * rng.random()
    angle, low, level = 0.0, high - 2 * math.pi, 0.0
    for attempt in range(64):  # by then the bracket has closed on the present point
        cos, sin, excess, product = math.cos(angle), math.sin(angle), 0.0, 1.0
        for i in range(len(y)):
            at = centre[i] + cos * (eta[i] - centre[i]) + sin * across[i]
            odds = at + offset[i]
            excess += y[i] * odds - max(odds, 0.0) - at * (tilt[i] - curvature[i] * at / 2)
            terms[i] = 1 + exp(max(-abs(odds), -EXP_LIMIT))
        for i in range(len(y)):
            product *= terms[i]  # one logarithm serves hundreds of rows
            if product > 1e200:
                excess, product = excess - math.log(product), 1.0
        excess -= math.log(product)
        if attempt == 0:
            angle, level = high, excess + math.log(rng.random())
        elif excess > level:
            for j in range(len(beta)):
                beta[j] = drawn[0, j] + cos * (beta[j] - drawn[0, j]) + sin * drawn[1, j]
            _predict(x, beta, eta)
            return
        else:
            low, high = (angle, high) if angle < 0 else (low, angle)
            angle = low + (high - low) * rng.random()


@inner
def _move_locals(
    x: Floats,
    weight: Floats,
    pull: Floats,
    eta: Floats,
    beta: Floats,
    local: Floats,
    scales: Floats,
    rng: np.random.Generator,
) -> None:
    """Each local scale with its own coefficient integrated out, and then that coefficient."""
    tau, slab = scales[0], scales[1]
    for j in range(len(local)):
        precision = score = 0.0
        for i in range(len(eta)):
            precision += weight[i] * x[j, i] ** 2
            score += x[j, i] * (pull[i] - weight[i] * eta[i])
        score += precision * beta[j]
        now = variance = 0.0
        # After the present value: a leap drawn from the prior, and a step for the prior's tails.
        for move in range(3):
            trial, gain = local[j], np.inf
            if move == 1:
                trial, gain = tau * math.tan(math.pi / 2 * (1 - rng.random())), 0.0
            elif move == 2:
                trial *= math.exp(2 * rng.standard_normal())
                gain = _cauchy(trial / tau) - _cauchy(local[j] / tau)
            prior = _sd(trial, slab) ** 2
            narrowing = 1 / (1 + prior * precision)
            evidence = (math.log(narrowing) + score**2 * prior * narrowing) / 2
            if math.log(rng.random()) < gain + evidence - now:
                local[j], now, variance = trial, evidence, prior * narrowing
        step = variance * score + math.sqrt(variance) * rng.standard_normal() - beta[j]
        beta[j] += step
        for i in range(len(eta)):
            eta[i] += step * x[j, i]


@inner
def _move_scales(
    beta: Floats, local: Floats, scales: Floats, global_scale: float, rng: np.random.Generator
) -> None:
    """Metropolis steps for tau given the local scales, and for the slab given the coefficients."""
    tau, slab = scales[0], scales[1]
    new_tau = tau * math.exp(3 / math.sqrt(1 + len(local)) * rng.standard_normal())
    new_slab = slab * math.exp(0.7 * rng.standard_normal())
    tau_gain = _cauchy(new_tau / global_scale) - _cauchy(tau / global_scale)
    change = 1 / new_slab**2 - 1 / slab**2
    slab_gain = SLAB_DF * (math.log(slab / new_slab) - SLAB_SCALE**2 * change / 2)
    for j in range(len(local)):
        tau_gain += _cauchy(local[j] / new_tau) - _cauchy(local[j] / tau)
        slab_gain += math.log(_sd(local[j], slab) / _sd(local[j], new_slab))
        slab_gain -= beta[j] ** 2 * change / 2
    if math.log(rng.random()) < tau_gain:
        scales[0] = new_tau
    if math.log(rng.random()) < slab_gain:
        scales[1] = new_slab


@inner
def _predict(x: Floats, beta: Floats, eta: Floats) -> None:
    for i in range(len(eta)):
        eta[i] = 0.0
    for j in range(len(beta)):
        for i in range(len(eta)):
            eta[i] += beta[j] * x[j, i]


@inner
def _sd(local: float, slab: float) -> float:
    return local * slab / math.sqrt(local * local + slab * slab)


@inner
def _cauchy(ratio: float) -> float:
    """The log density of the logarithm of a standard half-Cauchy variable, but for a constant."""
    return -math.log(ratio + 1 / ratio)
