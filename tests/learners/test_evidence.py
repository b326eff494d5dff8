"""A marker enters the default panel only on evidence, and the result states the doubt."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control, fisher_exact, norm, ttest_ind
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from support import classify, outcome, planted, small, survival, train_on

import panelsmith as ps
from panelsmith import simulate
from panelsmith.learners.evidence import CorrelationTest
from panelsmith.stats.fdr import local_fdr


def sparse(seed, n=120, width=1_500, n_true=3, effect=1.2):
    x = np.random.default_rng(seed).normal(size=(n, width))
    y = np.arange(n) % 2
    x[:, :n_true] += effect * y[:, None]
    return x, y


def cohort_of(x, y):
    features = pd.DataFrame(index=pd.Index([f"g{j}" for j in range(x.shape[1])], dtype=object))
    ids = pd.Index([f"S{k}" for k in range(len(x))], dtype=object)
    samples = pd.DataFrame({"status": np.where(y, "Tumor", "Normal")}, ids)
    return ps.Cohort(np.ascontiguousarray(x.T, np.float32), samples, features, "log")


def test_a_sparse_signal_gets_its_markers_and_few_others():
    # A panel's false share averages 0.19 with an SD of 0.22, so the bound needs many cohorts.
    panels = [ps.PanelClassifier().fit(*sparse(seed)).features_ for seed in range(150)]
    assert np.mean([np.sum(panel < 3) for panel in panels]) > 2.8
    assert np.mean([np.mean(panel >= 3) for panel in panels]) < 0.25


@pytest.mark.parametrize("n_classes", [2, 4])
def test_noise_seldom_gets_more_than_three_markers(n_classes):
    y = np.arange(120) % n_classes
    fits = (ps.PanelClassifier().fit(sparse(seed, effect=0)[0], y) for seed in range(20))
    assert np.mean([len(fit.features_) <= 3 for fit in fits]) >= 0.8


def test_repeated_samples_of_a_patient_do_not_open_the_gate():
    patients = np.arange(160) // 4
    sizes = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(40, 500))[patients] + 0.3 * rng.normal(size=(160, 500))
        sizes.append(len(ps.PanelClassifier().fit(x, patients % 2, groups=patients).features_))
    assert np.median(sizes) == 3


def test_a_rare_mutation_in_a_rare_class_gets_about_its_exact_p():
    y = 1.0 * (np.arange(200) < 20)
    carriers = 1.0 * (np.arange(200) < 2)
    z, residual = ((v - v.mean()) / v.std() for v in (carriers, y))
    test = CorrelationTest([z[None]], train_on(z[None], [y]))
    found = test.z(np.zeros((1, 1), int), np.array([[z @ residual / 200]]), residual[None])
    exact = fisher_exact([[2, 18], [0, 180]]).pvalue
    assert exact / 3 < 2 * norm.sf(found.item()) < 3 * exact


def test_q_is_benjamini_and_hochbergs_among_all_features():
    x, y = sparse(0, effect=0.9)
    panel = classify(cohort_of(x, y), panel_size=8).panel
    expected = false_discovery_control(ttest_ind(x[y == 1], x[y == 0]).pvalue)
    expected = expected[panel["feature"].str[1:].astype(int)]
    np.testing.assert_allclose(np.log10(panel["q"]), np.log10(expected), atol=0.5)
    assert len(panel) == 8
    assert set(panel.loc[panel["q"] > 0.5, "evidence"]) == {"none"}


@pytest.mark.parametrize(("n_true", "mean"), [(0, 0), (5, 4.5), (200, 2.5)])
def test_the_expected_false_markers_are_about_those_that_occur(n_true, mean):
    expected, false = [], []
    for seed in range(20):
        z = np.random.default_rng(seed).normal(size=3_000) + mean * (np.arange(3_000) < n_true)
        shortlist = np.argsort(-np.abs(z))[:300]
        expected.append(local_fdr(z[shortlist], 3_000)[: 6 + n_true // 5].sum())
        false.append(np.sum(shortlist[: 6 + n_true // 5] >= n_true))
    assert np.mean(expected) == pytest.approx(np.mean(false), abs=0.8)


def test_a_feature_that_only_cancels_noise_enters_and_is_labelled():
    x, y = sparse(1, n=200, width=50, n_true=1, effect=0.8)
    x[:, 1] = x[:, 0] - 0.8 * y + 0.3 * x[:, 1]
    result = classify(cohort_of(x, y))
    evidence = result.panel.set_index("feature")["evidence"]
    assert evidence[["g0", "g1"]].tolist() == ["its own", "beside others"]
    assert result.metrics["auc"].value > 0.9


def test_without_evidence_three_markers_are_labelled_as_guesses(tmp_path):
    results = [classify(small(n_markers=0, seed=seed)) for seed in range(5)]
    guessed = [one for one in results if set(one.panel["evidence"]) == {"best guess"}]
    assert len(guessed) >= 3
    assert {len(one.panel) for one in guessed} == {3}
    page = guessed[0].save(tmp_path / "out").read_text()
    assert "No marker is established" in page
    assert "can be expected to be false" in page


@pytest.mark.parametrize("size", [1, 7, 60])
def test_a_panel_is_filled_to_exactly_its_size(size):
    x, y = sparse(2, width=200)
    assert len(ps.PanelClassifier(panel_size=size).fit(x, y).features_) == size
    times = np.c_[np.exp(-x[:, 0]), np.ones(len(x))]
    assert len(ps.PanelCox(panel_size=size).fit(x, times).features_) == size
    several = ps.PanelClassifier(panel_size=size).fit(x, np.arange(len(x)) % 4)
    assert len(several.features_) == size


def test_only_the_default_model_fills_a_panel():
    with pytest.raises(ps.InputError, match="--panel-size needs --model auto"):
        classify(small(), panel_size=4, model="lasso")


def test_a_list_from_elsewhere_is_kept_whole():
    cohort = small(n_markers=0)
    listed = list(cohort.features.index[:6])
    assert len(classify(cohort, features=listed, chosen_on="other").panel) == 6


def test_sparse_survival_keeps_little_but_its_markers():
    sizes = []
    for seed in range(25):
        cohort = simulate.survival(300, 500, n_markers=2, effect=0.9, seed=seed)
        panel = ps.PanelCox().fit(cohort.values.T, outcome(cohort)).features_
        assert planted(cohort) <= set(cohort.features.index[panel])
        sizes.append(len(panel))
    assert np.mean(sizes) < 7  # of at most 12; single panels have from 2 to 11
    assert survival(cohort).size_curve[-1].size == 50


def test_an_estimator_selects_its_panel_for_a_pipeline():
    cohort = small()
    table = pd.DataFrame(cohort.values.T, columns=cohort.features.index)
    fitted = make_pipeline(ps.PanelClassifier(), LogisticRegression()).fit(table, outcome(cohort))
    selector = fitted[0]
    assert selector.get_support(indices=True).tolist() == sorted(selector.features_)
    names = selector.get_feature_names_out()
    assert planted(cohort) <= set(names)
    np.testing.assert_array_equal(selector.transform(table), table[names])


def test_many_proxies_of_one_marker_do_not_vouch_for_a_lucky_feature():
    rng = np.random.default_rng(0)
    proxies = rng.normal(3.5, 0.5, 100)
    z = np.r_[3.5, proxies, rng.normal(size=1_899)]
    weights = np.r_[1, np.full(100, 0.02), np.ones(1_899)]
    assert local_fdr(z, len(z))[0] < 0.15
    assert local_fdr(z, len(z), weights)[0] > 0.5
