"""What must hold for every registered learner, transform and outcome, through the public functions.

A new entry of a registry is tested here without further work, or fails the first test.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from plasma import plasma
from support import with_columns

import panelsmith as ps
from panelsmith import simulate
from panelsmith.learners.families import Cox, Gaussian, Logistic
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.registry import MENUS
from panelsmith.learners.transforms.components import N_COMPONENTS, Components
from panelsmith.learners.transforms.coverage import Coverage
from panelsmith.learners.transforms.fusing import Fusing
from panelsmith.learners.transforms.harmonizing import Harmonizing
from panelsmith.learners.transforms.leveling import Leveling
from panelsmith.learners.transforms.registry import TRANSFORMS
from panelsmith.learners.transforms.study_scales import StudyScaling
from panelsmith.learners.transforms.unamplified import Unamplifying
from panelsmith.model.encoders import Pixels
from panelsmith.outcomes.registry import OUTCOMES
from panelsmith.prepare.batches import BatchFinder
from panelsmith.prepare.images import FixedEncoding
from panelsmith.prepare.in_fold import ConfoundedBatches, InformativeGaps

N = 84
PLACE = np.arange(N)
TESTED = PLACE % 3 == 0
WATCHED = PLACE % 12 == 0
ALTERED = TESTED & ~WATCHED
"""Tested rows that the first invariant replaces. A case gives them what would sway a leaky fit."""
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
    """Concentrations, of which each of three plates has its own detection limit."""
    cohort = simulate.methylation(n, width, n_markers=3, effect=effect, seed=seed)
    values = pd.DataFrame(cohort.values / (1 - cohort.values), cohort.features.index)
    limits = np.where(np.arange(n) % 4 < 2, 0.05, 0.08)
    limits[np.flatnonzero(ALTERED)] = 0.15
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


def of_cycles(*args, **options):
    """Cycles, of which a third never came."""
    cohort = BETAS(*args, **options)
    cycles = 45 - 15 * cohort.values
    never = cycles > np.nanquantile(cycles, 0.67, axis=1, keepdims=True)
    values = np.where(never, np.float32(46), cycles)
    features = cohort.features.assign(detection_limits=">~46.0")
    return replace(cohort, values=values, features=features, assay="ct")


def weakly_covered(n, width, effect, seed):
    """Counts, of which some genes are silent in most rows, but not in the altered ones."""
    cohort = simulate.counts(n, width, n_markers=4, effect=effect, seed=seed)
    genes = np.flatnonzero(~cohort.features["planted"])[:20]
    # Each gene in other rows, or those that have them all would be taken for duplicates.
    silent = np.random.default_rng(seed).random((len(genes), n)) > 0.1
    cohort.values[genes] *= ~silent | np.isin(np.arange(n), np.flatnonzero(ALTERED))
    return cohort


def on_plates(n, width, effect, seed):
    """The altered rows are on a plate for each class, which confounds the cohort as a whole."""
    cohort = simulate.methylation(n, width, n_markers=3, effect=effect, seed=seed)
    status = cohort.samples["status"]
    even = status.groupby([status, ALTERED, WATCHED]).cumcount() % 2
    plate = np.where(ALTERED, 2 + (status == "Tumor"), even)
    cohort.values[5:15] = (cohort.values[5:15] + plate) / 4
    return with_columns(cohort, plate=plate)


def narrow(n, width, effect, seed):
    """A clinical table with the plate, and a marker whose gaps tell only in the altered rows."""
    cohort = on_plates(n, 20, effect, seed)
    sick = (cohort.samples["status"] == "Tumor").to_numpy()
    table = pd.DataFrame(cohort.values[::3].T, cohort.samples.index).add_prefix("m")
    gaps = ALTERED & sick
    gaps[np.flatnonzero(~TESTED & sick)[:9]] = True
    gaps[np.flatnonzero(~TESTED & ~sick)[:5]] = True
    table["nodes"] = (table["m0"] + sick).mask(gaps)
    return ps.read(table.join(cohort.samples[["status", "plate"]]))


def of_laboratories(n, width, effect, seed):
    """Logged values of two laboratories, each on a scale of its own."""
    cohort = simulate.methylation(n, width, n_markers=3, effect=effect, seed=seed)
    second = np.arange(n) % 5 < 2
    values = np.log(cohort.values / (1 - cohort.values)) * (1 + second) + 3 * second
    cohort = replace(cohort, values=values.astype(np.float32), assay="log")
    return with_columns(cohort, laboratory=np.where(second, "second", "first"))


def of_regions(n, width, effect, seed):
    return plasma(n, 42, seed=seed)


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
    "coverage": Case(ps.classify, weakly_covered, 1.0, LABEL | {"harmonize": "log"}, width=120),
    "reference": Case(ps.classify, COUNTS, 1.0, LABEL | {"reference": "SIMGENE000001"}, width=120),
    "unamplified": replace(CLASSES, make=of_cycles),
    "harmonization": CLASSES.using(harmonize="minmax"),
    "study scales": replace(CLASSES, make=of_laboratories).using(study="laboratory", split="cv"),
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

EVERY_FEATURE = {"model": "ridge", "max_panel": 0}  # so that any feature's change shows
HELD_OUT = CASES | {name: case.using(**EVERY_FEATURE) for name, case in OF_TRANSFORM.items()}
HELD_OUT |= {
    "combat": replace(CLASSES, make=on_plates).using(harmonize="combat", batch="plate"),
    "batches": replace(CLASSES, make=on_plates).using(model="lasso", max_panel=0),
    "narrow-table": replace(CLASSES, make=narrow).using(**EVERY_FEATURE),
    "fusion": CASES["fusion"].using(harmonize="minmax"),
    "regions": replace(CLASSES, make=of_regions).using(regions=True),
    "origin": CASES["several-classes"].using(origin=True, negative="type1", harmonize="minmax"),
    "covariates": SURVIVAL.using(covariates="age"),
}
FAULTS = {
    "leveling": (Leveling, "leveling"),
    "coverage": (Coverage, "coverage"),
    "unamplified": (Unamplifying, "unamplified"),
    "harmonization": (Harmonizing, "harmonization"),
    "combat": (Harmonizing, "combat"),
    "origin": (Harmonizing, "origin"),
    "fusion": (Fusing, "fusion"),
    "gaps": (InformativeGaps, "narrow-table"),
    "technical-columns": (ConfoundedBatches, "narrow-table"),
}
"""A transform, and the case that must show it leaking. Reference genes learn nothing.

A tested study's own scale is learned from its rows, so that transform has a test of its own.
"""


def each_type(cohort, change):
    blocks = {name: change(block) for name, block in cohort.blocks.items()}
    return replace(change(replace(cohort, blocks={})), blocks=blocks)


def test_every_transform_and_outcome_has_a_case():
    assert set(OF_TRANSFORM) == set(TRANSFORMS)
    assert set(TRANSFORMS) - set(FAULTS) == {"reference", "study scales"}
    assert set(OF_OUTCOME) == {kind.kind for kind in OUTCOMES}


def watched_before_and_after(case):
    """What is said of some tested rows, before and after the others get new values and outcomes."""
    cohort = case.cohort()
    tested, watched, altered = (rows[: len(cohort.samples)] for rows in (TESTED, WATCHED, ALTERED))
    cohort = with_columns(cohort, cohort_name=np.where(tested, "tested", "trained"))
    rng = np.random.default_rng(1)
    donors = rng.choice(np.flatnonzero(~tested), altered.sum(), replace=False)

    def scrambled(one):
        order = rng.random((len(one.values), len(donors))).argsort(axis=0)
        arrays = {name: vars(one)[name] for name in ("values", "depths")}
        arrays = {name: array.copy() for name, array in arrays.items() if array is not None}
        for array in arrays.values():
            array[:, altered] = array[order, donors]
        return replace(one, **arrays)

    sheet = cohort.samples.copy()
    columns = sheet.columns.intersection(OUTCOME_COLUMNS)
    sheet.loc[altered, columns] = sheet[columns].iloc[donors].to_numpy()
    assert not sheet.equals(cohort.samples)
    changed = replace(each_type(cohort, scrambled), samples=sheet)
    options = {"study": "cohort_name", "test_study": "tested", "split": "study"}
    options["harmonize"] = case.options.get("harmonize", "standard")  # or the study is adapted to
    # Who looks like whom within the tested study is judged from its rows, and fits nothing.
    tables = (
        case.run(each, **options).predictions.drop(columns="group") for each in (cohort, changed)
    )
    return [table.set_index("sample").loc[cohort.samples.index[watched]] for table in tables]


@pytest.mark.parametrize("case", HELD_OUT.values(), ids=list(HELD_OUT))
def test_held_out_rows_cannot_change_what_a_fold_fitted(case):
    pd.testing.assert_frame_equal(*watched_before_and_after(case), check_exact=True)


@pytest.mark.parametrize(("transform", "name"), FAULTS.values(), ids=list(FAULTS))
def test_that_check_fails_where_a_transform_learns_from_all_rows(transform, name, monkeypatch):
    learn = transform.learn

    def leaking(self, x, training, held=()):
        return learn(self, x, np.arange(x.n_rows), ())

    monkeypatch.setattr(transform, "learn", leaking)
    before, after = watched_before_and_after(HELD_OUT[name])
    assert not before.equals(after)


def test_that_check_fails_where_all_labels_choose_the_batches_to_tune_within(monkeypatch):
    monkeypatch.setattr(BatchFinder, "among", lambda self, rows: self)
    before, after = watched_before_and_after(HELD_OUT["batches"])
    assert not before.equals(after)


def test_held_out_rows_cannot_change_the_scale_of_a_study_in_training():
    cohort = of_laboratories(N, 30, 2.0, 0)
    studies = pd.factorize(cohort.samples["laboratory"])[0]
    classes = (cohort.samples["status"] == "Tumor").to_numpy(int)

    def watched(values, classes, training):
        seen = StudyScaling(studies, classes).learn(Matrix.of(values), training, [PLACE[TESTED]]).x
        return seen.raw(seen.features)[:, WATCHED]

    for changed in [
        (np.where(ALTERED, 9, cohort.values), classes),
        (cohort.values, np.where(TESTED, 1 - classes, classes)),
    ]:
        training = PLACE[~TESTED]
        assert np.array_equal(
            watched(cohort.values, classes, training), watched(*changed, training)
        )
        assert not np.allclose(watched(cohort.values, classes, PLACE), watched(*changed, PLACE))


def test_held_out_images_cannot_change_the_components_that_stand_for_images():
    """Beside other data types; tests/images has the same for a model of images alone."""
    pixels = np.random.default_rng(0).random((32 * 32, N), np.float32)
    changed = np.where(ALTERED, pixels**4, pixels)

    def watched(pixels, training):
        x = Matrix.of(np.zeros((N_COMPONENTS, N)))
        seen = Components(FixedEncoding(Pixels(32), pixels)).learn(x, training).x
        return seen.raw(seen.features)[:, WATCHED]

    training = np.flatnonzero(~TESTED)
    assert np.array_equal(watched(pixels, training), watched(changed, training))
    assert not np.allclose(watched(pixels, PLACE), watched(changed, PLACE))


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
