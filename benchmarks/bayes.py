"""The horseshoe sampler beside rstanarm and NumPyro: python benchmarks/bayes.py [options]

Each is a whole process that reads 546 x 9 values, runs four chains on every core and writes the
draws. Ours also checks that its chains have mixed, and its compiled code is cached. The measure is
the bulk effective sample size of the worst coefficient, a second, at the median time of three runs.
The peers run at their default length and at ours, and the better rate counts.
Simulation-based calibration follows.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from harness import timed

from panelsmith.learners.chains import DRAWS, Horseshoe

TESTS = Path(__file__).parents[1] / "tests"
ROWS, FEATURES, TARGET = 546, 9, 3
READ = """
import sys, numpy as np
table = np.loadtxt(sys.argv[1]).T; y, x = table[0], np.vstack([table[1:], np.ones(table.shape[1])])
"""
OURS = """
from panelsmith.learners.chains import INTERCEPT, Horseshoe, Regression
from panelsmith.parallel import workers
with workers() as pool:
    draws = Regression(x, y, [Horseshoe()] * (len(x) - 1) + [INTERCEPT], 0).until_mixed(pool)
draws.coefficients.tofile(sys.argv[2])
"""
NUMPYRO = f"""
import numpyro; numpyro.set_host_device_count(4)
import jax; from numpyro.infer import MCMC, NUTS
sys.path.insert(0, {str(TESTS / "reference")!r}); from bayes import logistic
run = MCMC(NUTS(logistic, target_accept_prob=0.95), num_warmup=1000, num_samples=int(sys.argv[4]),
           num_chains=4, progress_bar=False)
sd = np.r_[np.zeros(len(x) - 1), 5]
run.run(jax.random.key(0), x, y, np.zeros(len(x)), sd, float(sys.argv[3]))
np.asarray(run.get_samples()["beta"], float).tofile(sys.argv[2])
"""
RSTANARM = """
suppressMessages(library(rstanarm)); given <- commandArgs(TRUE); table <- read.table(given[1])
fit <- stan_glm(V1 ~ ., binomial(), table, prior_intercept = normal(0, 5),
  prior = hs(global_scale = as.numeric(given[3]), slab_df = 4, slab_scale = 2.5),
  warmup = 1000, iter = 1000 + as.integer(given[4]), adapt_delta = 0.95, seed = 1, refresh = 0,
  cores = as.integer(given[5]))
writeBin(as.vector(aperm(as.array(fit)[, , c(2:ncol(table), 1)], c(3, 1, 2))), given[2])
"""


def inputs(path):
    """Rows of the label and standardised features: the Wisconsin table's, or simulated like it."""
    rng = np.random.default_rng(0)
    if path:
        table = pd.read_csv(path, na_values="?").dropna().sample(ROWS, random_state=rng)
        y, x = (table["diagnosis"] == "malignant").to_numpy(), table.iloc[:, 1:-1].to_numpy(float)
    else:
        y = rng.random(ROWS) < 0.35
        severity = 3.5 * y + rng.normal(size=ROWS) * (0.4 + 0.8 * y)
        x = severity[:, None] + rng.normal(size=(ROWS, FEATURES)) * np.linspace(1, 3, FEATURES)
    return np.column_stack([y, (x - x.mean(axis=0)) / x.std(axis=0)])


def rate(name, command, folder, draws):
    files = [Path(folder, "table"), Path(folder, "draws")]
    arguments = [*files, Horseshoe.global_scale(ROWS, FEATURES), draws, min(4, os.cpu_count())]
    words = [*command, *map(str, arguments)]
    seconds = timed(lambda: subprocess.run(words, check=True, capture_output=True))
    beta = np.fromfile(files[1]).reshape(4, draws, -1).transpose(2, 0, 1)
    ess, rhat = array_stats.ess(beta).min(), array_stats.rhat(beta).max()
    print(f"{name}, 4 x {draws:,} draws: {seconds:.1f} s, ESS {ess:,.0f}, ", end="")
    print(f"R-hat {rhat:.3f}, {ess / seconds:,.0f} a second; means {beta.mean((1, 2)).round(2)}")
    return ess / seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="wisconsin.csv; without it, a simulated table")
    parser.add_argument("--numpyro", default=sys.executable, help="a Python that has NumPyro")
    parser.add_argument("--simulations", type=int, default=2000, help="0 skips the calibration")
    options = parser.parse_args()
    np.set_printoptions(linewidth=200)
    peers = {
        "rstanarm": ["Rscript", "-e", RSTANARM],
        "NumPyro": [options.numpyro, "-c", READ + NUMPYRO],
    }
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(Path(folder, "table"), inputs(options.data))
        command = [sys.executable, "-c", READ + OURS]
        ours = rate("panelsmith", command, folder, DRAWS)
        theirs = max(rate(*peer, folder, n) for peer in peers.items() for n in (1000, DRAWS))
    verdict = "met" if ours >= TARGET * theirs else "MISSED"
    print(f"{ours / theirs:.1f}x the faster peer (target {TARGET}x, {verdict})")

    sys.path.insert(0, str(TESTS))
    from bayes_support import calibration_p

    for shape in [(100, 7), (15, 20)] * bool(options.simulations):
        p = calibration_p(*shape, options.simulations, thin=40)
        verdict = "passed" if p > 0.01 else "FAILED"
        print(f"Calibration, {shape[0]} x {shape[1] + 2}: corrected p = {p:.2f} ({verdict})")
