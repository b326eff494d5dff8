"""Ours beside other ways to a small panel, on the same folds: python benchmarks/league.py [SEED]

Each figure is the mean held-out AUC or C over two repeats of five stratified folds (seed 1 unless
given), on the public cohorts in PANELSMITH_DATA. Every second set was used to design `auto`, and
the others are reported apart. Differences are from the default, paired by set, with their standard
errors. `--ours` leaves the peers out. They need R with glmnet and survival, and the package abess.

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
from sklearn.feature_selection import VarianceThreshold, f_classif
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import panelsmith as ps

DATA = Path(os.environ.get("PANELSMITH_DATA", Path(__file__).parents[2] / "shared" / "data"))
EXPRESSION = ("alon", "chowdary", "golub", "gravier", "pomeroy", "singh", "west")
CLASSES = [
    *(DATA / "league/classes" / name for name in EXPRESSION),
    DATA / "blood/delfi",
    DATA / "blood/lucas",
    *sorted(DATA.glob("league/radiomics/*/")),
]
LEAST_EVENTS = 40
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
    cat(fit$nzero[fit$lambda == penalty], predict(fit, x[test, ], s = penalty), "")
  }
}
"""


def survival_sets():
    """The league's own, and the cohorts of `studies` that have enough events."""
    found = sorted(DATA.glob("league/survival/*/"))
    for path in sorted(DATA.glob("studies/*/*/samples.tsv")):
        sheet = pd.read_csv(path, sep="\t")
        if "event" in sheet and sheet["event"].sum() >= LEAST_EVENTS:
            found.append(path.parent)
    return found


def load(folder, survival):
    """Values of shape (samples, features), and labels or rows of (time, event)."""
    path = folder / "x.tsv.gz"
    x = pd.read_csv(path if path.exists() else folder / "features.tsv.gz", sep="\t", index_col=0).T
    sheet = pd.read_csv(folder / "samples.tsv", sep="\t", index_col=0).rename(str).loc[x.index]
    if survival:
        x = x[(sheet["time"] > 0) & sheet["event"].notna()]
        y = sheet.loc[x.index, ["time", "event"]].to_numpy(float)
    else:
        y = np.unique(sheet["label"], return_inverse=True)[1]
    return x.fillna(x.median()).loc[:, x.std() > 0].to_numpy(float), y


def concordance(y, scores):
    if y.ndim == 1:
        return roc_auc_score(y, scores)
    time, event = y.T
    comparable = (time[:, None] < time) & (event[:, None] > 0)
    return (np.sign(scores[:, None] - scores)[comparable].mean() + 1) / 2


def ours(x, y, new):
    """Yield each method's name, its scores and its number of markers."""
    survival = y.ndim == 2
    ways = {"auto": {}, "auto, no limit": {"max_panel": 0}}
    if survival:
        ways["distilled, 12"] = {"model": "distilled"}
    else:
        ways["auto, filled to 20"] = {"panel_size": 20}
    for name, options in ways.items():
        fitted = (ps.PanelCox if survival else ps.PanelClassifier)(**options).fit(x, y)
        scores = fitted.predict(new) if survival else fitted.decision_function(new)
        yield name, scores, len(fitted.features_)


def python_peers(x, y, new):
    import abess

    forest = RandomForestClassifier(300, random_state=0).fit(x, y)
    yield "forest, no limit", forest.predict_proba(new)[:, 1], x.shape[1]
    scaler = make_pipeline(VarianceThreshold(), StandardScaler()).fit(x)
    x = scaler.transform(x)
    new = scaler.transform(new)
    relevance = f_classif(x, y)[0]
    best = np.argsort(-relevance)[:2_000]
    order = best[mrmr(x[:, best[:500]], relevance[best[:500]], max(SIZES))]
    for size in SIZES:
        ridge = LogisticRegression().fit(x[:, order[:size]], y)
        yield f"mRMR, {size}", ridge.decision_function(new[:, order[:size]]), size
        subset = abess.LogisticRegression(support_size=[size]).fit(x[:, best], y)
        yield f"abess, {size}", new[:, best] @ subset.coef_, size


def mrmr(x, relevance, size):
    correlation = np.abs(np.corrcoef(x.T)).clip(min=1e-3)
    chosen = [relevance.argmax()]
    while len(chosen) < size:
        quotient = relevance / correlation[chosen].mean(axis=0)
        quotient[chosen] = -1
        chosen.append(quotient.argmax())
    return chosen


def glmnet(x, y, tests):
    """One R process for all folds; yields (name, fold, scores, markers)."""
    sizes = SIZES if y.ndim == 1 else (SIGNATURE,)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        x.tofile(folder / "x")
        np.savetxt(folder / "y", y)
        np.savetxt(folder / "tested", [np.isin(np.arange(len(y)), test) for test in tests])
        scores = iter(rscript(GLMNET, folder, *sizes))
    for fold, test in enumerate(tests):
        for size in sizes:
            markers = next(scores)
            yield f"glmnet, {size}", fold, np.fromiter(scores, float, len(test)), markers


def league(folder, survival, seed, peers):
    """Each method's mean concordance and number of markers on one set."""
    x, y = load(folder, survival)
    splitter = RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=seed)
    trains, tests = zip(*splitter.split(x, y[:, 1] if survival else y), strict=True)
    methods = [ours, python_peers] if peers and not survival else [ours]
    found = [
        (label, fold, scores, markers)
        for fold, (train, test) in enumerate(zip(trains, tests, strict=True))
        for method in methods
        for label, scores, markers in method(x[train], y[train], x[test])
    ]
    if peers:
        found += glmnet(x, y, tests)
    rows = [(label, concordance(y[tests[k]], scores), size) for label, k, scores, size in found]
    return pd.DataFrame(rows, columns=["method", "score", "markers"]).groupby("method").mean()


def summary(scores, markers):
    """Means over the sets, which are the columns, and the paired differences from the default."""
    differences = scores - scores.loc["auto"]
    columns = {
        "score": scores.mean(axis=1),
        "markers": markers.mean(axis=1),
        "difference": differences.mean(axis=1),
        "standard error": differences.sem(axis=1),
    }
    return pd.DataFrame(columns).round(4)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("seed", nargs="?", type=int, default=1)
    parser.add_argument("--ours", action="store_true")
    asked = parser.parse_args()
    for folders, survival in ((CLASSES, False), (survival_sets(), True)):
        results = {one.name: league(one, survival, asked.seed, not asked.ours) for one in folders}
        scores = pd.DataFrame({name: found["score"] for name, found in results.items()})
        markers = pd.DataFrame({name: found["markers"] for name, found in results.items()})
        print(scores.T.round(3).to_string())
        halves = {"all": slice(None), "design": slice(0, None, 2), "other": slice(1, None, 2)}
        for half, sets in halves.items():
            table = summary(scores.iloc[:, sets], markers.iloc[:, sets])
            print(f"\n{half} sets\n{table.to_string()}", flush=True)
