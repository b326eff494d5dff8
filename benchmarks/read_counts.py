"""False discoveries and power of `scan` on simulated sequencing, with and without the read depths.

Run as ``python benchmarks/read_counts.py``. Each cohort has 8,000 beta-binomial sites, whose
dispersions and depths differ; in the cohorts for power, a tenth of them differ between the classes.
"""

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from panelsmith.stats.fdr import benjamini_hochberg
from panelsmith.stats.linear import linear_scan

N_SITES = 8000
N_COHORTS = 40
DESIGNS = {
    "5 and 5, 2 reads": {"cases": 5, "controls": 5, "depth": 2},
    "5 and 5, 10 reads": {"cases": 5, "controls": 5, "depth": 10},
    "3 and 3, 30 reads": {"cases": 3, "controls": 3, "depth": 30},
    "20 and 20, 1 read": {"cases": 20, "controls": 20, "depth": 1},
    "20 and 20, 5 reads": {"cases": 20, "controls": 20, "depth": 5},
    "5 and 40, 5 reads": {"cases": 5, "controls": 40, "depth": 5},
    "10 and 10, 15 and 3 reads": {"cases": 10, "controls": 10, "depth": 3, "deeper": 5},
    "10 pairs, 5 reads": {"cases": 10, "controls": 10, "depth": 5, "paired": True},
    "15 and 15, 5 reads, a confounder": {"cases": 15, "controls": 15, "depth": 5, "batch": True},
    "10 and 10, 300 reads": {"cases": 10, "controls": 10, "depth": 300},
}


def cohort(seed, changed, cases, controls, depth, deeper=1, paired=False, batch=False):
    """Betas, reads, classes, and what the test is to be adjusted for."""
    random = np.random.default_rng(seed)
    classes = np.repeat([1, 0], [cases, controls])
    shape = (N_SITES, len(classes))
    level = logit(random.beta(0.4, 0.4, (N_SITES, 1)).clip(0.01, 0.99))
    log_odds = level - 3 * np.sign(level) * changed[:, None] * classes
    adjustment = {}
    if paired:
        adjustment["blocks"] = np.tile(np.arange(cases), 2)
        log_odds += random.normal(size=(N_SITES, cases))[:, adjustment["blocks"]]
    if batch:
        adjustment["covariates"] = 1.0 * (random.random(shape[1]) < 0.3 + 0.4 * classes)[:, None]
        log_odds += random.normal(size=(N_SITES, 1)) * adjustment["covariates"].T
    precision = 1 / random.lognormal(np.log(0.06), 1, (N_SITES, 1)).clip(0.002, 0.7) - 1
    shares = random.beta(expit(log_odds) * precision, expit(-log_odds) * precision)
    coverage = random.gamma(2, 0.5, (N_SITES, 1)) * random.gamma(2, 0.5, shape)
    reads = random.poisson(depth * coverage * np.where(classes, deeper, 1))
    with np.errstate(invalid="ignore"):
        return random.binomial(reads, shares) / reads, reads, classes, adjustment


def discoveries(simulated, counted):
    betas, reads, classes, adjustment = simulated
    p = linear_scan(betas, classes, reads=reads if counted else None, **adjustment).p
    return benjamini_hochberg(p) <= 0.05


def main():
    changed = np.arange(N_SITES) < N_SITES // 10
    rows = []
    for name, design in DESIGNS.items():
        for seed in range(N_COHORTS):
            noise = cohort(seed, np.zeros(N_SITES), **design)
            signal = cohort(N_COHORTS + seed, changed, **design)
            for counted in (False, True):
                found = discoveries(signal, counted)
                on_noise = discoveries(noise, counted)
                rows.append(
                    {
                        "design": name,
                        "test": "with reads" if counted else "betas alone",
                        "hits on noise": on_noise.sum(),
                        "any on noise": on_noise.any(),
                        "false share": found[~changed].sum() / max(found.sum(), 1),
                        "power": found[changed].mean(),
                    }
                )
    print(pd.DataFrame(rows).groupby(["design", "test"], sort=False).mean().round(3).to_string())


if __name__ == "__main__":
    main()
