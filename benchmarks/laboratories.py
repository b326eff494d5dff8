"""Do panels hold in another laboratory? python benchmarks/laboratories.py [PART...]

real: on the collections of PANELSMITH_DATA/studies, with default settings. "Left out" trains on
all other studies, and "largest" validates a model of the largest study in each other one. A figure
is the mean over studies of the AUC, the C or the balanced accuracy within the study. `--model`
names another model.

simulated: laboratories that shift each marker by a normal amount with an SD of 1, and stretch it by
a factor whose logarithm has an SD of 0.3. The model has an AUC of about 0.95 at home, and is
adapted on samples with another share of cases.

alone: patients scored one at a time by a model that was not adapted.
"""

import argparse
import os
from pathlib import Path

import numpy as np
import pandas as pd
from league import concordance

import panelsmith as ps

DATA = Path(os.environ.get("PANELSMITH_DATA", Path(__file__).parents[2] / "shared" / "data"))
FOLLOWED = {"time": "time", "event": "event"}
COLLECTIONS = {
    "prostate_tumour": {"label": "label", "positive": "Tumor"},
    "crc_microbiome": {"label": "label", "positive": "CRC"},
    "glioma_survival": FOLLOWED,
    "breast_survival": FOLLOWED,
    "lymphoma_survival": FOLLOWED,
}
QUICK = {"permutations": 0, "repeats": 1}
N_MARKERS = 8
EFFECT = 0.85  # of each marker, in SDs


def studies_of(collection):
    """Each study's cohort, by its name."""
    folders = sorted((DATA / "studies" / collection).glob("*/"))
    return {
        one.name: ps.read(one / "features.tsv.gz", samples=one / "samples.tsv") for one in folders
    }


def figures(table, positive):
    """The concordance of a table of predictions, and for classes its balanced accuracy."""
    if positive is None:
        y = table[["time", "event"]].to_numpy(float)
        return concordance(y, table["risk"].to_numpy(float)), np.nan
    case = (table["observed"] == positive).to_numpy()
    right = table["call"] == table["observed"]
    scores = table[f"probability_{positive}"].astype(float).fillna(0.5)
    return concordance(case, scores), (right[case].mean() + right[~case].mean()) / 2


def real(model):
    rows = []
    for collection, outcome in COLLECTIONS.items():
        analyse = ps.classify if "label" in outcome else ps.survival
        studies = studies_of(collection)
        positive = outcome.get("positive")
        across = analyse(list(studies.values()), **outcome, **QUICK, model=model)
        left_out = [figures(own, positive) for _, own in across.predictions.groupby("fold")]
        largest = max(studies, key=lambda name: len(studies[name].samples))
        one = analyse(studies.pop(largest), **outcome, **QUICK, model=model)
        checked = (
            ps.validate(one.model, other, **outcome, shared_ids="different")
            for other in studies.values()
        )
        from_one = [
            figures(
                each.predictions.dropna(subset="call").query("call != 'no call'")
                if positive is None
                else each.predictions,
                positive,
            )
            for each in checked
        ]
        for way, found in (("left out", left_out), ("largest", from_one)):
            rows += [(way, collection, *each) for each in found]
    table = pd.DataFrame(rows, columns=["way", "collection", "score", "balanced accuracy"])
    by_collection = table.groupby(["way", "collection"], sort=False)
    means = by_collection.mean()
    errors = (by_collection.sem() ** 2).groupby("way").agg(lambda v: v.sum() ** 0.5 / v.count())
    print(means.unstack("collection").round(3).T.to_string())
    overall = means.groupby("way").mean().join(errors.add_suffix(", SE over studies"))
    print(overall.round(3).to_string(), flush=True)

    subtypes = studies_of("breast_methylation_subtype")
    trained = ps.classify(subtypes["tcga_450k"], label="label", **QUICK, model=model)
    print(ps.validate(trained.model, subtypes["gse72245"], label="label").metrics["accuracy"])
    outcome = {"label": "label", "positive": "R"}
    print(ps.classify(list(studies_of("immunotherapy").values()), **outcome, **QUICK, model=model))


def laboratory(rng, n, share, shift=0.0, scale=1.0, name="S"):
    """A simulated cohort of 200 features, of which the first few mark the cases."""
    case = np.arange(n) < round(share * n)
    x = rng.normal(size=(n, 200))
    x[:, :N_MARKERS] += np.outer(case, EFFECT * (-1.0) ** np.arange(N_MARKERS))
    ids = pd.Index([f"{name}{k}" for k in range(n)], dtype=object)
    samples = pd.DataFrame({"status": np.where(case, "Tumor", "Normal")}, ids)
    features = pd.DataFrame(index=pd.Index([f"gene{j}" for j in range(200)], dtype=object))
    return ps.Cohort(
        np.ascontiguousarray((8 + shift + scale * x).T, np.float32), samples, features, "log"
    )


def rates(model, cohort):
    """The sensitivity and the specificity; a patient without a call counts as wrong."""
    status = cohort.samples["status"].to_numpy()
    right = model.predict(cohort, allow_shift=True)["call"].to_numpy() == status
    return np.array([right[status == "Tumor"].mean(), right[status == "Normal"].mean()])


def simulated(runs):
    rows = []
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        model = ps.classify(laboratory(rng, 200, 0.5), label="status", **QUICK).model
        home = rates(model, laboratory(rng, 4_000, 0.5))
        lab = {"shift": rng.normal(size=200), "scale": np.exp(rng.normal(0, 0.3, 200))}
        later = laboratory(rng, 4_000, 0.5, **lab)
        for n in (100, 20):
            for share in (0.0, 0.05, 0.5, 0.95):
                adapted = ps.adapt(model, laboratory(rng, n, share, **lab), controls=not share)
                errors = np.abs(rates(adapted.model, later) - home)
                trusted = adapted.scales[0].trusted
                rows.append((n, share, *errors, not trusted, trusted and errors.max() > 0.15))
    columns = ["samples", "cases", "sensitivity", "specificity", "distrusted", "off, unflagged"]
    print(pd.DataFrame(rows, columns=columns).groupby(columns[:2]).mean().round(3), flush=True)


def no_calls(model, cohort, rows):
    every = np.arange(len(cohort.features))
    alone = (model.predict(cohort.subset(np.array([row]), every)) for row in rows)
    return sum(table["call"].item() == "no call" for table in alone)


def one_by_one():
    studies = studies_of("glioma_survival")
    model = ps.survival(studies["freije"], **FOLLOWED, **QUICK).model
    print("Nutt's 50 patients without a call:", no_calls(model, studies["nutt"], range(50)))
    for collection, outcome in COLLECTIONS.items():
        analyse = ps.classify if "label" in outcome else ps.survival
        cohort = max(studies_of(collection).values(), key=lambda one: len(one.samples))
        cohort = studies["freije"] if collection == "glioma_survival" else cohort
        fold = np.random.default_rng(0).permutation(len(cohort.samples)) % 5
        count = 0
        for k in range(5):
            training = cohort.subset(np.flatnonzero(fold != k), np.arange(len(cohort.features)))
            model = analyse(training, **outcome, **QUICK).model
            count += no_calls(model, cohort, np.flatnonzero(fold == k))
        print(f"{collection}, held out at home: {count} of {len(fold)} without a call", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=["real", "simulated", "alone"])
    parser.add_argument("--model")
    parser.add_argument("--runs", type=int, default=100)
    asked = parser.parse_args()
    if "real" in asked.parts:
        real(asked.model)
    if "simulated" in asked.parts:
        simulated(asked.runs)
    if "alone" in asked.parts:
        one_by_one()
