import json

import numpy as np
import pytest
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from support import classify, outcome, small

import panelsmith as ps
from panelsmith.learners import ensembles
from panelsmith.learners.forest import Forest
from panelsmith.learners.screen import KEEP_ALL
from panelsmith.model.ensembles import Trees


@pytest.mark.parametrize("name", ["forest", "svm", "boosting"])
def test_exported_arrays_score_as_scikit_learn_does(name):
    adapter, (train, new) = (
        getattr(ensembles, name)(name, KEEP_ALL),
        (small(60, 20, seed=s) for s in (0, 1)),
    )
    fitted = adapter.estimators[0].fit(train.values.T.astype(float), outcome(train))
    x = new.values.T.astype(float)
    ours = adapter.export(fitted)(x)
    if name == "forest":
        votes = np.mean([tree.predict(x) for tree in fitted.estimators_], axis=0)
        np.testing.assert_allclose(expit(ours), votes, atol=1.001e-3)
    else:
        assert np.ptp(ours - fitted.decision_function(x)) < 1e-9


def test_the_forest_differs_from_scikit_learns_no_more_than_two_seeds_do():
    rng = np.random.default_rng(0)
    y = 1.0 * (np.arange(400) % 2)
    x = rng.normal(size=(400, 16)) + y[:, None] * (np.arange(16) < 4)
    theirs, again = (
        RandomForestClassifier(200, random_state=seed).fit(x[:100], y[:100]) for seed in (0, 1)
    )
    ours = Forest("sqrt", balanced=True, random_state=0).fit(x[:100], y[:100])
    expected = theirs.predict_proba(x[100:])[:, 1]
    by_chance = np.std(again.predict_proba(x[100:])[:, 1] - expected)
    assert np.std(expit(ensembles.export_forest(ours)(x[100:])) - expected) < 1.25 * by_chance
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=0.04)


def test_a_balanced_forest_draws_a_rare_class_as_often_as_a_common_one():
    y = 1.0 * (np.arange(100) < 10)
    forest = Forest("sqrt", balanced=True, random_state=0).fit(np.zeros((100, 1)), y)
    assert ensembles.export_forest(forest)(np.zeros((1, 1))) == pytest.approx(0, abs=0.05)


def test_a_tree_that_loops_or_points_outside_is_refused():
    for children in ([[1, 1], [0, 0]], [[1, 2], [1, 1]]):
        with pytest.raises(ValueError, match="outside"):
            Trees(
                1,
                np.array([0]),
                np.array(children),
                np.zeros(2, int),
                np.zeros(2),
                np.zeros(2),
                "log-odds",
            )


def test_a_models_arrays_lie_beside_it_and_are_checked(tmp_path):
    result, new = classify(small(), model="boosting,svm", top=10, folds=3), small(seed=1)
    path, arrays = tmp_path / "model.json", tmp_path / "model.safetensors"
    result.model.save(path)
    assert set(result.comparison) == {"boosting", "svm"}
    assert ps.load_model(path).predict(new).equals(result.model.predict(new))

    whole, text = arrays.read_bytes(), path.read_text()
    for damaged in (whole[:-9], whole[:-1] + bytes([whole[-1] ^ 1]), b""):
        arrays.write_bytes(damaged)
        with pytest.raises(ps.InputError, match="damaged"):
            ps.load_model(path)
    arrays.write_bytes(whole)
    contents = json.loads(text)
    contents["scorer"]["fill"] = "../elsewhere.safetensors"
    path.write_text(json.dumps(contents))
    with pytest.raises(ps.InputError, match="damaged"):
        ps.load_model(path)
