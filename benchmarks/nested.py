"""Nested classification beside its peers, on simulated cohorts: python benchmarks/nested.py

Every side has the same folds and two workers. Imports, compiling and reading are left out. The
peers' 1,000 permutations are 1,000 times their mean run on shuffled labels, and their data is
imputed beforehand; ours are really run, with 0.1% missing values imputed inside every fold.
"""

import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import peers
from harness import compare, rscript, timed, whole_process

from panelsmith import simulate
from panelsmith.learners.families import Logistic
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.paths import fit_path, largest_penalty
from panelsmith.learners.penalized import Sparse
from panelsmith.learners.screen import KEEP_ALL, TopScreen
from panelsmith.outcomes.classes.binary import Binary
from panelsmith.outcomes.classes.multiclass import Multiclass
from panelsmith.parallel import workers
from panelsmith.resampling.nesting import Nest
from panelsmith.resampling.permutation import Reruns, permute, shuffles
from panelsmith.resampling.splits import cross_validation
from panelsmith.resampling.task import Problem

LASSO = [Sparse("lasso", TopScreen(peers.TOP), c=peers.C)]
READ = """
suppressMessages(library(glmnet)); files <- commandArgs(TRUE)
sheet <- as.matrix(read.table(files[2]))
x <- matrix(readBin(files[1], "double", file.size(files[1]) / 4, size = 4), nrow(sheet))
y <- sheet[, 1]
"""
PATH = """
fit <- function() glmnet(x, y, "binomial", sheet[, 2], lambda = sheet[1:20, 3], standardize = FALSE)
invisible(fit()); cat(system.time(for (i in 1:50) fit())[["elapsed"]] / 50)
"""
CLASSES = """
fold <- sheet[, 2]
cat(system.time(parallel::mclapply(0:4, mc.cores = 2, function(k) {
  train <- fold != k
  fit <- cv.glmnet(x[train, ], y[train], family = "multinomial", nlambda = 8,
                   lambda.min.ratio = 0.03, foldid = as.integer(factor(fold[train])))
  predict(fit, x[!train, ], s = "lambda.min")
}))[["elapsed"]])
"""


def in_r(code, values, *columns):
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "values"), Path(folder, "sheet")
        values.tofile(files[0])
        np.savetxt(files[1], np.column_stack(columns))
        return rscript(READ + code, *files)[0]


def set_up(cohort):
    names, y = np.unique(cohort.samples["status"], return_inverse=True)
    task = Binary("1", "0") if len(names) == 2 else Multiclass(tuple(names))
    problem = Problem.plain(Matrix.of(cohort.values, min_sd=0.01), 1.0 * y, task, 0)
    problem = replace(problem, outputs=1 if len(names) == 2 else len(names))
    return problem, cross_validation(y, problem.groups, 5, np.random.default_rng(0))


def full_width():
    return simulate.methylation(120, 485_577, prevalence=2 / 3, missing=0.001, seed=11)


def once(problem, split, learners, pool):
    return Reruns.of(Nest(problem, split, learners, split.tested, pool), learners).merit[0]


def thousand():
    """Runs in a process of its own, for its peak memory."""
    problem, split = set_up(full_width())
    with workers(peers.WORKERS) as pool:
        list(permute(problem, split, LASSO, 40, pool))
        print(timed(lambda: list(permute(problem, split, LASSO, 1_000, pool)), repeats=1))


def two_classes(pool):
    cohort = full_width()
    problem, split = set_up(cohort)
    x, y = np.nan_to_num(cohort.values, nan=0.5).T.copy(), problem.y
    auc, ours = (
        once(problem, split, LASSO, pool),
        timed(partial(once, problem, split, LASSO, pool), 5),
    )
    _, peak, output = whole_process(sys.executable, __file__, "thousand")
    nulls = y[shuffles(problem, split, np.arange(5))]
    for name, peer, target in [
        ("hand-tuned scikit-learn", peers.hand_tuned, 100),
        ("bare script", peers.bare_script, 40),
    ]:
        job = f"Nested CV, 485,577 x 120 (AUC {auc:.3f}; theirs {peer(x, y, split.fold):.3f})"
        compare(job, ours, name, timed(partial(peer, x, y, split.fold), 5), 2)
        each = np.mean([timed(partial(peer, x, null, split.fold), 1) for null in nulls])
        job = f"1,000 nested permutations (peak {peak:.2f} GB)"
        compare(job, float(output), f"{name} (extrapolated)", 1_000 * each, target)


def path():
    for signal, markers in [("signal", 10), ("noise", 0)]:
        problem, _ = set_up(simulate.methylation(96, 2_000, n_markers=markers, seed=12))
        z = problem.x.standardized(problem.x.features)[0]
        null_model = Logistic().null_model(problem.y, problem.covariates)
        l1 = largest_penalty(z, null_model.residual) * np.geomspace(1, 0.01, 20)
        theirs = in_r(PATH, z, problem.y, null_model.loss.weight, np.resize(l1, 96))
        ours = timed(partial(fit_path, z, null_model, l1, 0 * l1, None), 51)
        compare(f"L1 logistic path, 96 x 2,000, 20 penalties, {signal}", ours, "glmnet", theirs, 2)


def several_classes(pool):
    """Both sides fit all features, at eight penalties down to 0.03 of the largest."""
    for n, width, classes in [(630, 5_000, 4), (460, 17_000, 7)]:
        cohort = simulate.subtypes(n, width, n_classes=classes, n_markers=10 * classes, effect=0.8)
        problem, split = set_up(cohort)
        ours = timed(partial(once, problem, split, [Sparse("lasso", KEEP_ALL)], pool))
        theirs = in_r(CLASSES, cohort.values, problem.y, split.fold)
        compare(f"Nested lasso, {classes} classes, {n} x {width:,}", ours, "cv.glmnet", theirs, 2)


if __name__ == "__main__":
    if sys.argv[1:] == ["thousand"]:
        thousand()
    else:
        with workers(peers.WORKERS) as threads:
            two_classes(threads)
            path()
            several_classes(threads)
