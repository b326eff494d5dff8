"""Riley's criteria against the examples in pmsampsize's own tests, and against simulation."""

from math import ceil

import numpy as np
import pytest
from scipy.special import ndtri
from scipy.stats import expon, norm
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from panelsmith.stats import development_size


@pytest.mark.parametrize(
    ("parameters", "prevalence", "r2", "expected"),
    [
        (24, 0.174, 0.288, [623, 668, 221]),
        (24, 0.174, 0.55, [255, 532, 221]),
        (24, 0.25, 0.288, [623, 583, 289]),
    ],
)
def test_classes_need_what_pmsampsize_says(parameters, prevalence, r2, expected):
    found = [ceil(n) for n in development_size.for_classes(parameters, prevalence, r2).values()]
    assert found[::2] == expected[::2]
    # That release rounds the largest R² to 0.01 (up to 0.8% here) and the shrinkage (0.5%).
    assert found[1] == pytest.approx(expected[1], rel=0.013)


def test_survival_needs_what_pmsampsize_says():
    found = development_size.for_survival(25, rate=0.065, follow_up=2.07, horizon=2, r2=0.051)
    assert ceil(found["shrinkage"]) == 4286
    error = 1.96 * np.sqrt(0.065 / (2.07 * found["overall_risk"]))
    risks = expon.cdf(2, scale=1 / np.array([0.065, 0.065 - error]))
    assert risks[0] - risks[1] == pytest.approx(0.05, rel=1e-3)


@pytest.mark.parametrize(
    ("parameters", "r2", "expected"),
    [(25, 0.2, [918, 401, 259]), (25, 0.3, [574, 351, 259]), (100, 0.5, [1264, 1001, 334])],
)
def test_amounts_need_what_pmsampsize_says(parameters, r2, expected):
    found = development_size.for_amounts(parameters, r2)
    assert [ceil(round(n, 6)) for n in found.values()] == expected


def test_an_auc_gives_the_r_squared_of_a_logistic_fit():
    y = np.arange(20_000) < 4_000
    grids = (norm.ppf((np.arange(n) + 0.5) / n) for n in (4_000, 16_000))
    x = (np.concatenate(list(grids)) + np.sqrt(2) * ndtri(0.85) * y)[:, None]
    fitted = LogisticRegression(C=1e6).fit(x, y).predict_proba(x)
    gain = log_loss(y, np.full(len(y), 0.2)) - log_loss(y, fitted)
    assert development_size.r2_of_auc(0.85, 0.2) == pytest.approx(1 - np.exp(-2 * gain), abs=1e-3)


def test_a_c_index_gives_about_the_r_squared_of_a_cox_model():
    rng = np.random.default_rng(0)
    risk = 0.8 * rng.normal(size=100_000)
    time = rng.exponential(np.exp(-risk))
    censoring = rng.exponential(0.6, len(risk))
    order = np.argsort(np.minimum(time, censoring))
    risk = risk[order]
    event = (time < censoring)[order]
    earlier, later = np.sort(rng.integers(len(risk), size=(2, 1_000_000)), axis=0)
    c_index = (risk[earlier] > risk[later])[event[earlier]].mean()
    mean_hazard = np.cumsum(np.exp(risk[::-1]))[::-1] / np.arange(len(risk), 0, -1)
    r2 = 1 - np.exp(-2 * (risk - np.log(mean_hazard))[event].sum() / len(risk))
    # The published relation is 14% low here, which asks for more patients and not for fewer.
    assert 0.8 < development_size.r2_of_c_index(c_index, event.mean()) / r2 < 1


def test_a_perfect_score_still_needs_patients():
    needs = development_size.for_classes(10, 0.5, development_size.r2_of_auc(1.0, 0.5))
    assert all(50 < n < 400 for n in needs.values())
