import json
from dataclasses import replace
from pathlib import PurePath

import numpy as np
import pandas as pd
import pytest
from support import classify, small, with_columns

import panelsmith as ps


@pytest.fixture(scope="module")
def model():
    return classify(small(), max_panel=4, c=1).model


def test_new_samples_are_scored_by_feature_name_and_one_at_a_time(model):
    new = small(seed=1)
    table = model.predict(new)
    assert (table["call"].to_numpy() == new.samples["status"]).mean() > 0.85
    alone = pd.DataFrame(new.values, new.features.index.str.upper(), new.samples.index).iloc[
        ::-1, [7]
    ]
    assert model.predict(alone)["probability_Tumor"][0] == pytest.approx(
        table["probability_Tumor"][7]
    )


def test_a_sample_with_too_little_of_the_panel_gets_no_call(model):
    new = small(seed=1)
    new.values[new.features.index.get_indexer(model.features[:2]), 0] = np.nan
    table = model.predict(new)
    assert table["call"].eq("no call").tolist() == [True] + [False] * 59
    assert np.isnan(table["probability_Tumor"][0])
    assert "no-call" in {notice.code for notice in table.attrs["warnings"]}


def test_another_unit_or_platform_is_refused(model):
    new = small(seed=1)
    with pytest.raises(ps.InputError, match="takes beta values"):
        model.predict(replace(new, values=np.log2(new.values / (1 - new.values)), assay="m-value"))
    with pytest.raises(ps.InputError, match="none of the model's features"):
        model.predict(
            replace(
                new, features=new.features.set_axis(new.features.index.str.replace("cg9", "cg8"))
            )
        )


def test_a_model_moves_to_epicv2_names(model):
    new = small(seed=1)
    frame = pd.DataFrame(new.values, new.features.index + "_TC21", new.samples.index)
    assert model.predict(frame)["call"].tolist() == model.predict(new)["call"].tolist()


def test_the_file_names_no_patient(model, tmp_path):
    model.save(tmp_path / "model.json")
    assert "SIM0" not in (tmp_path / "model.json").read_text()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda m: m["scorer"]["weights"].pop(), "damaged"),
        (lambda m: m["features"].pop(), "damaged"),
        (lambda m: m["scorer"].update(kind="pickle"), "damaged"),
        (lambda m: m["scorer"].update(arrays="../other/file"), "damaged"),
        (lambda m: m["scorer"].update(intercept=float("nan")), "damaged"),
        (lambda m: m["decision"].update(threshold=7), "damaged"),
        (lambda m: m.pop("decision"), "damaged"),
        (lambda m: m.update(format=99), "upgrade"),
    ],
)
def test_a_damaged_model_is_refused(model, tmp_path, damage, message):
    path = tmp_path / "model.json"
    model.save(path)
    contents = json.loads(path.read_text())
    damage(contents)
    path.write_text(json.dumps(contents))
    with pytest.raises(ps.InputError, match=message):
        ps.load_model(path)


def test_predict_takes_a_result_and_says_how_to_give_its_covariates():
    cohort = with_columns(small(), age=np.random.default_rng(0).integers(30, 80, 60))
    result = classify(cohort, covariates="age", max_panel=4)
    assert ps.predict(result, cohort)["coverage"].eq(1).all()
    with pytest.raises(ps.InputError, match=r"also needs 'age'.*--samples"):
        ps.predict(result, small())


def test_a_model_may_be_named_by_any_kind_of_path(model, tmp_path):
    model.save(tmp_path / "model.json")
    expected = model.predict(small(seed=1))
    assert ps.predict(PurePath(tmp_path, "model.json"), small(seed=1)).equals(expected)


@pytest.mark.parametrize("name", ["", "model.json"])
def test_an_overview_names_the_folders_that_hold_its_models(model, tmp_path, name):
    model.save(tmp_path / "OS_LumA" / "model.json")
    with pytest.raises(ps.InputError, match="name one of 'OS_LumA'"):
        ps.load_model(tmp_path / name)
