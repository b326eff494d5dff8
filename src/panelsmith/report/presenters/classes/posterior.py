"""A Bayesian model's priors, posterior and diagnostics."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from panelsmith.report import words
from panelsmith.report.blocks import Basis, Block, Chart, Fact, Facts, Table, Text, filled
from panelsmith.report.figures import canvas, estimates, ticks
from panelsmith.report.figures.canvas import BLUE, COLOURS, SKY, WIDE, Axes, Key
from panelsmith.results.posterior import Parameter, Posterior

_MOST_DRAWN = 20  # features
_MOST_LISTED = 50
_UNIT = "Log-odds for one SD"


def section(found: Posterior | None) -> Iterator[Block]:
    """Show the coefficients' posterior, and whether the chains can be trusted."""
    if found is None:
        return
    features = [one for one in found.parameters if one.role == "feature"]
    n_own = sum(one.prior != found.prior for one in features)
    exceptions = f"{words.count(n_own, 'feature')} with its own" if n_own else ""
    yield Facts(
        [
            Fact("Prior", found.prior, exceptions),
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
    yield _parameters_table(found, features)
    yield _leave_one_out_table(found)


def _charts(found: Posterior, features: list[Parameter]) -> Iterator[Chart]:
    chart = partial(Chart, basis=Basis.DESCRIPTIVE)
    if features:
        shown = features[:_MOST_DRAWN]
        some = f" The {len(shown)} heaviest features are shown." if shown != features else ""
        reading = (
            "Posterior means and 95% credible intervals. An interval across zero leaves the "
            f"feature's direction in doubt, given the others.{some}"
        )
        axes = _draw_intervals(shown)
        yield chart("posterior-intervals", "Coefficients", reading, axes=axes)
        reading = (
            "Near 0 the data decide a coefficient; near 1 its prior does, which under the "
            f"horseshoe means that it shrinks away. Whiskers are 95% credible intervals.{some}"
        )
        yield chart("shrinkage", "Shrinkage", reading, axes=_draw_shrinkage(shown))
        reading = (
            "Where each of the heaviest coefficients probably lies; the shade covers 95%. A spike "
            "at zero is the chance that the model can do without the feature."
        )
        axes = _densities([one for one in features if one.density])
        yield chart("posterior-densities", "Posterior densities", reading, axes=axes)
    reading = (
        "The parameters with the fewest effective draws, thinned, each on its own scale "
        "(logarithmic for the horseshoe's scales). Chains that have mixed overlap, without drift."
    )
    axes = _traces([one for one in found.parameters if one.traces], found.draws)
    yield chart("traces", "Traces", reading, axes=axes)


def _parameters_table(found: Posterior, features: list[Parameter]) -> Table:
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
            for one in features[:_MOST_LISTED] + found.parameters[len(features) :]
        ],
        "Coefficients are log-odds for one SD, before calibration. ESS is the effective sample "
        "size. draws.tsv holds every draw of every parameter.",
        Basis.DESCRIPTIVE,
        ["Prior"],
    )


def _leave_one_out_table(found: Posterior) -> Table:
    heads = ["Prior", "ELPD (SE)", "Against the best (SE)", "Effective parameters", "Largest k"]
    heads.append(f"Samples with k > {found.k_limit}")
    rows = [
        [
            one.prior,
            f"{one.elpd:.1f} ({one.se:.1f})",
            f"{one.difference:.1f} ({one.difference_se:.1f})" if rank else "",
            f"{one.effective_parameters:.1f}",
            words.number(one.worst_k, ".2f"),
            f"{one.n_unreliable:,}",
        ]
        for rank, one in enumerate(found.loo)
    ]
    note = "A higher expected log predictive density (ELPD) is better"
    if len(rows) > 1:
        rows[0][2] = "best"
        note += "; a difference within two SEs is no evidence"
    note += (
        ". It leaves out one sample at a time, not one patient, and is unreliable where a "
        f"Pareto k is above {found.k_limit}."
    )
    return filled(Table("Leave-one-out fit (PSIS-LOO)", heads, rows, note, Basis.DESCRIPTIVE))


def methods(found: Posterior | None) -> Iterator[str]:
    """Say which priors the shipped model had, and how it was sampled."""
    if found is None:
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


def _draw_intervals(parameters: Sequence[Parameter]) -> Axes:
    series = {Key("", BLUE, "o"): [one.estimate for one in parameters]}
    ax = estimates.intervals([one.name for one in parameters], series, _UNIT)
    canvas.guide(ax, x=0)
    return ax


def _draw_shrinkage(features: Sequence[Parameter]) -> Axes:
    series = {Key("", BLUE, "o"): [one.shrinkage for one in features]}
    ax = estimates.intervals([one.name for one in features], series, "Shrinkage")
    ax.set_xlim(-0.03, 1.03)
    ticks.place(ax.xaxis, [0, 0.5, 1])
    return ax


def _densities(features: Sequence[Parameter]) -> Axes:
    """Draw one ridge a row, each at its own height, and shaded over its credible interval."""
    ax = canvas.rows([one.name for one in features], _UNIT, step=20)
    for row, one in enumerate(features):
        assert one.density
        x = np.array(one.density.x)
        floor = row + 0.4
        top = floor - 0.85 * np.array(one.density.y) / max(one.density.y)
        inside = (x >= one.estimate.low) & (x <= one.estimate.high)
        ax.fill_between(x[inside], top[inside], floor, color=SKY, alpha=0.45, lw=0)
        ax.plot(x, top, color=BLUE, lw=0.9)
    canvas.guide(ax, x=0)
    return ax


def _traces(parameters: Sequence[Parameter], draws: int) -> Axes:
    """Draw one band a parameter, each on its own scale, with the chains laid over each other."""
    keys = [Key(f"Chain {k + 1}", COLOURS[k], line="-") for k in range(len(parameters[0].traces))]
    notes = [f"R-hat {words.number(one.rhat)}" for one in parameters]
    ax = canvas.rows(
        [one.name for one in parameters], "Draw", keys, notes=notes, width=WIDE, step=42
    )
    for row, one in enumerate(parameters):
        values = np.array(one.traces)
        values = np.log(np.maximum(values, 1e-4)) if one.role == "scale" else values
        heights = row + 0.43 - 0.86 * (values - values.min()) / (np.ptp(values) or 1)
        for key, chain in zip(keys, heights, strict=True):
            at = np.linspace(0, draws, len(chain), endpoint=False)
            ax.plot(at, chain, color=key.colour, lw=0.45, alpha=0.8)
    ax.set_xlim(0, draws)
    ticks.whole_numbers(ax.xaxis)
    return ax
