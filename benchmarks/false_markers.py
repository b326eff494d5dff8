"""How many of a panel's markers are false, and does the report know? A simulation study.

python benchmarks/false_markers.py [COHORTS]

Features are normal, and the first few carry the effect. In the correlated rows they fall into 50
blocks that share half of their variance. A marker is false if it is not associated with the
outcome, and did not enter for what it adds beside the others. A proxy has no effect, but is in the
block of a feature that causes the outcome. Each panel is scored on 1,000 new patients.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
from league import concordance

import panelsmith as ps

NEW = 1_000
ROWS = [  # outcome, samples, features, true markers, effect
    ("classes", 120, 5_000, 3, 1.2),
    ("classes", 120, 5_000, 5, 0.9),
    ("classes", 120, 5_000, 10, 0.8),
    ("classes", 300, 5_000, 5, 0.7),
    ("classes", 60, 5_000, 3, 1.6),
    ("classes", 600, 2_000, 6, 0.5),
    ("classes", 120, 5_000, 200, 0.35),
    ("classes", 120, 5_000, 0, 0),
    ("survival", 200, 2_000, 3, 0.6),
    ("survival", 300, 5_000, 5, 0.45),
    ("amount", 200, 2_000, 3, 0.6),
    ("amount", 300, 5_000, 5, 0.45),
]


def simulated(row, correlated, seed):
    """The values (samples, features) and the outcome's columns, the new patients last."""
    kind, n, width, n_true, effect = row
    rng = np.random.default_rng([seed, n, n_true])
    n += NEW
    x = rng.standard_normal((n, width), dtype=np.float32)
    if correlated:
        x = (x + rng.standard_normal((n, 50), dtype=np.float32)[:, np.arange(width) % 50]) / 2**0.5
    if kind == "classes":
        label = np.arange(n) % 2
        x[:, :n_true] += effect * label[:, None]
        return x, {"label": label}
    truth = effect * x[:, :n_true].sum(axis=1)
    if kind == "amount":
        return x, {"target": truth + rng.normal(size=n)}
    died = rng.exponential(np.exp(-truth))
    left = rng.exponential(2, n)
    return x, {"time": np.minimum(died, left), "event": 1 * (died < left)}


def figures(row, correlated, seed):
    x, outcome = simulated(row, correlated, seed)
    ids = pd.Index([f"S{k}" for k in range(len(x))], dtype=object)
    features = pd.DataFrame(index=pd.Index([f"g{j}" for j in range(x.shape[1])], dtype=object))
    sheet = pd.DataFrame(outcome, ids).astype(str)
    old, new = (
        ps.Cohort(np.ascontiguousarray(x[part].T), sheet[part], features, "log")
        for part in (slice(-NEW), slice(-NEW, None))
    )
    analyse = {
        "classes": partial(ps.classify, positive="1"),
        "survival": ps.survival,
        "amount": ps.regress,
    }[row[0]]
    result = analyse(old, **{name: name for name in outcome}, permutations=0, repeats=1, jobs=1)
    panel = result.panel
    predicted = result.model.predict(new, allow_shift=True)
    scores = predicted.filter(regex="^(probability_1|risk|predicted)$").iloc[:, 0].to_numpy(float)
    y = np.column_stack(list(outcome.values()))[-NEW:].squeeze()
    score = np.corrcoef(y, scores)[0, 1] ** 2 if "target" in outcome else concordance(y, scores)
    number = panel["feature"].str[1:].astype(int)
    no_effect = (number >= row[3]) & (panel["evidence"] != "beside others")
    proxy = no_effect & (number % 50 < row[3]) & (correlated and row[0] != "classes")
    return {
        "size": len(panel),
        "false": (no_effect & ~proxy).sum(),
        "proxies": proxy.sum(),
        "expected": panel["false_probability"].sum(),
        "beside others": (panel["evidence"] == "beside others").sum(),
        "guessed": (panel["evidence"] == "best guess").any(),
        "score": score,
    }


if __name__ == "__main__":
    seeds = range(100, 100 + int(sys.argv[1] if sys.argv[1:] else 20))
    means = {
        (*row, correlated): pd.DataFrame(figures(row, correlated, seed) for seed in seeds).mean()
        for correlated in (False, True)
        for row in ROWS
    }
    print(pd.DataFrame(means).T.round(3).to_string())
