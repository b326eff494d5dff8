"""The default model: its scale, its selection, its curves and what a result says of them."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from scipy.stats import norm, rankdata
from sklearn.metrics import roc_auc_score
from support import classify, outcome, planted, small, survival, train_on, with_columns

import panelsmith as ps
from panelsmith import simulate
from panelsmith.kernels import selection
from panelsmith.learners.auto import Auto
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.normal_scores import NormalScores
from panelsmith.learners.screen import TopScreen


def scores_of(values):
    x = Matrix.of(np.array(values))
    return NormalScores.of(x, x.features)


def test_normal_scores_follow_the_ranks_however_skewed_or_tied_the_values():
    correlations = []
    for z in np.random.default_rng(0).normal(size=(30, 400)):
        rare = 1.0 * (rankdata(z) > 396)
        values = [z, np.exp(2 * z), np.maximum(z, 0), rare, np.where(z > 2.6, 1e12, z)]
        exact = norm.ppf((rankdata(values, axis=1) - 0.5) / 400)
        correlations.append(np.corrcoef(scores_of(values).z, exact).diagonal(len(values)))
    # The jump after a run of ties is a ramp up to the next knot, which can cost a few hundredths.
    assert np.min(correlations) > 0.96
    assert np.mean(correlations, axis=0).min() > 0.98


def test_a_missing_value_scores_as_the_median():
    values = np.r_[np.arange(21.0), np.nan, np.nan]
    (z,) = scores_of([values]).z
    assert z[-1] == z[10]


@pytest.mark.parametrize("known", [0, 15], ids=["by rows", "from the Gram matrix"])
def test_forward_selection_is_that_of_refitting_ridge_with_every_candidate(known):
    rng = np.random.default_rng(1)
    z = scores_of(rng.normal(size=(15, 60)) + rng.normal(size=60)).z
    covariance = z @ (z[3] - z[8] + rng.normal(size=60)) / 60
    ridge = rng.uniform(0.1, 1, 15)
    system = z @ z.T / 60 + np.diag(ridge)

    def explained(features):
        return covariance[features] @ np.linalg.solve(
            system[np.ix_(features, features)], covariance[features]
        )

    chosen = []
    for _ in range(6):
        chosen.append(max(set(range(15)) - set(chosen), key=lambda j: explained([*chosen, j])))
    penalised, plain = (
        selection.PartialRegression(covariance.copy(), 1 + penalty, np.empty((6, 15)))
        for penalty in (ridge, 0 * ridge)
    )
    anyone = np.ones(15, bool)
    rules = selection.EntryRules(anyone, anyone, np.full(15, np.inf), 1, -1.0, 0.0)
    entries = selection.Entries(np.empty(6, np.int64), np.empty(6), np.empty(6))
    every = np.arange(15, dtype=np.uint32)
    selection.forward(z, z[:known] @ z[:known].T, every, penalised, plain, rules, True, entries)
    assert entries.term.tolist() == chosen
    assert entries.gain.sum() == pytest.approx(explained(chosen), rel=1e-5)


@pytest.mark.parametrize("shape", [(400, 60), (12, 400)])
def test_an_outcome_is_fitted_alike_alone_and_among_permutations(shape):
    rng = np.random.default_rng(2)
    values = rng.normal(size=shape)
    y = 1.0 * (values[0] + values[1] ** 2 + rng.normal(size=shape[1]) > 1)
    learner = Auto("auto", TopScreen(100), 3)
    trains = [train_on(values, [y]), train_on(values, [y, *(rng.permutation(y) for _ in "abc")])]
    alone, among = (next(learner.fit(t, learner.screen(t))).freeze(0) for t in trains)
    assert alone.features.tolist() == among.features.tolist()
    assert alone.scorer == among.scorer


def test_a_shuffle_on_which_nothing_passes_gets_the_best_guesses_that_it_would_alone():
    rng = np.random.default_rng(3)
    values = rng.lognormal(size=(400, 60))
    outcomes = [rng.permutation(1.0 * (np.arange(60) < 15)) for _ in range(12)]
    learner = Auto("auto", TopScreen(100), 20)
    together = train_on(values, outcomes)
    for y, among in zip(outcomes, learner.fit(together, learner.screen(together)), strict=True):
        train = train_on(values, [y])
        alone = next(learner.fit(train, learner.screen(train)))
        scores = [each.scores(train.x, np.empty((60, 0))) for each in (alone, among)]
        np.testing.assert_allclose(*scores, atol=1e-4)


def test_a_short_screen_of_wide_data_is_the_same_alone_and_among_permutations():
    rng = np.random.default_rng(7)
    values = rng.normal(size=(21_000, 30))
    y = np.arange(30) % 2
    alone, among = (TopScreen(100)(train_on(values, [y] * count))[0] for count in (1, 2))
    assert alone.tolist() == among.tolist()


def test_a_copy_of_a_marker_does_not_take_the_place_of_another():
    rng = np.random.default_rng(3)
    first, second = rng.normal(size=(2, 300))
    copies = first[:, None] + rng.normal(0, 0.05, (300, 5))
    x = np.c_[copies, second, rng.normal(size=(300, 200))]
    y = 2 * first + 1.3 * second + rng.logistic(size=300) > 0
    assert 5 in ps.PanelClassifier(max_panel=2).fit(x, y).features_


def test_a_tall_cohort_keeps_few_markers_and_finds_a_u_shape():
    rng = np.random.default_rng(4)
    x = rng.normal(size=(3_000, 30))
    truth = x[:, 0] + x[:, 1] ** 2 - 1
    y = truth + rng.logistic(size=3_000) > 0
    model = ps.PanelClassifier().fit(x[:1_000], y[:1_000])
    assert {0, 1} <= set(model.features_)
    assert len(model.features_) <= 4
    found = roc_auc_score(y[1_000:], model.decision_function(x[1_000:]))
    assert found > roc_auc_score(y[1_000:], truth[1_000:]) - 0.015


def test_a_wild_value_in_a_new_patient_earns_no_more_than_the_training_extreme():
    cohort = small()
    model = ps.PanelClassifier().fit(cohort.values.T, outcome(cohort))
    wild = model.decision_function(np.full((1, 300), 1e9))
    assert wild == pytest.approx(model.decision_function(cohort.values.max(axis=1)[None]))


@pytest.fixture(scope="module")
def diffuse():
    return simulate.methylation(160, 300, n_markers=100, effect=0.35)


def test_the_default_is_small_and_shows_what_that_costs(diffuse, tmp_path):
    limited = classify(diffuse)
    dense = classify(diffuse, max_panel=0)
    assert len(limited.panel) <= limited.procedure.max_panel == 20 < len(dense.panel)
    price = limited.without_limit
    assert price.score == dense.metrics["auc"]
    assert price.n_features == len(dense.panel)
    assert price.difference.value == pytest.approx(price.score.value - limited.metrics["auc"].value)
    assert price.difference.value > 0.02
    assert dense.without_limit is None
    assert "What the limit on markers costs" in limited.save(tmp_path / "out").read_text()


def test_named_models_keep_their_limits_and_get_paired_differences(diffuse):
    result = classify(diffuse, model="auto,ridge")
    assert result.procedure.max_panel is None
    (pair,) = result.paired_differences
    gap = result.comparison["ridge"].value - result.comparison["auto"].value
    assert (pair.model, pair.against) == ("ridge", "auto")
    assert pair.difference.low < pair.difference.value == pytest.approx(gap)


def test_fixed_penalties_alone_ask_for_the_lasso():
    assert classify(small(), c=1).procedure.models == ["lasso"]


def by_hand(points, values, covariates):
    total = points.loc[points["kind"] == "base", "points"].item()
    for feature, curve in points[points["kind"] == "marker"].groupby("term"):
        total = total + np.interp(values.loc[feature], curve["value"], curve["points"])
    for row in points[points["kind"] == "per unit"].itertuples():
        total = total + row.points * covariates[row.term].to_numpy(float)
    return total


def test_the_points_table_gives_the_predicted_log_odds(tmp_path):
    ages = np.random.default_rng(5).integers(30, 80, 60)
    cohort, new = (with_columns(small(effect=1.2, seed=seed), years=ages) for seed in (0, 1))
    result = classify(cohort, covariates="years")
    assert "the points of each marker" in result.save(tmp_path / "out").read_text()
    points = pd.read_csv(tmp_path / "out" / "points.tsv", sep="\t")
    found = by_hand(points, pd.DataFrame(new.values, new.features.index), new.samples)
    predicted = result.model.predict(new)["probability_Tumor"].to_numpy(float)
    np.testing.assert_allclose(found, logit(predicted), atol=1e-3)
    totals = pd.read_csv(tmp_path / "out" / "totals.tsv", sep="\t")
    read_off = np.interp(found, totals["total"], totals["probability_Tumor"])
    np.testing.assert_allclose(read_off, predicted, atol=0.02)
    true = result.panel[result.panel["feature"].isin(planted(cohort))]
    assert len(true)
    assert (np.sign(true["coefficient"]) == np.sign(true["delta"])).all()


def test_the_points_table_gives_the_predicted_risk():
    cohort, new = (simulate.survival(120, 200, effect=0.9, seed=seed) for seed in (0, 1))
    result = survival(cohort)
    assert len(result.panel) <= 12
    found = by_hand(result.points, pd.DataFrame(new.values, new.features.index), new.samples)
    np.testing.assert_allclose(found, result.model.predict(new)["risk"], atol=1e-4)
    survives = np.interp(found, result.totals["total"], result.totals["survival_probability"])
    np.testing.assert_allclose(
        survives, result.model.predict(new)["survival_probability"], atol=0.02
    )


def test_a_narrow_table_of_weak_markers_keeps_most_of_them():
    design = {"n_features": 20, "n_markers": 20, "effect": 0.22, "correlation": 0.1}
    cohort = simulate.methylation(600, **design)
    new = simulate.methylation(3_000, seed=1, **design)
    model = ps.PanelClassifier().fit(cohort.values.T, outcome(cohort))
    assert len(model.features_) >= 14
    assert roc_auc_score(outcome(new), model.decision_function(new.values.T)) > 0.71


def test_survival_markers_that_stand_out_are_fitted_to_the_outcome_itself():
    cohort = simulate.survival(500, 500, n_markers=2, effect=0.9)
    model = ps.PanelCox().fit(cohort.values.T, outcome(cohort))
    weights = model.scorer_.importance()
    assert set(cohort.features.index[model.features_[:2]]) == planted(cohort)
    assert weights[:2].sum() > 0.7 * weights.sum()


def test_several_classes_have_ten_markers_each_at_most():
    rng = np.random.default_rng(6)
    y = np.arange(120) % 3
    x = rng.normal(size=(120, 300)) + 0.6 * (np.arange(300) % 3 == y[:, None])
    assert 20 < len(ps.PanelClassifier().fit(x, y).features_) <= 30


def test_a_model_whose_knots_do_not_rise_is_refused(tmp_path):
    path = tmp_path / "model.json"
    classify(small()).model.save(path)
    stored = json.loads(path.read_text())
    stored["scorer"]["knots"][0].reverse()
    path.write_text(json.dumps(stored))
    with pytest.raises(ps.InputError, match="knots do not rise"):
        ps.load_model(path)
