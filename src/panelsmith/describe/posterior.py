"""Shipping a Bayesian model: full chains, their summary, and intervals on held-out samples."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from panelsmith.arrays import Floats
from panelsmith.describe.findings import Findings
from panelsmith.describe.validated import FinalFit
from panelsmith.errors import Notice, listing
from panelsmith.learners.bayes import Bayes, BayesCandidates
from panelsmith.learners.chains import WARMUP, Horseshoe
from panelsmith.model.posterior import credible_bounds
from panelsmith.resampling.estimate import Estimate
from panelsmith.resampling.nesting import Tuned
from panelsmith.resampling.validator import Validation
from panelsmith.results.curves import Curve
from panelsmith.results.posterior import Loo, Parameter, Posterior
from panelsmith.stats.psis import leave_one_out

K_LIMIT = 0.7  # the Pareto k above which PSIS is unreliable (Vehtari and others)
_DENSITIES = 12  # the heaviest features, whose density is kept
_TRACES = 4  # the parameters that mixed worst, whose chains are kept
_TRACE_POINTS = 200  # of each chain, at least
_SAMPLES_AT_ONCE = 16  # whose likelihoods under every draw stay in the cache


def in_full(tuned: Tuned, pool: Executor) -> Tuned:
    """Sample a Bayesian model again until its chains have mixed; return any other as it is."""
    if not isinstance(tuned.candidates, BayesCandidates):
        return tuned
    return replace(tuned, candidates=tuned.candidates.in_full(pool))


def with_bounds(
    held: pd.DataFrame, validation: Validation, fold_models: Mapping[tuple[int, int], Tuned]
) -> pd.DataFrame:
    """Add to Bayesian held-out predictions the credible interval from each one's own fold."""
    problem = validation.problem
    parts = []
    for (repeat, fold), part in held.groupby(["repeat", "fold"]):
        if isinstance((tuned := fold_models[repeat, fold]).learner, Bayes):
            placed = validation.nests[repeat].placed(fold, tuned.learner, tuned.setting)
            covariates = problem.covariates[part["row"].to_numpy()]
            bounds = credible_bounds(placed.scorer, tuned.decision, placed.values, covariates)
            parts.append(pd.DataFrame(bounds, part.index))
    if not parts:
        return held
    at = held.columns.get_loc("call")
    return pd.concat([held.iloc[:, :at], pd.concat(parts), held.iloc[:, at:]], axis=1)


def describe(final: FinalFit) -> Findings:
    """Summarise a Bayesian model's posterior, and compare its prior with the run's others."""
    prepared = final.prepared
    learner = final.tuned.learner
    fit = final.tuned.candidates
    if not (isinstance(learner, Bayes) and isinstance(fit, BayesCandidates)):
        return Findings({"posterior": None})
    fits: dict[str, Any] = {str(learner.prior.common): fit}
    for other in final.learners:
        if isinstance(other, Bayes) and (prior := str(other.prior.common)) not in fits:
            fits[prior] = final.fit_best([other]).candidates

    terms = [term for covariate in prepared.covariates for term in covariate.terms]
    parameters = list(_parameters(fit, terms, list(prepared.ids[fit.units.features])))
    chains, length = fit.draws.parameters.shape[1:]
    table = dict(zip(["chain", "draw"], np.indices((chains, length)).reshape(2, -1), strict=True))
    for one, values in zip(parameters, fit.draws.parameters, strict=True):
        name = one.name.replace(" ", "_") if one.role in ("intercept", "scale") else f"b_{one.name}"
        table[name] = values.ravel().astype(np.float32)  # halves the file
    posterior = Posterior(
        prior=str(learner.prior.common),
        chains=chains,
        warmup=WARMUP * fit.draws.thin,
        draws=length,
        thin=fit.draws.thin,
        rhat=max(one.rhat for one in parameters),
        ess_bulk=min(one.ess_bulk for one in parameters),
        ess_tail=min(one.ess_tail for one in parameters),
        parameters=sorted(parameters, key=_order),
        loo=compare(fits),
        k_limit=K_LIMIT,
        screened=len(fit.units.features) < len(final.usable) or final.options.chosen_on == "these",
    )
    unused = [prepared.ids[j] for j, _ in learner.prior.own if j not in fit.units.features]
    notices = list(_cautions(posterior, unused))
    return Findings({"posterior": posterior}, {}, notices, {"draws": pd.DataFrame(table)})


def compare(fits: Mapping[str, BayesCandidates]) -> list[Loo]:
    """Compare fits to the same rows by PSIS-LOO, the best first."""
    pointwise = {prior: pointwise_loo(fit) for prior, fit in fits.items()}
    best = max((each[0] for each in pointwise.values()), key=np.sum)
    found = [
        Loo(
            prior=prior,
            elpd=float(elpd.sum()),
            se=float(np.sqrt(len(elpd) * elpd.var())),
            effective_parameters=float(penalty.sum()),
            difference=float((elpd - best).sum()),
            difference_se=float(np.sqrt(len(elpd) * (elpd - best).var())),
            worst_k=float(k[np.isfinite(k)].max()) if np.isfinite(k).any() else None,
            n_unreliable=int(np.sum(k > K_LIMIT)),
        )
        for prior, (elpd, k, penalty) in pointwise.items()
    ]
    return sorted(found, key=lambda one: -one.elpd)


def pointwise_loo(fit: BayesCandidates) -> Floats:
    """Compute each sample's log predictive density, Pareto k and effective parameters, as rows."""
    model = fit.regression
    coefficients = fit.draws.coefficients.reshape(-1, len(model.x))
    efficiency = min(1.0, np.median(fit.draws.diagnostics[1]) / len(coefficients))
    signed = (model.x * (2 * model.y - 1)).T
    found = []
    for first in range(0, len(signed), _SAMPLES_AT_ONCE):
        margins = signed[first : first + _SAMPLES_AT_ONCE] @ coefficients.T
        found.append(leave_one_out(margins, efficiency))
    return np.hstack(found)


def _parameters(
    fit: BayesCandidates, terms: Sequence[str], features: Sequence[str]
) -> Iterator[Parameter]:
    """Summarise each parameter's draws: covariates, intercept, features, then the scales."""
    model = fit.regression
    draws = fit.draws
    n_unpenalised = len(terms) + 1
    names = [*terms, "intercept", *features, "global scale", "slab scale"]
    roles: list[Any] = ["covariate"] * len(terms) + ["intercept"] + ["feature"] * len(features)
    roles += ["scale"] * 2
    slab = f"square: inverse-gamma({Horseshoe.slab_df / 2:g},"
    slab += f"{Horseshoe.slab_df * Horseshoe.slab_scale**2 / 2:g})"
    priors = [*map(str, model.priors), f"half-Cauchy(0,{model.global_scale:.3g})", slab]
    mean = draws.coefficients.mean(axis=(0, 1))
    probability = expit(draws.coefficients[:, ::20] @ model.x)
    information = model.x**2 @ (probability * (1 - probability)).mean(axis=(0, 1))
    heaviest = np.argsort(-np.abs(mean[n_unpenalised:]), stable=True)[:_DENSITIES] + n_unpenalised
    slowest = np.argsort(draws.diagnostics[1], stable=True)[:_TRACES]
    for k, values in enumerate(draws.parameters):
        rhat, bulk, tail = draws.diagnostics[:, k].tolist()
        thinned = values[:, :: max(values.shape[1] // _TRACE_POINTS, 1)]
        shrinkage = None
        if roles[k] == "feature":
            shrinkage = _mean_with_interval(1 / (1 + information[k] * draws.sds[..., k] ** 2))
        yield Parameter(
            name=names[k],
            role=roles[k],
            prior=priors[k],
            estimate=_mean_with_interval(values),
            sd=float(values.std()),
            above_zero=float(np.mean(values > 0)),
            rhat=rhat,
            ess_bulk=bulk,
            ess_tail=tail,
            shrinkage=shrinkage,
            density=_density(values.ravel()) if k in heaviest else None,
            traces=thinned.round(4).tolist() if k in slowest else [],
        )


def _order(one: Parameter) -> tuple[int, float]:
    """Sort by role, and features by their weight."""
    rank = ["feature", "covariate", "intercept", "scale"].index(one.role)
    return rank, -abs(one.estimate.value) if one.role == "feature" else 0.0


def _mean_with_interval(values: Floats) -> Estimate:
    return Estimate(float(values.mean()), *np.quantile(values, [0.025, 0.975]).tolist())


def _density(values: Floats) -> Curve:
    """Estimate a density over the central 99%, since a horseshoe's tails would dwarf its peak."""
    from scipy.ndimage import gaussian_filter1d

    counts, edges = np.histogram(values, 100, tuple(np.quantile(values, [0.005, 0.995])))
    heights = gaussian_filter1d(counts / (len(values) * np.diff(edges)), 2)
    return Curve(((edges[1:] + edges[:-1]) / 2).round(8).tolist(), heights.round(5).tolist())


def _cautions(posterior: Posterior, unused: Sequence[str]) -> Iterator[Notice]:
    """Warn of priors that were not used, and of an unreliable PSIS-LOO."""
    if unused:
        message = (
            f"The prior for {listing(unused)} was not used, since the feature is not in the "
            "model. To keep it there, name it in --features or raise --top."
        )
        yield Notice("unused-prior", message)
    if doubtful := [one for one in posterior.loo if one.n_unreliable]:
        counts = "; ".join(f"{one.n_unreliable:,} under {one.prior}" for one in doubtful)
        message = (
            f"PSIS-LOO is unreliable: some samples have a Pareto k above {K_LIMIT} ({counts}). "
            "The held-out estimates do not depend on it."
        )
        yield Notice("pareto-k", message)
