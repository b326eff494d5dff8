"""The nested procedure as others would write it: top 2,000 by F, then L1 logistic regression."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

TOP = 2000
C = (0.03, 0.1, 0.3, 1, 10)
WORKERS = 2


def lasso(c):
    return LogisticRegression(
        l1_ratio=1, C=c, solver="liblinear", class_weight="balanced", random_state=0
    )


def lean_f(x, y):
    """A monotone stand-in for ANOVA's F: two passes over float32, and no p-values."""
    centred = (y - y.mean()).astype(np.float32)
    variance = np.einsum("ij,ij->j", x, x) / len(x) - x.mean(axis=0) ** 2
    return (centred @ x) ** 2 / np.maximum(variance, 1e-12)


def hand_tuned(x, y, fold):
    """scikit-learn's parts in float32 on imputed data, screening once for each inner fold."""

    def fit(train, test, cs):
        rows = x[train]
        select = SelectKBest(lean_f, k=TOP).fit(rows, y[train])
        kept = select.get_support(indices=True)
        scale = StandardScaler().fit(rows[:, kept])
        z, held = scale.transform(rows[:, kept]), scale.transform(x[:, kept][test])
        return [
            roc_auc_score(y[test], lasso(c).fit(z, y[train]).decision_function(held)) for c in cs
        ]

    return _nested(fit, fold)


def bare_script(x, y, fold):
    """An expert's script: a NumPy screen that copies nothing, liblinear in threads, no imputing."""
    squares = x * x

    def fit(train, test, cs):
        weight = (train / train.sum()).astype(np.float32)
        mean, product = np.stack([weight, weight * (y - y[train].mean())]).astype(np.float32) @ x
        variance = np.maximum(weight @ squares - mean**2, 1e-12)
        kept = np.argpartition(product**2 / variance, -TOP)[-TOP:]
        z = (x[:, kept] - mean[kept]) / np.sqrt(variance[kept])
        fits = [lasso(c).fit(z[train], y[train]) for c in cs]
        return [roc_auc_score(y[test], model.decision_function(z[test])) for model in fits]

    return _nested(fit, fold)


def _nested(fit, fold):
    folds = range(fold.max() + 1)
    pairs = [(o, i) for o in folds for i in folds if o != i]
    with threadpool_limits(1), ThreadPoolExecutor(WORKERS) as pool:
        inner = pool.map(lambda p: fit(~np.isin(fold, p), fold == p[1], C), pairs)
        best = np.reshape(list(inner), (len(folds), -1, len(C))).mean(axis=1).argmax(axis=1)
        return np.mean(list(pool.map(lambda o: fit(fold != o, fold == o, [C[best[o]]]), folds)))
