import numpy as np
import pytest
from sklearn.linear_model import Lasso, LogisticRegression
from support import outcome, small, train_on

from panelsmith import simulate
from panelsmith.kernels import losses
from panelsmith.learners.paths import (
    PANEL_SHARES,
    RidgePath,
    distil,
    fit_path,
    largest_penalty,
    lasso_path,
)
from panelsmith.stats.cox import cox_fit


def problem(cohort, covariates=None):
    y = outcome(cohort)
    if y.ndim == 2:
        y[:, 0] = np.ceil(y[:, 0] / 300)  # many ties
    train = train_on(cohort.values, [y], covariates)
    return train.x.standardized(train.x.features)[0], y, train.null_models[0]


def efron(eta, y):
    """The negative partial log-likelihood, straight from its definition, over n."""
    total = 0
    for time in np.unique(y[y[:, 1] > 0, 0]):
        tied = (y[:, 0] == time) & (y[:, 1] > 0)
        risk = np.exp(eta[y[:, 0] >= time]).sum()
        own = np.exp(eta[tied]).sum()
        d = tied.sum()
        total += np.log(risk - np.arange(d) / d * own).sum() - eta[tied].sum()
    return total / len(y)


def log_loss(eta, y):
    each = np.log(1 + np.exp(-(2 * y - 1) * eta))
    return (each[y > 0].mean() + each[y == 0].mean()) / 2


def gradient(loss, eta, y):
    """By the complex step, which is exact to rounding."""
    return np.array([loss(eta + 1e-20j * unit, y).imag * 1e20 for unit in np.eye(len(eta))])


def penalised_path(z, null_model, l1, l2):
    if l1.any():
        return fit_path(z, null_model, l1, l2, None)[0]
    return RidgePath(z, len(l2)).fit(null_model, l2)[0]


def test_one_ridge_penalty_on_many_rows_gives_the_rotated_fit_without_rotating():
    z, _, null_model = problem(simulate.survival(320, 400))
    direct, rotated = (RidgePath(z, k).fit(null_model, np.array([0.4])) for k in (1, 2))
    assert not np.array_equal(direct[0], rotated[0])
    for ours, theirs in zip(direct[:2], rotated[:2], strict=True):
        assert np.abs(ours - theirs).max() < 2e-3 * np.abs(theirs).max()


@pytest.mark.parametrize("distinct", [1, 3, 200])
def test_the_rotation_holds_where_features_and_samples_repeat(distinct):
    z, _, null_model = problem(small(40, 200))
    z = np.ascontiguousarray(z[np.arange(200) % distinct][:, np.arange(40) % 31])
    l2 = np.array([1.0, 0.02])
    path, predictors, _ = RidgePath(z, 2).fit(null_model, l2)
    np.testing.assert_allclose(path @ np.vstack([null_model.unpenalized, z]), predictors, atol=1e-3)
    np.testing.assert_allclose(predictors, fit_path(z, null_model, 0 * l2, l2, None)[1], atol=1e-2)


@pytest.mark.parametrize("l1_ratio", [1.0, 0.5, 0.0])
def test_the_logistic_objective_is_as_low_as_scikit_learns(l1_ratio):
    z, y, null_model = problem(small(50, 60, prevalence=0.3, effect=0.7))
    strengths = 1 / (50 * np.array([0.1, 1.0]))
    l1 = l1_ratio * strengths
    l2 = (1 - l1_ratio) * strengths
    path = penalised_path(z, null_model, l1, l2)
    for k, c in enumerate([0.1, 1.0]):
        model = LogisticRegression(
            C=c, l1_ratio=l1_ratio, solver="saga", class_weight="balanced", tol=1e-6, max_iter=10**5
        ).fit(z.T.astype(float), y)
        ours, theirs = (
            log_loss(b[0] + b[1:] @ z, y) + l1[k] * np.abs(b[1:]).sum() + l2[k] * b[1:] @ b[1:] / 2
            for b in (path[k], np.r_[model.intercept_, model.coef_[0]])
        )
        assert ours < theirs * (1 + 1e-5)  # where no feature enters, saga can stop short


@pytest.mark.parametrize("l1_ratio", [1.0, 0.5, 0.0])
@pytest.mark.parametrize("kind", ["logistic", "cox"])
def test_paths_meet_their_optimality_conditions_with_covariates_unpenalised(kind, l1_ratio):
    cohort = small(60, 150) if kind == "logistic" else simulate.survival(60, 150)
    z, y, null_model = problem(cohort, np.random.default_rng(1).normal(50, 9, (60, 2)))
    strengths = largest_penalty(z, null_model.residual) * np.array([0.8, 0.3, 0.1])
    l1 = l1_ratio * strengths
    l2 = (1 - l1_ratio) * strengths
    unpenalized = len(null_model.unpenalized)
    path = penalised_path(z, null_model, l1, l2)
    both = np.vstack([null_model.unpenalized, z])
    for k, coefficients in enumerate(path):
        slope = both @ gradient(log_loss if kind == "logistic" else efron, coefficients @ both, y)
        beta = coefficients[unpenalized:]
        total = slope[unpenalized:] + l2[k] * coefficients[unpenalized:]
        breach = np.where(beta == 0, np.abs(total) - l1[k], np.abs(total + l1[k] * np.sign(beta)))
        assert beta.any()
        assert max(breach.max(), np.abs(slope[:unpenalized]).max()) < 2e-3 * strengths[k]


def test_the_unpenalised_cox_fit_equals_the_one_checked_against_r():
    covariates = np.random.default_rng(2).normal(size=(80, 3))
    _, y, null_model = problem(simulate.survival(80, 10), covariates)
    expected = cox_fit(covariates, y[:, 0], y[:, 1] > 0).effect
    np.testing.assert_allclose(null_model.coefficients / null_model.sds, expected, atol=1e-6)


def test_the_cox_hessian_is_the_gradients_derivative():
    _, y, null_model = problem(simulate.survival(40, 10))
    eta, v = np.random.default_rng(3).normal(size=(2, 40)).astype(np.float32)
    state = losses.new_state(40)
    out = np.empty((1, 40), np.float32)
    value = losses.evaluate(null_model.loss, eta.astype(float), np.empty(40), state)
    losses.hessian_product(null_model.loss, state, v[None], out)
    up, down = (gradient(efron, eta.astype(float) + h * v.astype(float), y) for h in (1e-5, -1e-5))
    assert value == pytest.approx(efron(eta.astype(float), y), rel=1e-12)
    np.testing.assert_allclose(out[0], (up - down) / 2e-5, atol=1e-7)


@pytest.mark.parametrize("cap", [1, 3, 10])
def test_a_capped_path_fills_its_panel_and_never_passes_it(cap):
    z, _, null_model = problem(small())
    path = lasso_path(z, null_model, PANEL_SHARES, cap)
    sizes = np.count_nonzero(path.coefficients[:, 1:], axis=1)
    assert sizes.max() == sizes[-1] == cap


def test_distilling_is_the_lasso_of_the_score():
    z, _, _ = problem(small(60, 40))
    score = 3 * z[:6].sum(axis=0).astype(float)
    alpha = PANEL_SHARES[-1] * np.abs(z @ score).max() / 60
    expected = Lasso(alpha, fit_intercept=False, tol=1e-10).fit(z.T.astype(float), score).coef_
    np.testing.assert_allclose(distil(z, score, None), expected, atol=5e-3)


def test_a_vanishing_penalty_on_separable_data_stays_finite():
    z, y, null_model = problem(small(30, 200))
    l1 = np.array([0.1, 1e-6, 1e-30])
    path = fit_path(z, null_model, l1, 0 * l1, None)
    assert path.n_converged == 3
    assert np.isfinite(path.coefficients).all()
    assert ((path.predictors[-1] > 0) == y).all()


def test_a_covariate_that_separates_four_events_does_not_stop_a_path():
    complete = 0
    for seed in range(10):
        cohort = simulate.survival(27, 200, seed=seed)
        cohort.samples["OS"] = np.arange(27) < 4
        covariates = np.column_stack(
            [np.random.default_rng(seed).normal(size=27), np.arange(27) < 5]
        )
        z, _, null_model = problem(cohort, covariates)
        complete += lasso_path(z, null_model, PANEL_SHARES, 12).n_converged == len(PANEL_SHARES)
    assert complete >= 9  # in about 1 cohort of 400 the covariates order every event, so it ends


def test_a_path_whose_first_penalty_fails_is_the_model_without_features():
    z, _, null_model = problem(small(), np.random.default_rng(0).normal(size=(60, 1)))
    path, predictors, _ = fit_path(
        z * np.float32(1e25), null_model, np.full(2, 0.1), np.zeros(2), None
    )
    assert path.tolist() == [[*null_model.coefficients, *np.zeros(len(z))]] * 2
    np.testing.assert_allclose(predictors[1], null_model.coefficients @ null_model.unpenalized)
