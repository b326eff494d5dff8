"""Every pair of options through train, save, predict, validate and recalibrate.

The cohorts are simulated, and each command after training is given only what a user must give.
"""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import expit, logit

import panelsmith as ps

CLASSES = ("two classes", "three classes", "origin")
FOLLOWED = ("survival", "competing")
METHYLATION = ("beta", "percent", "m-value", "reads")
AMOUNTS = ("counts", "tpm", "log", "intensity", "ct")
FACTORS = {
    "outcome": (*CLASSES, *FOLLOWED, "amount"),
    "assay": (*METHYLATION, *AMOUNTS, "table"),
    "model": (
        *("auto", "lasso", "elastic-net", "ridge", "forest", "svm", "boosting", "bayes"),
        *("distilled", "subsets"),
    ),
    "signal_in": ("the only type", "the first type", "the second type", "both types"),
    "regions": (False, True),
    "reference": (False, True),
    "batches": (None, "plates", "combat", "studies"),
    "covariates": (None, "age", "age,stage"),
    "chosen_on": (None, "other", "these"),
}
OUTCOMES = {
    "two classes": (ps.classify, {"label": "status"}, {}),
    "three classes": (ps.classify, {"label": "kind"}, {}),
    "origin": (ps.classify, {"label": "kind"}, {"negative": "healthy", "origin": True}),
    "survival": (ps.survival, {"time": "days", "event": "died"}, {}),
    "competing": (ps.survival, {"time": "days", "event": "cause", "competing": 2}, {}),
    "amount": (ps.regress, {"target": "burden"}, {}),
}
QUICK = {"permutations": 0, "repeats": 1, "folds": 3, "jobs": 1}
N_SAMPLES = 120
N_UNITS = 12  # genes, or runs of three CpGs; the first four mark the disease
REFERENCE = ["GENE10", "GENE11"]


@dataclass(frozen=True)
class Case:
    outcome: str
    assay: str
    model: str
    signal_in: str
    regions: bool
    reference: bool
    batches: str | None
    covariates: str | None
    chosen_on: str | None

    def __str__(self):
        shown = (name if value is True else value for name, value in vars(self).items())
        return ", ".join(filter(None, shown))

    @property
    def is_documented(self):
        """Whether the manual offers this combination."""
        only_for = {
            "forest": (*CLASSES, "amount"),
            "boosting": (*CLASSES, "amount"),
            "svm": CLASSES,
            "bayes": ("two classes",),
            "distilled": FOLLOWED,
            "subsets": FOLLOWED,
        }
        return (
            self.outcome in only_for.get(self.model, FACTORS["outcome"])
            and (self.assay in METHYLATION or not self.regions)
            and (self.assay in AMOUNTS or not self.reference)
            and (self.outcome, self.chosen_on) != ("origin", "these")
        )

    @property
    def pairs(self):
        return set(combinations(vars(self).items(), 2))


def cases(seed=0):
    """A short list of cases that holds every documented pair, the most telling first."""
    rng = np.random.default_rng(seed)
    drawn = (
        Case(*(levels[rng.integers(len(levels))] for levels in FACTORS.values()))
        for _ in range(12_000)
    )
    left = {case: case.pairs for case in drawn if case.is_documented}
    while left:
        best = max(left, key=lambda case: len(left[case]))
        yield best
        covered = left[best]
        left = {case: rest for case, pairs in left.items() if (rest := pairs - covered)}


def simulated(case, seed):
    """The arguments that give one cohort: its data, its sheet, and any second data type."""
    rng = np.random.default_rng(seed)
    ids = pd.Index([f"site{seed}-x{k:03}" for k in range(N_SAMPLES)], name="sample")
    kind = rng.permutation(N_SAMPLES) % 3
    sheet = _sheet(case, kind, rng).set_axis(ids)
    z = rng.normal(size=(2, N_UNITS, N_SAMPLES))
    carriers = {"the second type": [1], "both types": [0, 1]}.get(case.signal_in, [0])
    for k in carriers:
        z[k, :4] += 2.0 * (kind > 0)
        z[k, :2] += 2.0 * (kind == 2)
    if case.batches:
        z[0] += 0.5 * (sheet.iloc[:, -1] == "B").to_numpy()
    given = {"data": _measured(case.assay, z[0], ids, rng), "samples": sheet.reset_index()}
    if case.signal_in != "the only type":
        names = [f"PROT{k}" for k in range(N_UNITS)]
        given["with_"] = {"protein": pd.DataFrame(z[1].T.round(4), ids, names).reset_index()}
    return given


def _sheet(case, kind, rng):
    """Only the case's own outcome, since the others would be asked about as its copies."""
    n = len(kind)
    time = rng.exponential(900 * np.exp(-0.9 * kind))
    end = rng.uniform(600, 1500, n)
    other = rng.exponential(3_000, n)  # the time of a competing event, which no marker tells
    cause = np.argmin([end, time, other], axis=0)
    columns = {
        "status": np.where(kind > 0, "Tumor", "Normal"),
        "kind": np.array(["healthy", "colon", "lung"])[kind],
        "days": np.min([end, time, other], axis=0).round() + 1,
        "died": 1 * (cause > 0),
        "cause": cause,
        "burden": (10 + 3 * kind + rng.normal(size=n)).round(2),
    }
    named = OUTCOMES[case.outcome][1].values()
    sheet = pd.DataFrame({name: cells for name, cells in columns.items() if name in named})
    if case.covariates:
        sheet["age"] = rng.normal(58 + 2 * kind, 8).round()
        sheet["stage"] = rng.choice(["I", "II", "III"], n)
    if case.batches:
        share = 0.25 + 0.25 * kind if case.batches == "plates" else 0.5
        column = "study" if case.batches == "studies" else "plate"
        sheet[column] = np.where(rng.random(n) < share, "B", "A")
    return sheet


def _measured(assay, z, ids, rng):
    """The latent values ``z`` (units, samples) as this assay gives them."""
    genes = [f"GENE{k}" for k in range(N_UNITS)]
    if assay == "table":
        return pd.DataFrame((50 + 10 * z.T).round(2), ids, genes).reset_index()
    if assay in AMOUNTS:
        log = 9 + 0.5 * z + rng.normal(0, 0.1, N_SAMPLES)
        log[-1] += 6  # a gene that makes up most of each sample's total
        values = {
            "counts": rng.poisson(2**log * 20),
            "tpm": 1e6 * 2**log / (2**log).sum(axis=0),
            "log": log,
            "intensity": 2**log,
            "ct": 36 - log,
        }[assay]
        return pd.DataFrame(values.round(3), genes, ids)
    betas = expit(0.6 * z.repeat(3, axis=0) - 1 + rng.normal(0, 0.2, (3 * N_UNITS, N_SAMPLES)))
    sites = [f"chr1:{_start(k // 3) + 20 * (k % 3)}" for k in range(3 * N_UNITS)]
    if assay == "reads":
        depths = rng.poisson(80, betas.shape).astype(np.uint16)
        values = (rng.binomial(depths, betas) / depths).astype(np.float32)
        cohort = ps.read(pd.DataFrame(values, sites, ids), assay="beta", orientation="features")
        return replace(cohort, depths=depths)
    values = {"beta": betas, "percent": 100 * betas, "m-value": logit(betas) / np.log(2)}[assay]
    return pd.DataFrame(values.round(4), sites, ids)


def _start(unit):
    return 10_001 + 5_000 * unit


def training_options(case):
    options = {"model": case.model, "max_panel": 4, "covariates": case.covariates}
    if case.assay != "reads":
        options["assay"] = case.assay
    if case.regions:
        options["regions"] = True
    if case.reference:
        options["reference"] = REFERENCE
    if case.batches == "combat":
        options |= {"harmonize": "combat", "batch": "plate"}
    if case.chosen_on:
        options |= {"features": _listed(case), "chosen_on": case.chosen_on}
    return options | OUTCOMES[case.outcome][2]


def _listed(case):
    names = [f"GENE{k}" for k in (0, 2, 5)]
    if case.assay in METHYLATION:
        starts = [_start(k) for k in (0, 2, 5)]
        names = [f"chr1:{at}-{at + 41}" if case.regions else f"chr1:{at}" for at in starts]
    return names if case.signal_in == "the only type" else [*names, "protein:PROT0"]


def _score(table):
    """The column of scores: the probability of no disease, a risk or an amount."""
    return (
        table.set_index("sample")
        .filter(regex="^(probability_(Normal|healthy)|risk|predicted)$")
        .iloc[:, 0]
    )


def _saved(result, folder, *, whole):
    """The result's model, read back from its file; ``whole`` writes the report too."""
    if whole:
        result.save(folder)
        return ps.load_result(folder).model
    result.model.save(folder / "model.json")
    return ps.load_model(folder)


def check(case, folder, *, reports):
    """Take one case through every command. With ``reports``, each result is written in full."""
    train, outcome, _ = OUTCOMES[case.outcome]
    first, second, third = (simulated(case, seed) for seed in range(3))
    trained = train(**first, **outcome, **training_options(case), **QUICK)
    model = _saved(trained, folder / "trained", whole=reports)

    predicted = model.predict(**second)
    pd.testing.assert_frame_equal(predicted, trained.model.predict(**second))
    assert predicted["call"].eq("no call").mean() < 0.05
    validated = ps.validate(model, **second, **outcome, out=folder / "v" if reports else None)
    pd.testing.assert_series_equal(_score(validated.predictions), _score(predicted))
    headline = validated.metrics_table.filter(regex="^(auc|c_index|r2)$", axis=0)["low"].iloc[0]
    if pooled := validated.record.meta_analysis:  # two cohorts say next to nothing of a third
        headline = pooled.common.low
    assert headline > (0 if case.outcome == "amount" else 0.5)

    kept = ps.recalibrate(model, **second, **outcome, keep_weights=True, **QUICK)
    before = _score(model.predict(**third))
    after = _score(_saved(kept, folder / "kept", whole=reports).predict(**third))
    if case.outcome != "three classes":  # there, new intercepts change the order too
        assert before.corr(after, method="spearman") > 0.99
    if case.outcome != "origin":  # the manual says that it takes only --keep-weights
        refitted = ps.recalibrate(model, **second, **outcome, **QUICK)
        again = _saved(refitted, folder / "refitted", whole=reports)
        assert len(again.features) == len(model.features)
        assert _recipe(again) == _recipe(model)
        assert before.corr(_score(again.predict(**third)), method="spearman") > 0.5


def _recipe(model):
    """The assay and the reference genes of each data type that has markers."""
    every = (measured for measured, _ in model.frozen.measurements)
    return [(each.assay, each.reference) for each in every if each.features]
