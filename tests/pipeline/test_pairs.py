"""`--model pairs`: a count of which marker is higher within the sample."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from support import classify, codes, survival

import panelsmith as ps
from panelsmith import simulate

QUICK = {"permutations": 0, "repeats": 1, "folds": 3}


def genes(name, n=120, effect=1.2, share=0.5, width=80):
    """Logged genes on levels of their own. The first six mark the cases, and two the hazard."""
    rng = np.random.default_rng(list(name.encode()))
    case = np.arange(n) < share * n
    x = rng.normal(size=(n, width))
    x[:, :6] += np.outer(case - 0.5, effect * (-1.0) ** np.arange(6))
    risk = x[:, 0] - x[:, 1]
    columns = {
        "status": np.where(case, "Tumor", "Normal"),
        "type": np.array(["a", "b", "c"])[x[:, 6:9].argmax(axis=1)],
        "OS": 1,
        "OS.time": np.ceil(rng.exponential(500 * np.exp(-risk))),
        "level": (risk + rng.normal(size=n)).round(3),
        "age": rng.integers(40, 80, n),
        "study": name,
    }
    samples = pd.DataFrame(columns, pd.Index([f"{name}{k}" for k in range(n)], dtype=object))
    features = pd.DataFrame(index=pd.Index([f"gene{j}" for j in range(width)], dtype=object))
    values = 8 + x + np.random.default_rng(0).normal(0, 0.5, width)
    return ps.Cohort(
        np.ascontiguousarray(values.T, np.float32), samples.astype(str), features, "log"
    )


def as_matrix(cohort):
    return pd.DataFrame(cohort.values, cohort.features.index, cohort.samples.index)


def joined(*cohorts):
    values = np.hstack([each.values for each in cohorts])
    return replace(cohorts[0], values=values, samples=pd.concat([each.samples for each in cohorts]))


OUTCOMES = {
    "two classes": (ps.classify, {"label": "status"}, "auc", 0.5),
    "three classes": (ps.classify, {"label": "type"}, "accuracy", 0.4),
    "survival": (ps.survival, {"endpoint": "OS"}, "c_index", 0.5),
    "amount": (ps.regress, {"target": "level"}, "r2", 0.0),
}


@pytest.mark.parametrize(("analyse", "outcome", "key", "chance"), OUTCOMES.values(), ids=OUTCOMES)
def test_any_scale_and_the_panel_alone_give_the_same_score(analyse, outcome, key, chance, tmp_path):
    found = analyse(genes("home"), model="pairs", **outcome, **QUICK)
    assert found.metrics[key].low > chance
    assert found.panel["feature"].is_unique
    assert set(found.panel["feature"][:2]) <= {f"gene{j}" for j in range(9)}
    found.model.save(tmp_path / "model.json")
    model = ps.load_model(tmp_path / "model.json")
    new = genes("new")
    expected = model.predict(new)
    loading = np.random.default_rng(0).uniform(0.5, 2, 120)
    unlogged = (2 ** as_matrix(new) * loading).loc[model.features]
    pd.testing.assert_frame_equal(model.predict(unlogged), expected)
    pd.testing.assert_frame_equal(model.predict(unlogged.iloc[:, :1] - 500), expected[:1])

    elsewhere = replace(new, values=3 * new.values - 20)
    checked = ps.validate(model, elsewhere, **outcome)
    assert checked.metrics[key].value == ps.validate(model, new, **outcome).metrics[key].value
    assert "shift" not in codes(checked)
    carried = ps.recalibrate(model, elsewhere, keep_weights=True, **outcome, **QUICK).model
    pd.testing.assert_frame_equal(carried.predict(unlogged), carried.predict(new))


def test_the_table_scored_by_hand_gives_the_probability(tmp_path):
    found = classify(genes("home"), model="pairs", covariates="age", linear_covariates=True)
    page = found.save(tmp_path).read_text()
    table = pd.read_csv(tmp_path / "points.tsv", sep="\t")
    new = genes("new")
    values = as_matrix(new).T.assign(age=new.samples["age"].astype(float))
    total = table.query("kind == 'base'")["points"].item()
    for row in table.query("kind != 'base'").itertuples():
        total += row.points * values.eval(row.term)
    predicted = found.model.predict(new)["probability_Tumor"]
    np.testing.assert_allclose(expit(total), predicted, atol=1e-4)
    assert "Count 1 if this marker" in page


def test_the_count_of_pairs_is_looked_up_as_the_probability_and_the_call(tmp_path):
    found = classify(genes("home"), model="pairs")
    new = genes("new")
    values = as_matrix(new).T
    counts = sum(values.eval(term) for term in found.points.query("kind == 'pair'")["term"])
    read_off = found.totals.set_index("count").loc[counts]
    predicted = found.model.predict(new)
    np.testing.assert_allclose(
        read_off["probability_Tumor"], predicted["probability_Tumor"], atol=1e-9
    )
    assert list(read_off["call"]) == list(predicted["call"])
    assert "From the count to the result" in found.save(tmp_path).read_text()


def test_a_model_of_counts_needs_no_other_gene():
    cohort = simulate.counts(100, 300)
    model = classify(cohort, model="pairs").model
    alone = as_matrix(cohort).loc[model.features]
    assert model.predict(alone)["call"].equals(model.predict(cohort)["call"])


def test_undetected_markers_tie_and_lie_below_all_others_on_any_scale():
    def amounts(name, factor=1.0):
        cohort = genes(name)
        values = np.where(cohort.values < 7.5, 0, factor * 2**cohort.values)
        return replace(cohort, values=values.astype(np.float32), assay="intensity")

    found = classify(amounts("home"), model="pairs")
    (table,) = found.record.points
    values = as_matrix(amounts("new"))
    count = sum((1 + np.sign(values.loc[p.higher] - values.loc[p.lower])) / 2 for p in table.pairs)
    for factor in (1.0, 1e-4):
        predicted = found.model.predict(amounts("new", factor))["probability_Tumor"]
        np.testing.assert_allclose(predicted, expit(table.base + table.per_pair * count), atol=1e-6)


def test_across_studies_pairs_are_compared_as_measured_and_must_agree():
    studies = [
        genes(name, 80, share=share) for name, share in {"a": 0.3, "b": 0.5, "c": 0.8}.items()
    ]
    studies[0].values[0] += 5  # this laboratory's probe for the first gene is brighter
    studies[1].values[:] = 2 * studies[1].values - 10
    found = classify(joined(*studies), model="pairs")
    assert "gene0" not in set(found.panel["feature"])
    assert found.metrics["auc"].value > 0.85
    tested = classify(joined(*studies), model="pairs", test_study="b").predictions
    others = classify(joined(studies[0], studies[2]), model="pairs").model
    both = tested.merge(others.predict(studies[1]), on="sample")
    assert both["probability_Tumor_x"].corr(both["probability_Tumor_y"], "spearman") > 0.9999
    with pytest.raises(ps.InputError, match="needs no adapting"):
        ps.adapt(others, studies[1])


def test_noise_scores_at_chance_and_the_limit_counts_markers():
    found = [classify(genes(name, effect=0), model="pairs", folds=3) for name in "abcdef"]
    assert np.mean([each.metrics["auc"].value for each in found]) == pytest.approx(0.5, abs=0.06)
    assert len(survival(genes("home"), model="pairs", max_panel=3).panel) in (2, 3)
    with pytest.raises(ps.InputError, match="two markers"):
        classify(genes("home"), model="pairs", max_panel=1)


def test_a_missing_marker_costs_its_whole_pairs():
    model = classify(genes("home"), model="pairs").model
    scorer = model.frozen.scorer
    lacking = as_matrix(genes("new", 5)).drop(model.features[0])
    lost = sum(0 in pair for pair in zip(scorer.higher, scorer.lower, strict=True))
    np.testing.assert_allclose(model.predict(lacking)["coverage"], 1 - lost / len(scorer.higher))
