"""Ours beside other ways to a small panel, on the same folds: python benchmarks/league.py [SEED]

Each figure is the mean held-out AUC or C over two repeats of five stratified folds (seed 1 unless
given), on the public cohorts in PANELSMITH_DATA. `--ours` leaves the peers out. They need R with
glmnet and survival, and the Python package abess.

- glmnet is cv.glmnet (5 folds, its default loss) at its best penalty within the size.
- mRMR is the F-to-correlation quotient among the 500 features of largest F, refitted by ridge.
- abess has a support of the size, among the 2,000 features of largest F.
- The forest has 300 trees on every feature.
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import rscript
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.preprocessing import StandardScaler

import panelsmith as ps

DATA = Path(os.environ.get("PANELSMITH_DATA", Path(__file__).parents[2] / "shared" / "data"))
EXPRESSION = ("alon", "chowdary", "golub", "gravier", "pomeroy", "singh", "west")
CLASSES = [*(f"league/classes/{name}" for name in EXPRESSION), "blood/delfi", "blood/lucas"]
SURVIVAL = [
    f"league/survival/{name}" for name in ("aml_bull", "dataovarian1", "dbcd", "dlbcl", "gse4335")
]
SIZES = (10, 20)
SIGNATURE = 12
GLMNET = """
suppressMessages({library(glmnet); library(survival)})
arguments <- commandArgs(TRUE); folder <- arguments[1]; sizes <- as.integer(arguments[-1])
y <- as.matrix(read.table(file.path(folder, "y")))
tested <- as.matrix(read.table(file.path(folder, "tested"))) > 0
x <- file.path(folder, "x")
x <- matrix(readBin(x, "double", file.size(x) / 8), nrow(y), byrow = TRUE)
family <- if (ncol(y) == 2) "cox" else "binomial"
set.seed(1)
for (fold in seq_len(nrow(tested))) {
  test <- tested[fold, ]
  outcome <- if (family == "cox") Surv(y[!test, 1], y[!test, 2]) else y[!test, 1]
  fit <- suppressWarnings(
    cv.glmnet(x[!test, ], outcome, family = family, nfolds = 5, dfmax = 2 * max(sizes)))
  for (size in sizes) {
    penalty <- fit$lambda[which.min(ifelse(fit$nzero <= size, fit$cvm, Inf))]
    cat(predict(fit, x[test, ], s = penalty), "")
  }
}
"""


def load(name):
    """Values of shape (samples, features), and labels or rows of (time, event)."""
    x = pd.read_csv(DATA / name / "x.tsv.gz", sep="\t", index_col=0).T
    sheet = pd.read_csv(DATA / name / "samples.tsv", sep="\t", index_col=0).loc[x.index]
    if "label" in sheet:
        y = np.unique(sheet["label"], return_inverse=True)[1]
    else:
        x = x[sheet["time"] > 0]
        y = sheet.loc[x.index, ["time", "event"]].to_numpy(float)
    return x.fillna(x.median()).loc[:, x.std() > 0].to_numpy(float), y


def concordance(y, scores):
    if y.ndim == 1:
        return roc_auc_score(y, scores)
    time, event = y.T
    comparable = (time[:, None] < time) & (event[:, None] > 0)
    return (np.sign(scores[:, None] - scores)[comparable].mean() + 1) / 2


def ours(x, y, new):
    if y.ndim == 2:
        yield f"auto, {SIGNATURE}", ps.PanelCox().fit(x, y).predict(new)
        yield f"distilled, {SIGNATURE}", ps.PanelCox(model="distilled").fit(x, y).predict(new)
        yield "auto, no limit", ps.PanelCox(max_panel=0).fit(x, y).predict(new)
        return
    for size in (*SIZES, 0):
        fitted = ps.PanelClassifier(max_panel=size).fit(x, y)
        yield f"auto, {size or 'no limit'}", fitted.decision_function(new)


def python_peers(x, y, new):
    import abess

    forest = RandomForestClassifier(300, random_state=0).fit(x, y)
    yield "forest, no limit", forest.predict_proba(new)[:, 1]
    scaler = StandardScaler().fit(x)
    x = scaler.transform(x)
    new = scaler.transform(new)
    with np.errstate(invalid="ignore"):
        relevance = np.nan_to_num(f_classif(x, y)[0])
    best = np.argsort(-relevance)[:2_000]
    order = best[mrmr(x[:, best[:500]], relevance[best[:500]], max(SIZES))]
    for size in SIZES:
        ridge = LogisticRegression().fit(x[:, order[:size]], y)
        yield f"mRMR, {size}", ridge.decision_function(new[:, order[:size]])
        subset = abess.LogisticRegression(support_size=[size]).fit(x[:, best], y)
        yield f"abess, {size}", new[:, best] @ subset.coef_


def mrmr(x, relevance, size):
    correlation = np.abs(np.corrcoef(x.T)).clip(min=1e-3)
    chosen = [relevance.argmax()]
    while len(chosen) < size:
        quotient = relevance / correlation[chosen].mean(axis=0)
        quotient[chosen] = -1
        chosen.append(quotient.argmax())
    return chosen


def glmnet(x, y, tests):
    """One R process for all folds; yields (name, fold, scores)."""
    sizes = SIZES if y.ndim == 1 else (SIGNATURE,)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        x.tofile(folder / "x")
        np.savetxt(folder / "y", y)
        np.savetxt(folder / "tested", [np.isin(np.arange(len(y)), test) for test in tests])
        scores = iter(rscript(GLMNET, folder, *sizes))
    for fold, test in enumerate(tests):
        for size in sizes:
            yield f"glmnet, {size}", fold, np.fromiter(scores, float, len(test))


def league(name, seed, peers):
    x, y = load(name)
    splitter = RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=seed)
    trains, tests = zip(*splitter.split(x, y if y.ndim == 1 else y[:, 1]), strict=True)
    methods = [ours, python_peers] if peers and y.ndim == 1 else [ours]
    found = [
        (label, fold, scores)
        for fold, (train, test) in enumerate(zip(trains, tests, strict=True))
        for method in methods
        for label, scores in method(x[train], y[train], x[test])
    ]
    if peers:
        found += glmnet(x, y, tests)
    rows = [(label, concordance(y[tests[fold]], scores)) for label, fold, scores in found]
    return pd.DataFrame(rows).groupby(0)[1].mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("seed", nargs="?", type=int, default=1)
    parser.add_argument("--ours", action="store_true")
    asked = parser.parse_args()
    for names in (CLASSES, SURVIVAL):
        columns = {Path(name).name: league(name, asked.seed, not asked.ours) for name in names}
        table = pd.DataFrame(columns).rename_axis(None)
        print(table.assign(mean=table.mean(axis=1)).round(3).to_string(), end="\n\n", flush=True)
