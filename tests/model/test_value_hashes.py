"""A training sample is known by its values under any id, and the model does not reveal them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import classify, small

import panelsmith as ps

QUICK = {"folds": 3, "repeats": 1, "permutations": 0}


def table(cohort, stem):
    ids = pd.Index([f"{stem}-x{k:03}" for k in range(len(cohort.samples))], name="sample")
    values = pd.DataFrame(cohort.values.T.astype(float), ids, cohort.features.index)
    return values.assign(status=cohort.samples["status"].to_numpy())


def with_copies(training, stem="copy", seed=1, n=10):
    """New patients, followed by ``n`` of training under new ids."""
    copies = table(training, stem)[:n]
    return pd.concat([table(small(50, 60, seed=seed), f"new{seed}"), copies]), set(copies.index)


def left_out(result):
    return {each.sample for each in result.data.excluded}


@pytest.fixture(scope="module")
def training():
    return small(60, 60)


@pytest.fixture(scope="module")
def model(training, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    classify(training, model="lasso", c=1, max_panel=6, folds=3).model.save(folder / "model.json")
    return ps.load_model(folder)


@pytest.mark.parametrize(
    "saved_as",
    [
        lambda new, panel: new,
        lambda new, panel: new.iloc[::-1, ::-1],
        lambda new, panel: new.round(2),
        lambda new, panel: new[[*panel, "status"]].round(3),
        lambda new, panel: new.map(lambda v: v if isinstance(v, str) else float(f"{v:.3g}")),
    ],
    ids=["whole", "reordered", "two decimals", "the panel alone", "three digits"],
)
def test_training_samples_under_new_ids_are_left_out(model, training, saved_as):
    new, copies = with_copies(training)
    assert left_out(ps.validate(model, saved_as(new, model.features), label="status")) == copies


def test_one_copy_is_found_among_percentages(model, training):
    new, copies = with_copies(training, n=1)
    new = (100 * new.drop(columns="status")).round(2).join(new["status"])
    assert left_out(ps.validate(model, new, label="status", assay="percent")) == copies


@pytest.mark.parametrize("keep_weights", [False, True])
def test_a_recalibrated_model_knows_the_samples_of_both_cohorts(model, training, keep_weights):
    new, copies = with_copies(training)
    found = ps.recalibrate(model, new, label="status", keep_weights=keep_weights, **QUICK)
    assert left_out(found) == copies
    later, first = with_copies(training, "again", seed=2)
    second = new[:5].rename(index=lambda id: f"{id}b")
    checked = ps.validate(found, pd.concat([later, second]), label="status")
    assert left_out(checked) == first | set(second.index)


def test_a_table_of_a_few_codes_is_not_hashed_and_loses_nobody():
    def graded(seed):
        rng = np.random.default_rng(seed)
        cohort = small(200, 5, seed=seed)
        grades = np.clip(np.rint(4 * cohort.values + rng.normal(size=(5, 200))), 0, 4)
        cohort = replace(cohort, values=grades, features=pd.DataFrame(index=list("ABCDE")))
        return table(cohort, f"clinic{seed}")

    model = ps.classify(graded(0), label="status", model="lasso", **QUICK).model
    assert model.frozen.value_hashes == []
    assert ps.validate(model, graded(1), label="status").data.n_samples == 200


def test_trying_plausible_samples_finds_decoys_and_no_training_sample(model, training):
    """Each guess takes each marker's value from another training sample, as no outsider could."""
    hashes = replace(model.frozen.value_hashes[0])
    known = training.subset(features=hashes.features)
    rng = np.random.default_rng(0)
    guesses = np.array([rng.choice(row, 200_000) for row in known.values])
    guesses += rng.normal(0, 0.01, guesses.shape).astype(np.float32)
    cohort = replace(known, values=guesses, samples=pd.DataFrame(index=range(200_000)))
    # Twelve fewer bits make 4,096 times as many hits, so that they can be counted.
    shorter = replace(hashes, bits=hashes.bits - 12, hashes=[h >> 12 for h in hashes.hashes])
    hits, by_chance = shorter.match(cohort)
    assert hits.sum() == pytest.approx(by_chance, rel=0.3)
    assert hashes.match(cohort)[0].sum() <= 1
