"""A Bayesian logistic regression, and its chains: a short one, or several until they agree."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module

import numpy as np

from panelsmith import progress
from panelsmith.arrays import Floats
from panelsmith.errors import InputError
from panelsmith.kernels.gibbs import SLAB_DF, SLAB_SCALE, run_chain

SHORT_WARMUP, SHORT_DRAWS = 150, 400  # of the one chain in each fold
CHAINS, WARMUP, DRAWS = 4, 200, 4_000  # of the shipped model
THINNING = (2, 6, 18, 54)  # sweeps for each kept draw, in one attempt after another
MAX_RHAT, MIN_ESS = 1.01, 400  # the limits that Vehtari and others (2021) advise
_EXPECTED_SIGNALS = 5  # features that the horseshoe expects to matter


@dataclass(frozen=True)
class Normal:
    mean: float = 0.0
    sd: float = 2.5

    def __str__(self) -> str:
        return f"normal({self.mean:g},{self.sd:g})"


@dataclass(frozen=True)
class Horseshoe:
    """The regularised horseshoe of Piironen and Vehtari (2017)."""

    slab_df = SLAB_DF
    slab_scale = SLAB_SCALE

    def __str__(self) -> str:
        return "horseshoe"

    @staticmethod
    def global_scale(n_rows: int, n_features: int) -> float:
        """Apply their rule, for five features that matter or half of them, whichever is fewer."""
        signals = min(_EXPECTED_SIGNALS, n_features / 2)
        odds = signals / (n_features - signals) if n_features else 1.0
        return float(odds * 2 / np.sqrt(n_rows))


INTERCEPT = Normal(0, 5)
COVARIATE = Normal()  # per SD; like the intercept's prior, it is only weakly informative


@dataclass(frozen=True, eq=False)
class Draws:
    """Arrays of shape (chains, draws, ...).

    ``sds`` are the coefficients' prior SDs, and ``scales`` the horseshoe's global and slab scales,
    of which there are none without it.
    """

    coefficients: Floats
    sds: Floats
    scales: Floats
    thin: int

    @cached_property
    def parameters(self) -> Floats:
        """The coefficients and then the scales, with the shape (parameters, chains, draws)."""
        return np.moveaxis(np.concatenate([self.coefficients, self.scales], axis=2), 2, 0).copy()

    @cached_property
    def diagnostics(self) -> Floats:
        """Rows of rank-normalised R-hat, bulk ESS and tail ESS, for each of ``parameters``."""
        from arviz_stats.base import array_stats

        tail = array_stats.ess(self.parameters, method="tail", prob=0.05)
        return np.array([array_stats.rhat(self.parameters), array_stats.ess(self.parameters), tail])


@dataclass(frozen=True, eq=False)
class BayesianLogistic:
    """A logistic regression of ``y`` on the rows of ``x``, as they are, each with its prior."""

    x: Floats
    y: Floats
    priors: Sequence[Normal | Horseshoe]
    seed: int

    @property
    def global_scale(self) -> float:
        return Horseshoe.global_scale(len(self.y), self.priors.count(Horseshoe()))

    def sample(
        self, chains: int, warmup: int, draws: int, thin: int = 1, pool: Executor | None = None
    ) -> Draws:
        """Run the chains. Each has its own generator, so the pool changes nothing but the time."""
        normal = np.array([isinstance(prior, Normal) for prior in self.priors])
        order = np.argsort(normal, stable=True)
        n_horseshoe = int(np.sum(~normal))
        known = [prior if isinstance(prior, Normal) else Normal() for prior in self.priors]
        mean, sd = np.array([(prior.mean, prior.sd) for prior in known], float)[order].T
        x, y = (np.require(each, float, ["C", "W"]) for each in (self.x[order], self.y))

        def chain(k: int) -> tuple[Floats, Floats, Floats]:
            rng = np.random.default_rng([self.seed, k])
            return run_chain(
                x, y, mean, sd, n_horseshoe, self.global_scale, warmup, draws, thin, rng
            )

        runs = (pool.map if pool else map)(chain, range(chains))
        if chains > 1:  # they will be diagnosed, and that slow import can run beside them
            import_module("arviz_stats.base")
        coefficients, sds, scales = map(np.array, zip(*runs, strict=True))
        back = np.argsort(order)
        if not n_horseshoe:
            scales = scales[..., :0]
        return Draws(coefficients[..., back], sds[..., back], scales, thin)

    def quickly(self) -> Draws:
        """Run one short chain, which is enough to rank and calibrate held-out rows."""
        return self.sample(1, SHORT_WARMUP, SHORT_DRAWS)

    def until_mixed(self, pool: Executor | None = None) -> Draws:
        """Run ever longer chains until they pass the diagnostics; refuse if they never do."""
        for thin in THINNING:
            with progress.step(f"Sampling {CHAINS} chains of {DRAWS * thin:,} sweeps"):
                draws = self.sample(CHAINS, WARMUP * thin, DRAWS, thin, pool)
                rhat = draws.diagnostics[0].max()
                ess = draws.diagnostics[1:].min()
            if rhat < MAX_RHAT and ess >= MIN_ESS:
                return draws
        raise InputError(
            f"The chains had not mixed after {DRAWS * thin:,} sweeps each: R-hat is {rhat:.3f} "
            f"(it must be under {MAX_RHAT}) and the effective sample size {ess:,.0f} (at least "
            f"{MIN_ESS}). Use a tighter prior, such as --prior 'normal(0,1)', or fewer features "
            "with --top or --features."
        )
