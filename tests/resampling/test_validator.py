from support import classify

from panelsmith import simulate


def test_only_a_model_that_chooses_among_features_is_flattered_by_the_leak():
    noise = simulate.methylation(60, 300, n_markers=0)
    keeping_all = classify(noise, model="svm")
    assert keeping_all.optimistic["auc"] == keeping_all.metrics["auc"]
    choosing = classify(noise, model="svm", top=10)
    assert choosing.optimistic["auc"].value > choosing.metrics["auc"].value + 0.15
