"""Does the reported number hold on new patients? A simulation study with known truth.

Each shipped model is scored on a large fresh sample of its population, and that true AUC or C is
compared with the nested estimate and its interval. Null cohorts also check the permutation tests.
"""

import argparse
import re
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy.stats import kstest

import panelsmith as ps
from panelsmith import assays, simulate
from panelsmith.learners import registry
from panelsmith.model.adaptation import learn_laboratory
from panelsmith.options.amounts import TargetOptions
from panelsmith.options.commands import ClassifyOptions, PanelOptions
from panelsmith.options.survival import FollowUp
from panelsmith.outcomes.amounts.outcome import AmountOutcome
from panelsmith.outcomes.classes.outcome import ClassOutcome
from panelsmith.outcomes.survival import risk
from panelsmith.outcomes.survival.outcome import SurvivalOutcome
from panelsmith.parallel import workers
from panelsmith.prepare.fusion import prepare_types
from panelsmith.prepare.planning import plan_splits
from panelsmith.resampling import intervals, permutation, stopping
from panelsmith.resampling.new_laboratory import adaptable_markers, population_of
from panelsmith.resampling.validator import Validation
from panelsmith.stats.shared import Z_95

SEEDS = range(1_000, 7_000)  # none of those that sized the intervals
FRESH = 4_000  # and ten times as many for narrow tables, whose intervals are narrow too


@dataclass
class Scenario:
    kind: str
    n: int
    signal: str
    design: dict = field(default_factory=dict)
    options: dict = field(default_factory=dict)
    features: int = 1_000
    decisions: dict = field(default_factory=dict)

    def cohort(self, seed, n=None):
        markers, effect = SIGNALS[self.kind][self.signal]
        design = self.design | {"n_markers": markers, "effect": effect, "seed": seed}
        if self.kind == "studies":  # new patients come from many new laboratories
            design["prevalences"] = (0.3, 0.5, 0.7) if n is None else (0.5,) * 20
        return MAKERS[self.kind](n or self.n, self.features, **design)

    def outcome(self, cohort):
        if self.kind == "survival":
            competing = 2 if "competing" in self.design else None
            entry = "entry" if "late" in self.design else None
            asked = FollowUp(endpoint="OS", competing=competing, entry=entry)
            return SurvivalOutcome.read(cohort.sheet_only(), asked)
        if self.kind == "amounts":
            return AmountOutcome.read(cohort.sheet_only(), TargetOptions(target="response"))
        asked = ClassifyOptions(label="status", **self.decisions)
        return ClassOutcome.read(cohort.sheet_only(), asked)

    def validated(self, cohort, seed, pool):
        """The procedure, without the report's extras."""
        options = PanelOptions(seed=seed, **self.options)
        outcome = self.outcome(cohort)
        prepared = prepare_types(cohort, outcome, options)
        learners = registry.build_learners(
            outcome.task.family, options, prepared.ids, outputs=outcome.outputs
        )
        splits = plan_splits(prepared, options).splits
        return prepared, Validation(prepared.problem, splits, learners, pool), learners

    def __str__(self):
        extras = [f"{name} {value:.2g}" for name, value in self.design.items()]
        extras += [f"{name} {value}" for name, value in (self.options | self.decisions).items()]
        return ", ".join([self.kind, f"{self.n} x {self.features}", self.signal, *extras])


def two_types(n, features, *, seed, **design):
    """Methylation, and 40 proteins of which as many are markers, but at most three."""
    cohort = simulate.methylation(n, features, seed=seed, **design)
    values = np.random.default_rng([seed, 9]).normal(size=(40, n)).astype(np.float32)
    values[: min(design["n_markers"], 3)] += (
        design["effect"] * (cohort.samples["status"] == "Tumor").to_numpy()
    )
    proteins = pd.DataFrame(index=pd.Index([f"protein{k}" for k in range(40)], dtype=object))
    block = replace(cohort, values=values, features=proteins, assay="log", name="protein")
    return replace(cohort, blocks={"protein": block})


MAKERS = {
    "amounts": simulate.amounts,
    "fusion": two_types,
    "binary": simulate.methylation,
    "classes": simulate.subtypes,
    "studies": simulate.counts,
    "survival": simulate.survival,
}
SIGNALS = {  # (markers, effect)
    "amounts": {"none": (0, 0), "weak": (20, 0.2), "sparse": (3, 0.8)},
    "fusion": {"none": (0, 0), "sparse": (2, 0.9)},
    "binary": {"none": (0, 0), "weak": (20, 0.4), "sparse": (3, 1.0), "strong": (10, 1.2)},
    "classes": {"none": (0, 0), "weak": (21, 0.6), "strong": (12, 1.5)},
    "studies": {"none": (0, 0), "weak": (20, 0.3)},
    "survival": {"none": (0, 0), "weak": (20, 0.15), "sparse": (3, 0.6), "strong": (8, 0.8)},
}
COVERAGE = [
    *(Scenario("classes", 90, signal) for signal in SIGNALS["classes"]),
    Scenario("classes", 48, "weak"),
    Scenario("classes", 600, "weak", {"correlation": 0.5, "n_classes": 5}),
    *(Scenario("studies", 150, signal) for signal in SIGNALS["studies"]),
    *(Scenario("binary", 40, signal) for signal in SIGNALS["binary"]),
    *(Scenario("binary", 120, signal, {"prevalence": 2 / 3}) for signal in SIGNALS["binary"]),
    *(Scenario("binary", 320, signal, {"prevalence": 0.15}) for signal in ("none", "weak")),
    Scenario("binary", 600, "weak", {"correlation": 0.5}),
    Scenario("binary", 60, "sparse", {"paired": True}),
    Scenario("binary", 120, "sparse", options={"split": "holdout"}),
    *(Scenario("survival", n, signal) for n in (80, 320) for signal in SIGNALS["survival"]),
    Scenario("survival", 48, "sparse", {"event_rate": 0.7}),
    Scenario("survival", 600, "sparse", {"correlation": 0.5, "event_rate": 0.12}),
    Scenario("binary", 1_000, "sparse", features=10),
    Scenario("binary", 60, "sparse", features=10),
    Scenario("binary", 300, "weak", features=40),
    Scenario("binary", 200, "none", features=3),
    Scenario("survival", 600, "sparse", features=10),
    Scenario("binary", 120, "sparse", options={"model": "lasso"}, features=300),
    Scenario("binary", 120, "weak", options={"model": "ridge"}, features=300),
    Scenario("binary", 120, "none", options={"model": "ridge"}, features=300),
    Scenario("binary", 120, "sparse", options={"folds": 10, "repeats": 1}, features=300),
    *(Scenario("amounts", 150, signal) for signal in SIGNALS["amounts"]),
    Scenario("amounts", 500, "sparse", features=10),
    *(Scenario("fusion", 120, signal) for signal in SIGNALS["fusion"]),
    Scenario("survival", 320, "sparse", {"competing": 0.7}),
    Scenario("survival", 320, "sparse", {"late": 0.6}),
]
NULLS = [
    Scenario("binary", 50, "none", features=200),
    Scenario("binary", 50, "none", {"paired": True}, features=200),
    Scenario("classes", 48, "none", features=200),
    Scenario("survival", 70, "none", features=200),
    Scenario("survival", 110, "none", {"competing": 0.5}, features=200),
    Scenario("survival", 110, "none", {"late": 0.6}, features=200),
    Scenario("amounts", 50, "none", features=200),
    Scenario("fusion", 50, "none", features=200),
]
SCREENING = [
    Scenario("binary", n, signal, features=width, decisions={"threshold": target, **sure})
    for n, width, signal, target in [
        (200, 300, "sparse", "specificity:0.9"),
        (400, 300, "weak", "specificity:0.95"),
        (1_000, 40, "sparse", "specificity:0.99"),
    ]
    for sure in ({}, {"confidence": 0.95})
]


def adapted(prepared, frozen, panel, studies):
    """Bring each new study's values of the panel to the model's scale, as `adapt` does."""
    problem = replace(prepared.problem, x=prepared.x)
    markers = adaptable_markers(problem, frozen)
    population = population_of(problem, np.arange(len(problem.y)), frozen, markers)
    for study in np.unique(studies):
        cells = np.ix_(population.markers, studies == study)
        panel[cells] = learn_laboratory(population, panel[cells], study).apply(panel[cells])
    return panel


def coverage(scenario, seeds, pool):
    fresh = scenario.cohort(10**6, FRESH * (10 if scenario.features < 100 else 1))
    outcome = scenario.outcome(fresh)
    values = np.vstack([assays.of(each).on_scale(each).values for each in fresh.types.values()])
    studies = fresh.samples.get("study", pd.Series("", fresh.samples.index)).to_numpy()
    for seed in seeds:
        cohort = scenario.cohort(seed)
        prepared, validation, learners = scenario.validated(cohort, seed, pool)
        held = validation.predictions(learners)
        found = intervals.estimates(validation.problem, held)[outcome.task.headline]
        if scenario.kind == "studies":  # their headline is the meta-analysis
            found = ps.classify(cohort, label="status", seed=seed, permutations=0).metrics["auc"]
        shipped = validation.shipped(learners)
        frozen = shipped.freeze()
        seen = values
        if prepared.harmonizer:
            seen, kept = values.copy(), prepared.x.features
            seen[kept] = prepared.harmonizer.apply(values[kept], studies)
        panel = seen[frozen.features]
        if prepared.problem.studies is not None:
            panel = adapted(prepared, frozen, panel, studies)
        scores = frozen.scorer.score(panel, np.empty((len(studies), 0)))
        new = shipped.decision.apply(scores).assign(repeat=0, fold=studies)
        new = new.assign(score=scores) if scores.ndim == 1 else new
        everyone = np.arange(len(new)), np.ones((1, len(new)))
        measured = outcome.task.measure(outcome.y, new, *everyone)
        truth = measured[outcome.task.headline].values[0]
        met = {}
        if scenario.decisions:
            target = float(scenario.decisions["threshold"].removeprefix("specificity:"))
            met["specificity met"] = measured["specificity"].values[0] >= target
        yield met | {
            "truth": truth,
            "bias": found.value - truth,
            "covered": found.low <= truth <= found.high,
            "too high": truth < found.low,
            "width": found.high - found.low,
            "instability": held["instability"].mean(),
        }


def null_p_values(scenario, seeds, pool):
    """With 19 permutations, p = 0.05 is the least possible, and should be 1 in 20."""
    for seed in seeds:
        _, validation, learners = scenario.validated(scenario.cohort(seed), seed, pool)
        observed = permutation.Reruns.of(validation.nests[0], learners)
        null = list(
            permutation.permute(validation.problem, validation.splits[0], learners, 19, pool)
        )
        statistics = {"score": lambda reruns: reruns.merit}
        statistics |= {"log-rank": risk.log_ranks} if scenario.kind == "survival" else {}
        yield {
            name: stopping.p_value(of(observed)[0], np.concatenate([of(each) for each in null]))
            for name, of in statistics.items()
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--cohorts", type=int, default=100, help="for each scenario; nulls get twice that"
    )
    parser.add_argument("--only", default="", help="scenarios whose description matches this")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--trial", action="store_true", help="on other seeds, to try a change")
    arguments = parser.parse_args()
    seeds = range(1_000) if arguments.trial else SEEDS
    with workers(arguments.jobs) as pool:
        for scenario in (s for s in COVERAGE + SCREENING if re.search(arguments.only, str(s))):
            table = pd.DataFrame(coverage(scenario, seeds[: arguments.cohorts], pool))
            means = table.mean()
            means["needed"] = 2 * Z_95 * table["bias"].std()
            print(f"{scenario}:", ", ".join(f"{k} {v:.3f}" for k, v in means.items()), flush=True)
        for scenario in (each for each in NULLS if re.search(arguments.only, str(each))):
            table = pd.DataFrame(null_p_values(scenario, seeds[: 2 * arguments.cohorts], pool))
            for name, p in table.items():
                spread = p - np.random.default_rng(0).uniform(0, 0.05, len(p))
                print(
                    f"{scenario}, {name}: rejects {np.mean(p <= 0.05):.3f} of {len(p)}; "
                    f"uniformity p {kstest(spread, 'uniform').pvalue:.2f}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
