"""The two genome-wide scans beside R, on simulated cohorts: python benchmarks/scans.py

Ours uses every core and R one, as limma and coxph.fit do. Reading and compiling are left out on
both sides. limma's ordinary fits run whole; R's loops over features run on a part and are scaled.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from harness import compare, rscript, timed

from panelsmith import simulate
from panelsmith.parallel import workers
from panelsmith.stats.cox import cox_scan
from panelsmith.stats.linear import linear_scan

READ = """
files <- commandArgs(TRUE)
sheet <- as.matrix(read.table(files[2]))
x <- matrix(readBin(files[1], "double", file.size(files[1]) / 4, size = 4), nrow(sheet))
"""
LIMMA = """
x <- t(x); class <- sheet[, 1]; block <- factor(sheet[, 2]); covariates <- sheet[, -(1:2)]
design <- model.matrix(~{terms}); invisible(loadNamespace("limma"))
seconds <- system.time(fit <- limma::eBayes(limma::lmFit(x, design)))[["elapsed"]]
cat(seconds, sprintf("%.12g", fit$t[1:200, "class"]))
"""
COXPH = """
library(survival); y <- Surv(sheet[, 1], sheet[, 2]); control <- coxph.control()
covariates <- sheet[, -(1:2), drop = FALSE]; z <- numeric(ncol(x)); gaps <- anyNA(x)
adjusted <- ncol(covariates) > 0
seconds <- system.time(for (j in seq_along(z)) {
  v <- x[, j, drop = FALSE]; outcome <- y
  if (adjusted) v <- cbind(v, covariates)
  if (gaps && anyNA(v)) { seen <- !is.na(v[, 1]); v <- v[seen, , drop = FALSE]; outcome <- y[seen] }
  fit <- coxph.fit(v, outcome, NULL, NULL, NULL, control, NULL, "efron", NULL, resid = FALSE)
  z[j] <- fit$coefficients[1] / sqrt(fit$var[1])
})[["elapsed"]]
cat(seconds, sprintf("%.12g", z[1:200]))
"""


def in_r(code, values, sheet):
    """Run `code` on the values and the sheet; return its seconds and its first statistics."""
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "values"), Path(folder, "sheet")
        values.tofile(files[0])
        np.savetxt(files[1], np.column_stack(sheet))
        seconds, *statistics = rscript(READ + code, *files)
    return seconds, np.array(statistics)


def peer_name(name, part, whole):
    return name if part >= whole else f"{name} (extrapolated from {part:,} features)"


def with_gaps(values, share=0.001):
    values = values.copy()
    holes = np.random.default_rng(0).integers(values.size, size=round(share * values.size))
    values.ravel()[holes] = np.nan
    return values


def linear(n_features, part, pool):
    cohort = simulate.methylation(120, n_features, paired=True)
    classes, pairs = np.arange(120) % 2, np.arange(120) // 2
    covariates = np.random.default_rng(0).standard_normal((120, 3))
    gappy = with_gaps(cohort.values)
    for name, values, terms, options in [
        ("plain", cohort.values, "class", {}),
        ("paired", cohort.values, "block + class", {"blocks": pairs}),
        ("3 covariates", cohort.values, "covariates + class", {"covariates": covariates}),
        ("0.1% missing", gappy, "class", {}),
        ("paired, 0.1% missing", gappy, "block + class", {"blocks": pairs}),
    ]:
        scan = partial(linear_scan, classes=classes, pool=pool, **options)
        sample = values[:part] if values is gappy else values
        seconds, t = in_r(LIMMA.format(terms=terms), sample, [classes, pairs, covariates])
        error = np.abs(scan(sample).t[:200, 0] - t).max()
        peer = peer_name("limma", len(sample), n_features)
        job = f"Moderated t, {n_features:,} x 120, {name} (t within {error:.0e})"
        compare(job, timed(partial(scan, values)), peer, seconds * n_features / len(sample), 3)


def cox(n_features, part, pool):
    cohort = simulate.survival(555, n_features, event_rate=0.15)
    time, event, age = cohort.samples[["OS.time", "OS", "age"]].astype(float).to_numpy().T
    clinical = np.c_[age, np.random.default_rng(0).integers(1, 5, 555)]
    for name, gaps, covariates in [
        ("plain", False, clinical[:, :0]),
        ("0.1% missing", True, clinical[:, :0]),
        ("2 covariates", False, clinical),
    ]:
        values = with_gaps(cohort.values) if gaps else cohort.values
        scan = partial(cox_scan, time=time, event=event, covariates=covariates, pool=pool)
        sample = values[:part]
        seconds, z = in_r(COXPH, sample, [time, event, covariates])
        error = np.abs(scan(sample).z[:200] - z).max()
        peer = peer_name("coxph.fit loop", len(sample), n_features)
        size = f"{n_features:,} x 555, {event.sum():.0f} events"
        job = f"Cox scan, {size}, {name} (z within {error:.0e})"
        compare(job, timed(partial(scan, values)), peer, seconds * n_features / len(sample), 40)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["linear", "cox"])
    parser.add_argument("--features", type=int, help="instead of the full width; 200 or more")
    parser.add_argument("--part", type=int, default=10_000, help="features in R's loops")
    arguments = parser.parse_args()
    with workers() as threads:
        for benchmark, width in [(linear, 485_577), (cox, 456_344)]:
            if arguments.only in (None, benchmark.__name__):
                benchmark(arguments.features or width, arguments.part, threads)
