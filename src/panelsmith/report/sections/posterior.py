"""A Bayesian model's priors, posterior and diagnostics."""

from collections.abc import Iterator
from functools import partial

from panelsmith.report import words
from panelsmith.report.blocks import Basis, Block, Chart, Fact, Facts, Table, Text, filled
from panelsmith.report.figures import posterior as figures
from panelsmith.results.classification import Classification
from panelsmith.results.posterior import Parameter, Posterior

_DRAWN, _LISTED = 20, 50


def beliefs(record: Classification) -> Iterator[Block]:
    if (found := record.posterior) is None:
        return
    features = [one for one in found.parameters if one.role == "feature"]
    own = sum(one.prior != found.prior for one in features)
    yield Facts(
        [
            Fact("Prior", found.prior, f"{words.count(own, 'feature')} with its own" * bool(own)),
            Fact("Largest R-hat", words.number(found.rhat), "Under 1.01, the chains agree"),
            Fact(
                "Fewest effective draws",
                f"{found.ess_bulk:,.0f}",
                f"{found.ess_tail:,.0f} in the tails; {found.chains * found.draws:,} kept",
            ),
        ]
    )
    if found.screened:
        yield Text(
            "These features were chosen on the same samples, so their intervals and PSIS-LOO "
            "are too favourable. The held-out estimates are not.",
            "caution",
        )
    yield from _charts(found, features)
    yield _parameters(found, features)
    yield _loo(found)


def _charts(found: Posterior, features: list[Parameter]) -> Iterator[Chart]:
    chart = partial(Chart, basis=Basis.DESCRIPTIVE)
    if features:
        some = f" The {_DRAWN} heaviest features are shown." * (len(features) > _DRAWN)
        reading = (
            "Posterior means and 95% credible intervals. An interval across zero leaves the "
            f"feature's direction in doubt, given the others.{some}"
        )
        axes = figures.intervals(features[:_DRAWN])
        yield chart("posterior-intervals", "Coefficients", reading, axes=axes)
        reading = (
            "Near 0 the data decide a coefficient; near 1 its prior does, which under the "
            f"horseshoe means that it shrinks away. Whiskers are 95% credible intervals.{some}"
        )
        yield chart("shrinkage", "Shrinkage", reading, axes=figures.shrinkage(features[:_DRAWN]))
        reading = (
            "Where each of the heaviest coefficients probably lies; the shade covers 95%. A spike "
            "at zero is the chance that the model can do without the feature."
        )
        axes = figures.densities([one for one in features if one.density])
        yield chart("posterior-densities", "Posterior densities", reading, axes=axes)
    reading = (
        "The parameters with the fewest effective draws, thinned, each on its own scale "
        "(logarithmic for the horseshoe's scales). Chains that have mixed overlap, without drift."
    )
    axes = figures.traces([one for one in found.parameters if one.traces], found.draws)
    yield chart("traces", "Traces", reading, axes=axes)


def _parameters(found: Posterior, features: list[Parameter]) -> Table:
    return Table(
        "Priors and posterior",
        ["Parameter", "Prior", "Mean (95% interval)", "P(> 0)", "R-hat", "Bulk ESS", "Tail ESS"],
        [
            [
                words.short(one.name),
                one.prior,
                words.interval(one.estimate, ".2f"),
                words.number(None if one.role == "scale" else one.above_zero),
                words.number(one.rhat),
                f"{one.ess_bulk:,.0f}",
                f"{one.ess_tail:,.0f}",
            ]
            for one in features[:_LISTED] + found.parameters[len(features) :]
        ],
        "Coefficients are log-odds for one SD, before calibration. ESS is the effective sample "
        "size. draws.tsv holds every draw of every parameter.",
        Basis.DESCRIPTIVE,
        ["Prior"],
    )


def _loo(found: Posterior) -> Table:
    heads = ["Prior", "ELPD (SE)", "Against the best (SE)", "Effective parameters", "Largest k"]
    several = len(found.loo) > 1
    table = Table(
        "Leave-one-out fit (PSIS-LOO)",
        [*heads, f"Samples with k > {found.k_limit}"],
        [
            [
                one.prior,
                f"{one.elpd:.1f} ({one.se:.1f})",
                f"{one.difference:.1f} ({one.difference_se:.1f})" if k else "best" * several,
                f"{one.effective_parameters:.1f}",
                words.number(one.worst_k, ".2f"),
                f"{one.n_unreliable:,}",
            ]
            for k, one in enumerate(found.loo)
        ],
        "A higher expected log predictive density (ELPD) is better"
        + "; a difference within two SEs is no evidence" * several
        + ". It leaves out one sample at a time, not one patient, and is unreliable where a "
        f"Pareto k is above {found.k_limit}.",
        Basis.DESCRIPTIVE,
    )
    return filled(table)


def methods(record: Classification) -> Iterator[str]:
    """Sentences on the shipped model's priors and sampling."""
    if (found := record.posterior) is None:
        return
    own = [
        f"{one.name}, {one.prior}"
        for one in found.parameters
        if one.role != "scale" and (one.role != "feature" or one.prior != found.prior)
    ]
    scales = "; ".join(f"{p.name}, {p.prior}" for p in found.parameters if p.role == "scale")
    common = f"a regularised horseshoe prior ({scales})" if scales else f"a {found.prior} prior"
    yield f"Standardised coefficients had {common}, except: {'; '.join(own)}."
    yield (
        "The posterior was sampled by Polya-Gamma Gibbs sampling with elliptical slice steps: one "
        f"short chain in each training fold, and {found.chains} chains for the final model, each "
        f"with {found.warmup:,} sweeps of warm-up and {found.draws:,} draws at a thinning of "
        f"{found.thin} (rank-normalised R-hat at most {found.rhat:.3f}; effective sample size at "
        f"least {found.ess_bulk:,.0f} in the bulk and {found.ess_tail:,.0f} in the tails)."
    )
    yield "The score was the posterior mean of the log-odds."
    if len(found.loo) > 1:
        yield "Priors were also compared by Pareto-smoothed importance sampling (PSIS-LOO)."
