"""A table of features and weights, wherever a model is taken."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from support import codes

import panelsmith as ps
from panelsmith.report import render

LABEL = {"label": "status", "positive": "Tumor"}
GENES = [f"G{k}" for k in range(30)]
WEIGHTS = pd.Series([2.0, -1.0, 0.5, 0.5], GENES[:4])
TABLE = WEIGHTS.rename_axis("feature").rename("weight").reset_index()
WITH_SCALE = TABLE.assign(mean=8.0, sd=[1.0, 2.0, 1.5, 1.0])


def simulated(seed=0, n=60, shift=0.0):
    random = np.random.default_rng(seed)
    ids = pd.Index([f"P{seed}-x{k}" for k in range(n)], name="sample")
    values = pd.DataFrame(random.normal(8 + shift, 1, (n, 30)), ids, GENES).round(3)
    risk = values["G0"] - values["G1"] + random.normal(size=n)
    columns = {"status": np.where(risk > 0, "Tumor", "Normal"), "amount": risk, "event": 1}
    sheet = pd.DataFrame(columns | {"time": np.exp(-risk)}, ids)
    return values, ps.read(values.T, samples=sheet.reset_index())


def within(values):
    return ((values - values.mean()) / values.std())[WEIGHTS.index] @ WEIGHTS


def scores(model, data, **options):
    return ps.predict(model, data, **options)["score"].to_numpy()


def test_the_score_is_the_weighted_sum_of_features_standardised_within_each_cohort():
    (first, a), (second, b) = simulated(0), simulated(1, shift=3)
    expected = np.r_[within(first), within(second)]
    assert scores(TABLE, [a, b]) == pytest.approx(expected, abs=1e-4)
    assert scores(TABLE, b) == pytest.approx(expected[60:], abs=1e-4)


def test_one_patient_needs_means_and_sds_and_a_cut_off_gives_calls():
    values, cohort = simulated()
    with pytest.raises(ps.InputError, match="no columns 'mean' and 'sd'"):
        ps.predict(TABLE, cohort.subset(np.array([0])))
    expected = ((values[WEIGHTS.index] - 8) / WITH_SCALE["sd"].to_numpy() @ WEIGHTS).to_numpy()
    assert scores(WITH_SCALE, cohort.subset(np.array([0]))) == pytest.approx(expected[:1], abs=1e-4)
    called = ps.predict(WITH_SCALE.assign(cutoff=0.5), cohort)
    assert (called["call"] == "high").tolist() == (expected > 0.5).tolist()
    row = pd.DataFrame({"feature": ["(Intercept)"], "weight": [-0.5]})
    assert ps.predict(pd.concat([row, WITH_SCALE]), cohort)["call"].equals(called["call"])


def test_missing_features_are_named_with_their_share_of_the_weight():
    values, cohort = simulated()
    longer = pd.concat([TABLE, pd.DataFrame({"feature": ["ABSENT"], "weight": [-2.0]})])
    found = ps.validate(longer.assign(cutoff=0), cohort, **LABEL, random=0)
    assert "('ABSENT'), with 33% of its weight" in repr(found)
    assert found.signature.missing == ["ABSENT"]
    assert found.predictions.set_index("sample")["score"].to_dict() == pytest.approx(
        within(values).to_dict(), abs=1e-4
    )
    assert "sensitivity" not in found.metrics  # the cut-off was set for the whole signature
    with pytest.raises(ps.InputError, match="It lacks 'ABSENT'"):
        ps.validate(longer.replace(-2.0, -9.0), cohort, **LABEL)


@pytest.mark.parametrize(
    ("outcome", "metric", "chart"),
    [
        (LABEL, "auc", "roc"),
        ({"time": "time", "event": "event"}, "c_index", "kaplan-meier"),
        ({"target": "amount"}, "correlation", "observed-predicted"),
    ],
)
def test_a_signature_is_validated_against_any_outcome(outcome, metric, chart):
    values, cohort = simulated()
    found = ps.validate(TABLE.assign(cutoff=0), cohort, **outcome)
    score = within(values).to_numpy()
    amount = cohort.samples["amount"].astype(float).to_numpy()
    expected = {
        "auc": roc_auc_score(amount > 0, score),
        "c_index": np.mean((score[:, None] > score)[amount[:, None] > amount]),
        "correlation": np.corrcoef(score, amount)[0, 1],
    }
    assert found.metrics[metric].value == pytest.approx(expected[metric], abs=1e-5)
    assert ("sensitivity" in found.metrics) == (metric == "auc")
    assert chart in render(found.record).figures


def test_adapt_gives_a_signature_the_scale_that_one_patient_needs(tmp_path):
    values, cohort = simulated(shift=3)
    ps.adapt(TABLE.assign(cutoff=1), cohort, out=tmp_path / "out")
    one = cohort.subset(np.array([5]))
    for name in ("model.json", "signature.tsv"):
        assert scores(tmp_path / "out" / name, one) == pytest.approx(
            within(values).iloc[5], abs=1e-4
        )


@pytest.mark.parametrize("keep_weights", [True, False])
def test_recalibrate_makes_a_calibrated_model_of_a_signature(keep_weights, tmp_path):
    values, cohort = simulated()
    quick = {"permutations": 0, "repeats": 1, "keep_weights": keep_weights}
    ps.recalibrate(TABLE, cohort, **LABEL, **quick).model.save(tmp_path / "model.json")
    probability = ps.predict(tmp_path / "model.json", cohort)["probability_Tumor"]
    agreement = probability.corr(within(values).reset_index(drop=True), method="spearman")
    assert agreement > (0.9999 if keep_weights else 0.7)


def test_a_table_as_papers_print_it_reads_like_a_clean_one(tmp_path):
    text = "Table S2\n\nFeature;Weights\ng0;2,0\nG1;\N{MINUS SIGN}1,0\n\nG2;0,5\nG3;0,5\nG4;0\n"
    text += "Total;2,0\n"
    (tmp_path / "s2.csv").write_text(text, "utf-8")
    cohort = simulated()[1]
    assert len(ps.load_model(tmp_path / "s2.csv").features) == 4
    assert scores(tmp_path / "s2.csv", cohort) == pytest.approx(scores(TABLE, cohort))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (TABLE.rename(columns={"weight": "hr"}), "needs the columns 'feature' and 'weight'"),
        (TABLE.assign(weight=[1, "x", 1, 1]), "the weight of 'G1' is 'x'"),
        (TABLE.assign(feature=["A", "B", "a", "C"]), "more than once"),
        (TABLE.assign(mean=1.0), "only one of the columns"),
        (WITH_SCALE.assign(sd=0.0), "not above 0"),
    ],
)
def test_a_faulty_table_is_refused_with_its_fault(table, message):
    with pytest.raises(ps.InputError, match=message):
        ps.load_model(table)


def test_means_of_another_laboratory_are_pointed_out():
    cohort = simulated(shift=4)[1]
    assert "signature-scale" in codes(ps.validate(WITH_SCALE, cohort, **LABEL, random=0))
    assert "signature-scale" not in codes(
        ps.validate(WITH_SCALE, simulated()[1], **LABEL, random=0)
    )


@pytest.mark.parametrize(
    "text",
    [
        "G0\nG1\nG7\n",
        "gene\nG0\n\nG1\nG7",
        "G0, G1, G7\n",
        "weight\tFeature\n1\tG0\n2\tG1\n1\tG7\n",
    ],
)
def test_features_may_be_listed_in_a_file(text, tmp_path):
    (tmp_path / "list.txt").write_text(text)
    found = ps.scan(simulated()[1], **LABEL, features=str(tmp_path / "list.txt"))
    assert sorted(found.table["feature"]) == ["G0", "G1", "G7"]
    assert "list.txt" in {each.name for each in found.run.inputs}
