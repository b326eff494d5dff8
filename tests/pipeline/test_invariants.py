"""What must hold for every registered learner, transform and outcome, through the public functions.

A new entry of a registry is tested here without further work, or fails the first test.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from support import with_columns

import panelsmith as ps
from panelsmith import simulate
from panelsmith.learners.families import Cox, Gaussian, Logistic
from panelsmith.learners.registry import MENUS
from panelsmith.learners.transforms.registry import TRANSFORMS
from panelsmith.outcomes.registry import OUTCOMES

N = 84
OUTCOME_COLUMNS = ["status", "OS", "OS.time", "entry", "response"]


@dataclass(frozen=True)
class Case:
    """``make(samples, features, effect=, seed=)`` simulates a cohort."""

    analyse: Callable
    make: Callable
    effect: float
    options: dict = field(default_factory=dict)
    headline: str = "auc"
    width: int = 30

    def cohort(self, seed=0):
        return self.make(N, self.width, effect=self.effect, seed=seed)

    def run(self, cohort, **options):
        quick = {"permutations": 0, "repeats": 1, "folds": 3, "max_panel": 3, "jobs": 1}
        return self.analyse(cohort, **quick | self.options | options)

    def using(self, **options):
        return replace(self, options=self.options | options)


def at_limits(n, width, effect, seed):
    """Concentrations, of which each of two plates has its own detection limit."""
    cohort = simulate.methylation(n, width, n_markers=3, effect=effect, seed=seed)
    values = pd.DataFrame(cohort.values / (1 - cohort.values), cohort.features.index)
    limits = np.where(np.arange(n) % 4 < 2, 0.05, 0.08)
    text = values.astype(str).mask(values < limits, [[f"<{each}" for each in limits]] * width)
    matrix = text.set_axis(cohort.samples.index, axis=1)
    return ps.read(matrix, samples=cohort.samples, assay="intensity")


def fused(n, width, effect, seed):
    cohort = simulate.methylation(n, width, n_markers=1, effect=effect, seed=seed)
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(n, 6))
    values[:, 0] += effect * (cohort.samples["status"] == "Tumor")
    proteins = pd.DataFrame(values, cohort.samples.index, [f"protein{k}" for k in range(6)])
    return ps.read(cohort, with_={"protein": proteins})


LABEL = {"label": "status"}
BETAS = partial(simulate.methylation, n_markers=3, missing=0.02)
COUNTS = partial(simulate.counts, n_markers=4)
FOLLOWED = partial(simulate.survival, n_markers=2, event_rate=0.7)
AMOUNTS = partial(simulate.amounts, n_markers=3)

CLASSES = Case(ps.classify, BETAS, 2.0, LABEL)
SURVIVAL = Case(ps.survival, FOLLOWED, 1.2, {"endpoint": "OS"}, "c_index")
AMOUNT = Case(ps.regress, AMOUNTS, 1.5, {"target": "response"}, "r2")
OF_FAMILY = {Logistic: CLASSES, Cox: SURVIVAL, Gaussian: AMOUNT}
OF_OUTCOME = {"classes": CLASSES, "survival": SURVIVAL, "amounts": AMOUNT}
OF_TRANSFORM = {
    "leveling": replace(CLASSES, make=at_limits),
    "coverage": Case(ps.classify, COUNTS, 1.0, LABEL | {"harmonize": "log"}, width=120),
    "reference": Case(ps.classify, COUNTS, 1.0, LABEL | {"reference": "SIMGENE000001"}, width=120),
    "harmonization": CLASSES.using(harmonize="minmax"),
}
CASES = {
    **{
        f"{family.__name__}-{model}": OF_FAMILY[family].using(model=model)
        for family, menu in MENUS.items()
        for model in menu.models
    },
    **OF_TRANSFORM,
    "several-classes": replace(CLASSES, make=partial(simulate.subtypes, n_markers=3)),
    "competing": replace(SURVIVAL, make=partial(FOLLOWED, competing=0.3)).using(competing=2),
    "late-entry": replace(SURVIVAL, make=partial(FOLLOWED, late=0.3)).using(entry="entry"),
    "fusion": replace(CLASSES, make=fused),
}
EVERY = pytest.mark.parametrize("case", CASES.values(), ids=list(CASES))


def each_type(cohort, change):
    blocks = {name: change(block) for name, block in cohort.blocks.items()}
    return replace(change(replace(cohort, blocks={})), blocks=blocks)


def test_every_transform_and_outcome_has_a_case():
    assert set(OF_TRANSFORM) == set(TRANSFORMS)
    assert set(OF_OUTCOME) == {kind.kind for kind in OUTCOMES}


@EVERY
def test_held_out_rows_cannot_change_what_a_fold_fitted(case):
    """Half of the tested study changes. What is said of its other half must not."""
    cohort = case.cohort()
    place = np.arange(len(cohort.samples))
    cohort = with_columns(cohort, cohort_name=np.where(place % 7 < 2, "tested", "trained"))
    altered = np.flatnonzero(place % 7 == 0)
    rng = np.random.default_rng(1)

    def scrambled(one):
        values = one.values.copy()
        values[:, altered] = rng.permuted(values[:, altered], axis=0)
        return replace(one, values=values)

    changed = each_type(cohort, scrambled)
    sheet = changed.samples.copy()
    columns = sheet.columns.get_indexer(sheet.columns.intersection(OUTCOME_COLUMNS))
    sheet.iloc[altered, columns] = sheet.iloc[altered[::-1], columns].to_numpy()
    assert not sheet.equals(cohort.samples)
    options = {"study": "cohort_name", "test_study": "tested", "batch": "none"}
    first, second = (
        case.run(each, **options).predictions.set_index("sample")
        for each in (cohort, replace(changed, samples=sheet))
    )
    kept = cohort.samples.index[place % 7 == 1]
    pd.testing.assert_frame_equal(first.loc[kept], second.loc[kept], check_exact=True)
    assert not first.equals(second)


@EVERY
def test_noise_scores_at_chance(case):
    """The AUC has an SE of 0.045 here, and markers chosen on all rows reach about 0.7."""
    found = case.run(case.make(240, 600, effect=0.0, seed=0), top=30)
    chance, bound = (0.0, 0.05) if case.headline == "r2" else (0.5, 0.11)
    assert found.permutation.observed == pytest.approx(chance, abs=bound)


@EVERY
def test_the_order_of_rows_and_columns_and_the_number_of_workers_change_nothing(case):
    cohort = case.cohort()
    rng = np.random.default_rng(2)
    mixed = each_type(cohort, lambda one: one.subset(*map(rng.permutation, one.values.shape[::-1])))
    first = case.run(cohort, permutations=2)
    second = case.run(mixed, permutations=2, jobs=3)
    assert first.metrics[case.headline].value > (0.3 if case.headline == "r2" else 0.65)
    assert (first.metrics, first.permutation) == (second.metrics, second.permutation)
    pd.testing.assert_frame_equal(first.predictions, second.predictions, check_exact=True)
    pd.testing.assert_frame_equal(first.panel, second.panel)


@EVERY
def test_a_saved_model_predicts_what_the_fitted_one_did(case, tmp_path):
    years = np.random.default_rng(3).integers(30, 80, N)
    cohort, new = (case.cohort(seed) for seed in (0, 1))
    cohort, new = (with_columns(c, years=years[: len(c.samples)]) for c in (cohort, new))
    model = case.run(cohort, covariates="years").model
    model.save(tmp_path / "model.json")
    scored = model.predict(new, allow_shift=True)
    assert (scored["call"] != "no call").mean() > 0.8
    saved = ps.load_model(tmp_path / "model.json").predict(new, allow_shift=True)
    pd.testing.assert_frame_equal(saved, scored, check_exact=True)
