"""Accuracy, prediction intervals and speed of regress: python benchmarks/regression.py [PART]

The parts are real, intervals and speed. Speed is in CPU seconds on one thread, on simulated cohorts
and the same folds, without imports, compiling and reading. glmnet fits the lasso at as many
penalties as ours does, and not at its default 100.
"""

import os
import sys
import time
from pathlib import Path

import numpy as np
from harness import compare
from nested import in_r, once

import panelsmith as ps
from panelsmith import simulate
from panelsmith.learners import registry
from panelsmith.learners.matrix import Matrix
from panelsmith.options.commands import PanelOptions
from panelsmith.outcomes.amounts.task import Amount
from panelsmith.parallel import workers
from panelsmith.resampling.splits import cross_validation
from panelsmith.resampling.task import Problem

DATA = Path(os.environ.get("PANELSMITH_DATA", "../shared/data"))
DRUGS = ("Methotrexate", "RDEA119", "PD-0325901", "CI-1040", "AZD6244", "Nilotinib", "Axitinib")
SHAPES = {"wide": (200, 50_000), "tall": (100_000, 50)}
COHORTS = 40
NESTED = """
fold <- sheet[, 2]; held <- y
spent <- system.time(for (k in 0:4) {
  train <- fold != k
  fit <- cv.glmnet(x[train, ], y[train], nlambda = 8, lambda.min.ratio = 0.03,
                   foldid = as.integer(factor(fold[train])))
  held[!train] <- predict(fit, x[!train, ], s = "lambda.min")
})
cat(spent[["user.self"]] + spent[["sys.self"]])
"""


def real():
    tumours = DATA / "methylation/tcga_brca"
    lines = DATA / "outcomes/gdsc"
    tasks = [
        (tumours / "beta.tsv.gz", tumours / "clinical.tsv", ["purity"]),
        (lines / "features.tsv.gz", lines / "samples.tsv", DRUGS),
    ]
    for values, sheet, targets in tasks:
        cohort = ps.read(values, samples=sheet)
        for target in targets:
            result = ps.regress(cohort, target=target, permutations=0, jobs=1)
            found = result.metrics
            print(
                f"{target}: R squared {found['r2']} with {len(result.panel)} markers, "
                f"{result.without_limit.score.value:.3f} without a limit; "
                f"90% intervals cover {found['interval_coverage'].value:.3f}",
                flush=True,
            )


def intervals():
    """What the shipped model's intervals cover of new patients: all, and by third of prediction."""
    designs = {"noise": {"n_markers": 0}, "normal": {}, "skewed": {"skewed": True, "effect": 1.0}}
    for name, design in designs.items():
        fresh = simulate.amounts(3_000, 300, seed=10**6, **design)
        truth = fresh.samples["response"].to_numpy(float)
        for n in (40, 120, 400):
            shares = []
            for seed in range(COHORTS):
                cohort = simulate.amounts(n, 300, seed=seed, **design)
                y = cohort.samples["response"].to_numpy(float)
                model = ps.PanelRegressor(random_state=seed).fit(cohort.values.T, y)
                low, high = model.predict_interval(fresh.values.T).T
                covered = ((low <= truth) & (truth <= high))[
                    model.predict(fresh.values.T).argsort()
                ]
                shares.append([covered.mean(), *map(np.mean, np.split(covered, 3))])
            whole, *thirds = np.mean(shares, axis=0)
            error = np.std(shares, axis=0)[0] / np.sqrt(COHORTS)
            by_third = ", ".join(f"{share:.3f}" for share in thirds)
            print(f"{name}, n = {n}: {whole:.3f} (SE {error:.3f}); thirds {by_third}", flush=True)


def speed():
    for shape, (n, width) in SHAPES.items():
        cohort = simulate.amounts(n, width)
        y = cohort.samples["response"].to_numpy(float)
        task = Amount.of("response", y)
        problem = Problem.plain(Matrix.of(cohort.values), y, task, 0)
        split = cross_validation(task.strata(y), problem.groups, 5, np.random.default_rng(0))
        theirs = in_r(NESTED, cohort.values, y, split.fold)
        for model in ("auto", "lasso"):
            options = PanelOptions(model=model)
            learners = registry.build_learners(task.family, options, cohort.features.index)
            seconds = []
            with workers(1) as pool:
                for _ in range(3):
                    start = time.process_time()
                    once(problem, split, learners, pool)
                    seconds.append(time.process_time() - start)
            job = f"Nested {model}, {shape}, {n:,} x {width:,}"
            compare(job, np.median(seconds), "cv.glmnet", theirs, 2)


if __name__ == "__main__":
    for part in (real, intervals, speed):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
