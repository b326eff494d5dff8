import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats
from bayes_support import calibration_p
from msgspec.structs import replace
from sklearn.linear_model import LogisticRegression
from support import train_on

from panelsmith.describe.posterior import compare
from panelsmith.errors import InputError
from panelsmith.kernels.conditionals import condense, draw_coefficients, polya_gamma
from panelsmith.learners import chains
from panelsmith.learners.bayes import Bayes, BayesCandidates, with_priors
from panelsmith.learners.chains import BayesianLogistic, Horseshoe, Normal
from panelsmith.learners.priors import Prior, priors_for
from panelsmith.learners.screen import KEEP_ALL, KEEP_NONE
from panelsmith.model.decisions import BinaryDecision
from panelsmith.model.posterior import credible_bounds
from panelsmith.parallel import workers

REFERENCE = json.loads((Path(__file__).parents[1] / "reference" / "bayes.json").read_text())
IDS = pd.Index(["bare_nuclei", "mitoses", "size"])


def regression(name):
    case = REFERENCE[name]
    priors = [
        Normal(m, s) if s else Horseshoe() for m, s in zip(case["mean"], case["sd"], strict=True)
    ]
    return BayesianLogistic(np.array(case["x"]), np.array(case["y"], float), priors, 1)


def fitted(values, outcomes, covariates=None, prior="horseshoe", screen=KEEP_ALL):
    train = train_on(values, np.atleast_2d(outcomes), covariates)
    learner = Bayes("bayes", screen, *priors_for(prior, IDS))
    return list(learner.fit(train, screen(train)))


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    values = rng.normal([[50], [0], [5]], [[10], [1], [0.1]], (3, 400)).astype(np.float32)
    age = rng.normal(60, 8, (400, 1))
    odds = 0.15 * (values[0] - 50) + 0.1 * (age[:, 0] - 60) - 1
    return values, 1.0 * (rng.logistic(size=400) < odds), age


@pytest.mark.parametrize("tilt", [0.0, 0.5, 2.2, -3.0, 12.0, 900.0])
def test_polya_gamma_draws_have_the_known_laplace_transform(tilt):
    rng = np.random.default_rng(1)
    draws = np.empty(400_000)
    polya_gamma(np.full(len(draws), tilt), rng, draws)
    for t in np.array([0.3, 1, 4]) / draws.mean():
        exact = np.cosh(tilt / 2) / np.cosh(np.sqrt(tilt**2 / 4 + t / 2))
        seen = np.exp(-t * draws)
        assert abs(seen.mean() - exact) < 4 * seen.std() / np.sqrt(len(seen))


@pytest.mark.parametrize(("p", "n"), [(3, 7), (7, 3)])
def test_the_block_draw_is_the_gaussian_posterior_on_either_side_of_p_equals_n(p, n):
    rng = np.random.default_rng(2)
    x, weight, linear = rng.normal(size=(p, n)), rng.random(n), rng.normal(size=n)
    out, offsets = np.empty((4_000, 2, p)), []
    for sd in rng.random((2, p)) + 0.5:
        evidence = [draw_coefficients(x, weight, linear, sd, rng, each) for each in out][-1]
        covariance = np.linalg.inv(x * weight @ x.T + np.diag(sd**-2))
        mean = covariance @ x @ linear
        exact = (np.linalg.slogdet(covariance)[1] + mean @ x @ linear) / 2 - np.log(sd).sum()
        offsets.append(evidence - exact)
        np.testing.assert_allclose(out[0, 0], mean)
        np.testing.assert_allclose(np.cov(out[:, 1].T), covariance, atol=0.08 * covariance.max())
    assert offsets[0] == pytest.approx(offsets[1])


@pytest.mark.parametrize("p", [1, 6, 9])
def test_condensed_rows_give_the_same_likelihood_even_with_a_repeated_variable(p):
    rng = np.random.default_rng(3)
    x, weight, linear = rng.normal(size=(p, 901)), rng.random(901), rng.normal(size=901)
    x[p // 2] = x[0]
    rows, row_weight, row_linear = condense(x, weight, linear)
    assert rows.shape == (p, p)
    np.testing.assert_allclose(rows * row_weight @ rows.T, x * weight @ x.T, atol=1e-8)
    np.testing.assert_allclose(rows @ row_linear, x @ linear, atol=1e-8)


@pytest.mark.parametrize("name", ["normal", "horseshoe", "mixed", "wide"])
def test_means_and_intervals_agree_with_nuts_within_monte_carlo_error(name):
    model, case = regression(name), REFERENCE[name]
    draws = model.until_mixed()
    beta = draws.parameters[: len(model.x)]
    ours = [beta.mean((1, 2)), *np.quantile(beta, [0.025, 0.975], (1, 2))]
    errors = [array_stats.mcse(beta, method="quantile", prob=q) for q in (0.025, 0.975)]
    z = (ours - np.array(case["summary"])) / np.hypot(
        [array_stats.mcse(beta), *errors], case["mcse"]
    )
    assert np.abs(z).max() < 4.5  # the largest of 138 in all, whose errors are estimates too
    # A coefficient's mean and quantiles err together, so a case has few independent gaps, and
    # their root mean square strays much further from 1 than that of so many independent ones.
    assert np.sqrt(np.mean(z**2)) < 2
    assert draws.diagnostics[0].max() < 1.01
    (loo,) = compare({name: BayesCandidates(None, model, draws)})
    assert loo.elpd == pytest.approx(case["elpd"], abs=0.4)


@pytest.mark.parametrize("shape", [(40, 4), (8, 10)])
def test_true_values_rank_uniformly_among_the_draws(shape):
    assert calibration_p(*shape, simulations=250, thin=12) > 0.01


@pytest.mark.parametrize("prior", ["horseshoe", "normal"])
def test_perfect_separation_gives_a_finite_answer(prior):
    y = np.repeat([0.0, 1.0], 20)
    values = (y + np.linspace(0, 0.01, 40))[None]
    fit = fitted(values, y, prior=prior)[0].in_full()
    scorer = fit.freeze(0).scorer
    low, high = scorer.interval(values, np.empty((40, 0)))
    assert 3 < scorer.importance()[0] < 12
    assert (high[:20] < 0).all()
    assert (low[20:] > 0).all()
    assert -3 < compare({prior: fit})[0].elpd < 0


def test_the_scorer_recovers_raw_weights_and_the_posteriors_intervals(table):
    values, y, age = table
    fit = fitted(values, y, age)[0].in_full()
    frozen = fit.freeze(0)
    scorer, panel = frozen.scorer, values[frozen.features]
    assert frozen.features[0] == 0
    plain = LogisticRegression(C=np.inf, solver="newton-cholesky").fit(np.c_[values[0], age], y)
    found = scorer.weights[0], scorer.covariate_weights[0]
    np.testing.assert_allclose(found, plain.coef_[0], atol=0.01)
    score, (low, high) = scorer.score(panel, age), scorer.interval(panel, age)
    np.testing.assert_allclose(score, fit.scores(train_on(values, [y]).x, age)[0])
    exact = np.quantile(fit.draws.coefficients @ fit.regression.x, [0.025, 0.975], (0, 1))
    assert (np.abs([low, high] - exact) < 0.08 * (high - low)).all()  # the stored draws are fewer
    with pytest.raises(ValueError, match="draws do not match"):
        type(scorer)(*[getattr(scorer, f) for f in scorer.__struct_fields__[:-1]], scorer.draws.T)

    decision = BinaryDecision("yes", "no", 1.0, 0.0, 0.5)
    bounds = credible_bounds(scorer, decision, panel, age)
    np.testing.assert_allclose(bounds["probability_low"], 1 / (1 + np.exp(-low)))
    graded = replace(decision, positive="high", negative="low")
    assert list(credible_bounds(scorer, graded, panel, age)) == ["credible_low", "credible_high"]


def test_a_tight_prior_holds_its_own_feature_and_no_other(table):
    frozen = fitted(*table[:2], prior="Mitoses=normal(-1,0.01)")[0].freeze(0)
    standardized = np.multiply(frozen.scorer.weights, frozen.scorer.sd)[np.argsort(frozen.features)]
    assert standardized[1] == pytest.approx(-1, abs=0.02)
    assert standardized[0] > 1
    assert abs(standardized[2]) < 0.5  # its standard error is 0.14


def test_without_features_or_class_weights_the_score_is_the_prevalence(table):
    values, y = table[:2]
    scorer = fitted(values, y, screen=KEEP_NONE)[0].freeze(0).scorer
    assert 1 / (1 + np.exp(-scorer.intercept)) == pytest.approx(y.mean(), abs=0.01)


def test_draws_do_not_depend_on_the_workers_or_on_the_rest_of_the_batch(table):
    model = regression("mixed")
    with workers(2) as pool:
        together = model.sample(4, 50, 100, pool=pool)
    np.testing.assert_array_equal(together.parameters, model.sample(4, 50, 100).parameters)
    values, y = table[:2]
    alone, second = fitted(values, y)[0], fitted(values, [y[::-1], y])[1]
    np.testing.assert_array_equal(alone.draws.parameters, second.draws.parameters)


def test_chains_that_have_not_mixed_run_longer_and_then_fail_loudly(monkeypatch):
    # These draws are worth about 1,100 without thinning, and 3,500 with it.
    monkeypatch.setattr(chains, "DRAWS", 1_000)
    monkeypatch.setattr(chains, "MIN_ESS", 2_000)
    monkeypatch.setattr(chains, "THINNING", (1, 10))
    assert regression("horseshoe").until_mixed().thin == 10
    monkeypatch.setattr(chains, "THINNING", (1,))
    with pytest.raises(InputError, match=r"had not mixed after 1,000 sweeps.*tighter prior"):
        regression("horseshoe").until_mixed()


def test_named_priors_join_each_common_prior():
    own = ((0, Normal(1, 0.5)),)
    assert priors_for(None, IDS) == [Prior(Horseshoe())]
    assert priors_for("Bare Nuclei = Normal(1, 0.5)", IDS) == [Prior(Horseshoe(), own)]
    learners = with_priors(["normal(0,1),horseshoe", "bare_nuclei=normal(1,.5)"], IDS, KEEP_ALL)
    assert [one.prior for one in learners] == [Prior(Normal(0, 1), own), Prior(Horseshoe(), own)]
    assert [one.name for one in learners] == ["bayes normal(0,1)", "bayes horseshoe"]


@pytest.mark.parametrize(
    "text",
    [
        *("cauchy", "normal(0,0)", "normal(0,-1)", "normal(nan,1)", "normal(0,inf)", "normal(1)"),
        *("normal(1,2,3)", "size=horseshoe", "=normal", "", 3),
    ],
)
def test_an_impossible_prior_is_refused_by_name(text):
    with pytest.raises(InputError) as refusal:
        priors_for(text, IDS)
    assert f"--prior {str(text)!r} is not possible" in str(refusal.value)


def test_an_unknown_or_contradicted_feature_is_refused_by_name():
    with pytest.raises(InputError, match="unknown feature, 'colour'"):
        priors_for("colour=normal(1,1)", IDS)
    with pytest.raises(InputError, match="'size' two different priors"):
        priors_for(["size=normal(1,1)", "size=normal(2,1)"], IDS)
