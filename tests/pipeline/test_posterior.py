from types import SimpleNamespace

import msgspec
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import panelsmith as ps
from panelsmith.describe import posterior
from panelsmith.describe.validated import FinalFit
from panelsmith.learners.bayes import TOP, Bayes, with_priors
from panelsmith.learners.chains import Normal
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.priors import Prior
from panelsmith.learners.screen import TopScreen
from panelsmith.model.posterior import arviz_dict
from panelsmith.outcomes.classes import utility
from panelsmith.outcomes.classes.binary import Binary
from panelsmith.parallel import workers
from panelsmith.report.blocks import Chart, Table
from panelsmith.report.figures import svg
from panelsmith.report.presenters.classes import decisions
from panelsmith.report.presenters.classes import posterior as posterior_section
from panelsmith.resampling import intervals
from panelsmith.resampling.splits import cross_validation
from panelsmith.resampling.task import Problem
from panelsmith.resampling.validator import Validation
from panelsmith.results.posterior import Posterior
from panelsmith.results.utility import Utility

FIVE = "clump_thickness,bare_nuclei,cell_shape_uniformity,marginal_adhesion,bland_chromatin"


@pytest.fixture(scope="module")
def run():
    """Two of thirty features matter; the screen keeps eight, and cannot keep the constant one."""
    rng, ids = np.random.default_rng(0), pd.Index([f"g{k}" for k in range(30)])
    values = rng.normal(size=(30, 200))
    values[29] = 1
    y = 1.0 * (rng.logistic(size=200) < 2.5 * values[3] - 1.5 * values[7])
    problem = Problem.plain(Matrix.of(values), y, Binary("yes", "no", prevalence=0.01), 0)
    learners = with_priors("horseshoe,normal(0,0.05),g29=normal(1,1)", ids, TopScreen(8))
    split = cross_validation(y.astype(int), problem.groups, 5, rng)
    with workers(1) as pool:
        validation, among = Validation(problem, [split], learners, pool), learners[:1]

        def fit_best(among):
            return posterior.in_full(validation.shipped(among), pool)

        shipped = fit_best(among)
        prepared = SimpleNamespace(ids=ids, covariates=[])
        options = SimpleNamespace(chosen_on=None)
        final = FinalFit(prepared, options, learners, shipped, fit_best, np.arange(29), None)
        found = posterior.describe(final)
    held = validation.predictions(among)
    held = posterior.with_bounds(held, validation, validation.fold_models(among))
    metrics = intervals.estimates(problem, held)
    use = utility.assess(problem, held, metrics, shipped.decision, "scan:0.8,0.9")[0]
    truth = expit(2.5 * values[3] - 1.5 * values[7])[held["row"]]
    return SimpleNamespace(**vars(found), **found.fields, utility=use, held=held, truth=truth)


def test_the_horseshoe_keeps_the_signals_and_shrinks_the_rest(run):
    first, second, *rest = (one for one in run.posterior.parameters if one.role == "feature")
    assert (first.name, second.name) == ("g3", "g7")
    assert first.estimate.low < 2.5 < first.estimate.high
    assert second.estimate.low < -1.5 < second.estimate.high
    assert first.shrinkage.value < 0.1
    assert np.mean([one.shrinkage.value for one in rest]) > 0.3
    assert np.trapezoid(first.density.y, first.density.x) == pytest.approx(0.99, abs=0.01)
    assert run.posterior.rhat < 1.01
    assert run.posterior.screened
    assert "'g29' was not used" in run.notices[0].message


def test_psis_loo_prefers_the_prior_that_leaves_room_for_the_truth(run):
    best, cramped = run.posterior.loo
    assert (best.prior, best.difference) == ("horseshoe", 0)
    assert cramped.difference < -4 * cramped.difference_se < 0


def test_held_out_probabilities_lie_within_credible_intervals_that_cover_the_truth(run):
    low, value, high = (run.held[f"probability_{name}"] for name in ("low", "yes", "high"))
    assert ((low < value) & (value < high)).all()
    assert np.mean((low < run.truth) & (run.truth < high)) > 0.85


def test_the_draws_table_gives_arviz_its_chains_in_any_row_order(run):
    table = run.tables["draws"]
    draws = arviz_dict(table.sample(frac=1, random_state=0))["posterior"]
    np.testing.assert_array_equal(draws["b_g3"][2], table["b_g3"][table["chain"] == 2])
    assert draws["b_g3"].mean() == pytest.approx(run.posterior.parameters[0].estimate.value)
    assert {"intercept", "global_scale", "slab_scale"} < set(draws)


def test_records_survive_json_which_has_no_nan(run):
    for record, kind in [(run.posterior, Posterior), (run.utility, Utility)]:
        assert msgspec.json.decode(msgspec.json.encode(record), type=kind) == record


def test_the_report_shows_the_posterior_and_a_hypothetical_screening_table(run):
    with svg.house_style():
        blocks = [*posterior_section.section(run.posterior), *decisions.of_panel(run.utility)]
        figures = {b.stem: svg.export(b, True) for b in blocks if isinstance(b, Chart)}
    assert all("g3" in figures[s] for s in ("posterior-densities", "shrinkage"))
    assert {"traces", "calibration", "cost", "decision-curve"} < set(figures)
    screening = [b for b in blocks if isinstance(b, Table)][-1]
    assert screening.title == "Hypothetical screening of 100,000 people, 1% of them positive"
    assert screening.rows[1][3:7] == ["800", "200", "9,900", "10,700"]
    assert "regularised horseshoe" in " ".join(posterior_section.methods(run.posterior))
    assert not list(posterior_section.section(None))


def wisconsin(data, prior, **options):
    return ps.classify(
        data / "cytology" / "wisconsin.csv",
        label="diagnosis",
        positive="malignant",
        model=Bayes("bayes", TopScreen(TOP), prior),
        permutations=0,
        **options,
    )


def test_wisconsin_bare_nuclei_alone(data):
    result = wisconsin(data, Prior(Normal()), features="bare_nuclei")
    assert result.metrics["accuracy"].value >= 0.89


def test_wisconsin_five_predictors(data):
    assert wisconsin(data, Prior(Normal(1, 0.5)), features=FIVE).metrics["auc"].value >= 0.99


def test_wisconsin_horseshoe_shrinks_epithelial_cell_size(data):
    result = wisconsin(data, Prior())
    assert result.metrics["accuracy"].value >= 0.956
    assert result.metrics["auc"].value >= 0.99
    assert "epithelial_cell_size" in list(result.panel["feature"][-2:])


def test_wisconsin_misses_few_cancers_when_one_costs_ten_false_alarms(data):
    result = wisconsin(data, Prior(), threshold="cost:10")
    assert result.threshold == pytest.approx(1 / 11)
    assert result.metrics["sensitivity"].value >= 0.98
