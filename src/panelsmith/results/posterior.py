"""What the shipped Bayesian model believes, and the evidence that its chains can be trusted."""

from dataclasses import dataclass
from typing import Literal

from panelsmith.resampling.estimate import Estimate
from panelsmith.results.curves import Curve


@dataclass(frozen=True, kw_only=True)
class Parameter:
    """A coefficient, in log-odds for one SD of its variable, or one of the horseshoe's scales.

    ``estimate`` is the posterior mean with its central 95% credible interval. ``shrinkage`` is the
    share of a feature's coefficient that its prior decides: 0 is none, and 1 is all of it.
    """

    name: str
    role: Literal["feature", "covariate", "intercept", "scale"]
    prior: str
    estimate: Estimate
    sd: float
    above_zero: float  # posterior probability
    rhat: float
    ess_bulk: float
    ess_tail: float
    shrinkage: Estimate | None
    density: Curve | None  # for the heaviest features
    traces: list[list[float]]  # thinned, one a chain; for the parameters that mixed worst


@dataclass(frozen=True, kw_only=True)
class Loo:
    """PSIS-LOO under one prior. ``difference`` is from the best of the priors given."""

    prior: str
    elpd: float
    se: float
    effective_parameters: float
    difference: float
    difference_se: float
    worst_k: float | None  # None where no sample's weights have a tail to fit
    n_unreliable: int  # samples whose Pareto k is above ``Posterior.k_limit``


@dataclass(frozen=True, kw_only=True)
class Posterior:
    """The model fitted to all samples. ``rhat`` and the ESS are the worst of any parameter."""

    prior: str  # of the features that have none of their own
    chains: int
    warmup: int  # sweeps in each chain
    draws: int  # kept from each chain
    thin: int
    rhat: float
    ess_bulk: float
    ess_tail: float
    parameters: list[Parameter]  # features first, the heaviest leading
    loo: list[Loo]  # best first
    k_limit: float
    screened: bool  # the screen saw every outcome, which flatters intervals and PSIS-LOO
