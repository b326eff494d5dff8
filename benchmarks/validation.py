"""Check ``validate`` in several cohorts: python benchmarks/validation.py coverage random speed

coverage  How often the pooled interval, and the range for a next cohort, hold the truth.
random    The share of random panels that do as well as a planted panel, and as an ordinary one.
speed     Six glioma cohorts, two rivals and 1,000 random panels, against the same loop in R.
"""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtri

import panelsmith as ps
from panelsmith.describe import pooling
from panelsmith.stats.influence import concordance
from panelsmith.stats.pairs import status_pairs

DATA = Path(os.environ.get("PANELSMITH_DATA", "../shared/data"))
SIGNATURES = {
    "own": {"CHI3L1": 0.5, "TIMP1": 0.3, "IGFBP2": 0.4, "PDPN": 0.2, "OLIG2": -0.3},
    "proliferation": {"TOP2A": 1, "MKI67": 1, "CCNB1": 1},
    "mesenchymal": {"VEGFA": 1, "CD44": 1, "SERPINE1": 1},
}
# What an analyst writes for the same figures and plots. Nearly all its time goes to a stratified
# Cox model for each random panel and each cohort left out.
LOOP_IN_R = """
suppressMessages({library(survival); library(metafor)})
args <- commandArgs(TRUE)
cohorts <- lapply(list.files(args[1], full.names = TRUE), function(folder) {
  x <- t(read.delim(file.path(folder, "features.tsv.gz"), row.names = 1, check.names = FALSE))
  d <- read.delim(file.path(folder, "samples.tsv"), colClasses = c(sample = "character"))
  list(z = scale(x[d$sample, ]), y = Surv(d$time, d$event))
})
tables <- lapply(args[-1], read.delim)
c_index <- function(cohort, score) concordance(cohort$y ~ score, reverse = TRUE, influence = 1)
cross_validated <- function(y, x) mean(replicate(3, {
  fold <- sample(rep_len(1:5, nrow(x)))
  score <- numeric(nrow(x))
  for (k in 1:5) {
    held <- fold == k
    score[held] <- x[held, , drop = FALSE] %*% coef(coxph(y[!held] ~ x[!held, ]))
  }
  coef(concordance(y ~ score + strata(fold), reverse = TRUE))
}))
scored <- lapply(tables, function(t) lapply(cohorts, function(cohort) {
  c(cohort$z[, t$feature] %*% t$weight)
}))
own <- Map(c_index, cohorts, scored[[1]])
value <- sapply(own, coef)
fit <- rma(qlogis(value), sapply(own, vcov) / (value * (1 - value))^2, test = "knha")
for (rival in scored[-1]) {
  theirs <- Map(c_index, cohorts, rival)
  paired <- mapply(function(a, b) sum((a$dfbeta - b$dfbeta)^2), own, theirs)
  rma(value - sapply(theirs, coef), paired, test = "knha")
  Map(function(cohort, a, b) {
    both <- cbind(a, b)
    coxph(cohort$y ~ both)
    sapply(list(1, 2, 1:2), function(terms) cross_validated(cohort$y, both[, terms, drop = FALSE]))
  }, cohorts, scored[[1]], rival)
}
svg(tempfile(), onefile = TRUE)
forest(fit)
invisible(Map(function(cohort, s) plot(survfit(cohort$y ~ I(s > median(s)))), cohorts, scored[[1]]))
z <- do.call(rbind, lapply(cohorts, `[[`, "z"))
z[is.na(z)] <- 0
y <- do.call(c, lapply(cohorts, `[[`, "y"))
study <- rep(seq_along(cohorts), sapply(cohorts, function(cohort) nrow(cohort$z)))
set.seed(1)
random <- replicate(1000, {
  x <- z[, sample(setdiff(colnames(z), tables[[1]]$feature), nrow(tables[[1]]))]
  each <- sapply(seq_along(cohorts), function(k) {
    rest <- study != k
    score <- c(x[!rest, ] %*% coef(coxph(y[rest] ~ x[rest, ] + strata(study[rest]))))
    coef(concordance(y[!rest] ~ score, reverse = TRUE))
  })
  weighted.mean(qlogis(each), weights(fit))
})
cat(plogis(c(fit$b)), mean(random >= c(fit$b)), plogis(median(random)))
"""


def simulated_auc(true_auc, n, random):
    """One simulated cohort's AUC with its interval, as ``validate`` gives it among several."""
    case = np.arange(n) < round(n * random.uniform(0.25, 0.6))
    score = random.normal(size=n) + np.sqrt(2) * ndtri(true_auc) * case
    found = concordance(status_pairs(1.0 * case[None]), score, np.zeros(n, int))
    return pooling.interval(found, np.arange(n), pooling.LOGIT)


def coverage(runs=1000):
    print("cohorts  mean AUC  SD of logits  pooled interval  next cohort")
    random = np.random.default_rng(0)
    designs = [(2, 0.75, 0.4), (3, 0.75, 0.4), (6, 0.75, 0.2), (6, 0.75, 0.4), (6, 0.9, 0.4)]
    for n_cohorts, mean, spread in [*designs, (12, 0.65, 0.4)]:
        covered = np.zeros(2)
        for _ in range(runs):
            *truths, in_next = expit(random.normal(logit(mean), spread, n_cohorts + 1))
            each = [simulated_auc(auc, random.integers(40, 300), random) for auc in truths]
            found = pooling.meta_analysis(each, pooling.LOGIT).record("auc")
            predicted = n_cohorts > 2 and found.prediction_low <= in_next <= found.prediction_high
            covered += found.low <= mean <= found.high, predicted
        pooled, following = covered / runs
        next_cohort = f"{following:11.1%}" if n_cohorts > 2 else ""
        print(f"{n_cohorts:7}  {mean:8}  {spread:12}  {pooled:15.1%}  {next_cohort}", flush=True)


def simulated_genes(seed, loadings, n=120):
    """Simulated survival, with a hazard that each gene goes with by its loading."""
    random = np.random.default_rng(seed)
    risk = random.normal(size=n)
    values = 8 + random.normal(size=(len(loadings), n)) + np.outer(loadings, risk)
    ids = [f"P{seed}-x{k}" for k in range(n)]
    time, end = random.exponential([np.exp(-0.8 * risk), np.full(n, 2.0)])
    sheet = pd.DataFrame({"sample": ids, "time": np.minimum(time, end), "event": 1 * (time < end)})
    genes = [f"G{k}" for k in range(len(loadings))]
    return ps.read(pd.DataFrame(values, genes, ids), samples=sheet)


def random(runs=20):
    panel = pd.DataFrame({"feature": [f"G{k}" for k in range(10)], "weight": 1.0})
    genes = np.arange(500)
    signals = {"planted": 0.5 * (genes < 10), "shared by 95%": 0.5 * (genes < 475)}
    print("signal         cohorts  median p  largest p  called not special")
    for name, loadings in signals.items():
        for n_cohorts in (1, 3):
            shares = []
            called = 0
            for run in range(runs):
                cohorts = [simulated_genes(10 * run + k, loadings) for k in range(n_cohorts)]
                found = ps.validate(panel, cohorts, time="time", event="event", jobs=1)
                shares.append(found.random_signatures.p)
                called += "It is not special" in repr(found)
            row = f"{np.median(shares):8.3f}  {max(shares):9.3f}  {called} of {runs}"
            print(f"{name:13}  {n_cohorts:7}  {row}", flush=True)


def cpu_seconds(*command):
    """Run a command; return its CPU seconds and what it printed."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    ran = subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, ran.stdout


def speed():
    root = DATA / "studies" / "glioma_survival"
    with tempfile.TemporaryDirectory() as folder:
        own, *rivals = tables = [Path(folder, f"{name}.tsv") for name in SIGNATURES]
        for path, weights in zip(tables, SIGNATURES.values(), strict=True):
            pd.Series(weights, name="weight").to_csv(path, sep="\t", index_label="feature")
        words = ["validate", own, "--time", "time", "--event", "event", "--out", f"{folder}/out"]
        for study in sorted(root.iterdir()):
            words += [f"{study.name}={study}/features.tsv.gz", "--samples", study / "samples.tsv"]
        words += [word for rival in rivals for word in ("--against", rival)]
        command = [sys.executable, "-m", "panelsmith", *words, "--force"]
        ours = min(cpu_seconds(*command)[0] for _ in range(2))  # the first may compile
        found = ps.load_result(f"{folder}/out")
        script = Path(folder, "loop.R")
        script.write_text(LOOP_IN_R)
        theirs, printed = cpu_seconds("Rscript", script, root, *tables)
    panels = found.random_signatures
    print("            CPU s  pooled C, share of random panels as good, their median")
    print(
        f"panelsmith  {ours:5.1f}  {found.meta_analysis.value:.7f} {panels.p} {panels.median:.7f}"
    )
    print(f"R           {theirs:5.1f}  {printed}\n{theirs / ours:.1f} times as fast")


if __name__ == "__main__":
    for name in sys.argv[1:]:
        {"coverage": coverage, "random": random, "speed": speed}[name]()
