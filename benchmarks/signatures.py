"""Penalised Cox and the whole nested search, on simulated cohorts: python benchmarks/signatures.py

scikit-survival is timed if it is installed. The whole search's peer is six times (five outer folds
and the final model) the sum of R's Cox scan, the faster lasso and R's loop over 4,095 subsets.
"""

import multiprocessing
import sys
import tempfile
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import scans
import subsets
from harness import compare, rscript, timed, whole_process

import panelsmith as ps
from panelsmith import simulate
from panelsmith.learners.families import Cox
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.paths import fit_path, largest_penalty
from panelsmith.parallel import workers

WIDTH, SCREENED, PENALTIES = 456_344, 10_000, 50
GLMNET = """
suppressMessages(library(glmnet)); y <- survival::Surv(sheet[, 1], sheet[, 2])
cat(system.time(parallel::mclapply(0:10, mc.cores = 2, function(k) {
  train <- sheet[, 3] != k
  glmnet(x[train, ], y[train], "cox", lambda = sheet[1:50, 4], standardize = FALSE)$df
}))[["elapsed"]])
"""


def cohort_of(width):
    return simulate.survival(555, width, n_markers=5, effect=0.7, event_rate=0.15, seed=13)


def coxnet(z, y, l1, train):
    from sksurv.linear_model import CoxnetSurvivalAnalysis

    outcome = np.rec.fromarrays([y[train, 1] > 0, y[train, 0]])
    return CoxnetSurvivalAnalysis(alphas=l1, l1_ratio=1.0).fit(z[:, train].T, outcome).coef_.shape


def lasso_cox(cohort):
    """Ten folds and all rows, 50 penalties down to a tenth of the largest, on two workers."""
    y, fold = cohort.samples[["OS.time", "OS"]].to_numpy(float), np.arange(555) % 10
    x, none = Matrix.of(cohort.values), np.empty((555, 0))
    z = x.standardized(x.features)[0]
    l1 = largest_penalty(z, Cox().null_model(y, none).residual) * np.geomspace(1, 0.1, PENALTIES)
    trains = [fold != k for k in range(11)]

    def fit(train):
        null_model = Cox().null_model(y[train], none[train])
        return fit_path(z.compress(train, axis=1), null_model, l1, 0 * l1, None)

    theirs = {"glmnet": scans.in_r(GLMNET, z, [y, fold, np.resize(l1, 555)])[0]}
    if find_spec("sksurv"):
        with multiprocessing.Pool(2) as processes:
            theirs["scikit-survival"] = timed(
                lambda: processes.map(partial(coxnet, z, y, l1), trains)
            )
    with workers(2) as pool:
        ours = timed(lambda: list(pool.map(fit, trains)))
    for name, seconds in theirs.items():
        compare(f"Lasso Cox, 555 x {SCREENED:,}, 10-fold", ours, name, seconds, 2.5)
    return min(theirs.values())


def search():
    """Runs in a process of its own, for its peak memory."""
    options = {"endpoint": "OS", "permutations": 0}
    ps.survival(cohort_of(500), model="subsets", **options)
    cohort, found = cohort_of(WIDTH), []
    planted = set(cohort.features.index[cohort.features["planted"]])
    for more in [{"model": "subsets", "top": SCREENED}, {}]:
        seconds = timed(lambda more=more: found.append(ps.survival(cohort, **options, **more)), 1)
        print(
            seconds,
            len(planted & set(found[-1].panel["feature"])),
            found[-1].metrics["c_index"].value,
        )


def main():
    cohort = cohort_of(SCREENED)
    lasso = lasso_cox(cohort)
    y = cohort.samples[["OS.time", "OS"]].to_numpy(float)
    scan = scans.in_r(scans.COXPH, cohort.values, [y])[0] * WIDTH / SCREENED
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(Path(folder, "sheet"), np.c_[y, np.arange(555) % 10, cohort.values[:12].T])
        loop = rscript(subsets.LOOP.format(fit=subsets.PEERS[1][1]), Path(folder, "sheet"))[0]
    _, peak, output = whole_process(sys.executable, __file__, "search")
    for name, line in zip(["subsets, top 10,000", "default"], output.splitlines(), strict=True):
        seconds, recovered, c = map(float, line.split())
        found = f"{recovered:.0f} of 5 planted, C {c:.2f}, peak {peak:.2f} GB"
        job = f"survival at {WIDTH:,} x 555, {name} ({found})"
        compare(
            job, seconds, "the three peers, six times (extrapolated)", 6 * (scan + lasso + loop), 15
        )


if __name__ == "__main__":
    search() if sys.argv[1:] == ["search"] else main()
