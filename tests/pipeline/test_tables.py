"""Clinical tables, whose columns may give the outcome away."""

import numpy as np
import pandas as pd
import pytest
from support import classify, codes, survival

import panelsmith as ps


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    sick = np.arange(120) % 2
    return pd.DataFrame(
        {
            "id": rng.permutation(900)[:120] + 100,
            "status": np.where(sick, "Tumor", "Normal"),
            "weight": rng.normal(70, 9, 120),
            "size": np.where(rng.random(120) < 0.1 + 0.8 * sick, ">50", "small"),
        }
    )


@pytest.mark.parametrize(
    "grades", [[0, 1, 0, 2, 0, 3], ["none", "low", "none", "mid", "none", "high"]]
)
def test_a_column_that_refines_the_label_is_asked_about(table, grades):
    with pytest.raises(ps.InputError, match="--exclude grade, or --keep grade"):
        classify(table.assign(grade=grades * 20))


def test_a_column_that_counts_the_rows_is_left_out(table):
    found = classify(table.assign(entered=500 + np.arange(120), id=[f"s{i}" for i in range(120)]))
    assert "identifier" in codes(found)
    assert found.data.n_features == 3


def test_other_endpoints_are_no_features_whatever_their_name_or_unit(table):
    rng = np.random.default_rng(1)
    time, event = rng.integers(30, 4_000, 120), rng.integers(2, size=120)
    earlier = np.where(event, time * rng.random(120), time) / 30.4
    table = table.assign(OS=event, OS_time=time, DFS_STATUS=rng.integers(2, size=120), x7=earlier)
    found = survival(table, model="ridge")
    (notice,) = (each for each in found.warnings if each.code == "follow-up")
    assert "'DFS_STATUS', 'x7'" in notice.message
    assert found.metrics["c_index"].value < 0.65


def test_other_endpoints_in_real_tables(data):
    rotterdam = survival(
        data / "clinical/rotterdam.csv", endpoint=None, time="dtime", event="death"
    )
    assert not {"rtime", "recur"} & set(rotterdam.panel["feature"])
    assert 0.65 < rotterdam.metrics["c_index"].value < 0.72
    portal = survival(
        data / "clinical/data_clinical_patient.txt", where="CANCER_TYPE_ACRONYM=BRCA", model="lasso"
    )
    assert portal.metrics["c_index"].value < 0.85
    assert "duplicates" not in codes(portal)


def test_a_category_is_named_or_excluded_by_its_column(table):
    assert classify(table, features="size").data.n_features == 2
    assert list(classify(table, exclude="Size").panel["feature"]) == ["weight"]


def test_new_patients_need_no_label_and_an_unseen_level_gets_no_call(table, tmp_path):
    model = classify(table, features="size").model
    (tmp_path / "new.csv").write_text("id,weight,size\n1,70,>50\n2,70,> 50 mm\n3,70,SMALL\n")
    scored = ps.predict(model, tmp_path / "new.csv", out=tmp_path / "scored.csv")
    assert pd.read_csv(tmp_path / "scored.csv")["call"].tolist() == ["Tumor", "no call", "Normal"]
    assert "new-level" in {notice.code for notice in scored.attrs["warnings"]}
    with pytest.raises(ps.InputError, match="also an input"):
        ps.predict(model, tmp_path / "new.csv", out=tmp_path / "new.csv", force=True)


def test_patients_with_the_same_mutations_are_no_duplicates(table):
    mutations = pd.DataFrame(1 * (np.random.default_rng(2).random((120, 150)) < 0.01)).add_prefix(
        "gene"
    )
    assert "duplicates" not in codes(
        ps.scan(table[["id", "status"]].join(mutations), label="status")
    )


def test_metabric_and_a_closed_rotterdam_keep_their_baseline_columns_only(data):
    options = {"endpoint": None, "time": "time", "event": "status", "model": "distilled"}
    metabric = survival(data / "clinical/metabric.csv", **options)
    assert metabric.metrics["c_index"].value == pytest.approx(0.671, abs=0.01)
    rotterdam = pd.read_csv(data / "clinical/rotterdam.csv")
    time = rotterdam["rtime"].where(rotterdam["recur"] == 1, rotterdam["dtime"])
    event = (rotterdam["recur"] | rotterdam["death"]) * (time <= 1_826)
    baseline = rotterdam[["pid", "age", "meno", "size", "grade", "nodes", "pgr", "er", "hormon"]]
    closed = survival(baseline.assign(time=time.clip(upper=1_826), status=event), **options)
    assert "follow-up" not in codes(closed)
    assert closed.metrics["c_index"].value == pytest.approx(0.677, abs=0.01)
