import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import outcome, small

import panelsmith as ps
from panelsmith import simulate


@parametrize_with_checks([ps.PanelClassifier()])
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


def test_the_classifier_finds_the_planted_markers():
    cohort = small(100, missing=0.01)
    x, y = cohort.values.T, cohort.samples["status"]
    model = ps.PanelClassifier(max_panel=3).fit(x, y)
    assert cohort.features["planted"].iloc[model.features_].all()
    assert np.count_nonzero(model.coef_) == len(model.features_)
    assert cross_val_score(model, x, y, scoring="roc_auc").mean() > 0.93


def test_panel_cox_takes_both_forms_of_outcome():
    cohort = simulate.survival(900, 100, n_markers=3, effect=0.8)
    x, y = cohort.values.T, outcome(cohort)
    structured = np.rec.fromarrays([y[:, 1] > 0, y[:, 0]], names="dead,days")
    model = ps.PanelCox(max_panel=5).fit(x, y)
    assert clone(model).fit(x, structured).predict(x).tolist() == model.predict(x).tolist()
    assert (np.diff(model.predict_survival(x, [100, 1_000, 3_000])) < 0).all()
    assert cross_val_score(model, x, y, cv=3).mean() > 0.7
    with pytest.raises(ValueError, match="time, event"):
        model.fit(x, y[:, ::-1])
