"""What reviewers ask for: participants, sample size, gaps and checklists."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import classify, codes, outcome, small, with_columns

import panelsmith as ps
from panelsmith import report
from panelsmith.report import guidelines, layout
from panelsmith.report.figures import svg
from panelsmith.stats import development_size


def with_a_gap(seed):
    """The markers work in women alone. Site has nothing to do with anything."""
    cohort = small(200, 40, seed=seed)
    rng = np.random.default_rng(seed)
    male = rng.random(200) < 0.4
    values = cohort.values.copy()
    values[:, male] = values[:, rng.permutation(np.flatnonzero(male))]
    age = np.where(np.arange(200) < 7, None, rng.integers(30, 80, 200))
    columns = {"age": age, "Sex": np.where(male, "M", "F"), "site": rng.choice(["A", "B"], 200)}
    columns |= {"tumor_site": rng.choice(["left lung", "right lung"], 200)}
    sheet = cohort.samples[["status"]]
    return with_columns(replace(cohort, values=values, samples=sheet), **columns)


@pytest.fixture(scope="module")
def cohort():
    return with_a_gap(0)


@pytest.fixture(scope="module")
def result(cohort):
    return classify(cohort, max_panel=3)


@pytest.fixture(scope="module")
def page(result, read):
    return read(result.record)


def test_participants_are_counted_by_outcome_with_what_is_missing(cohort, result, page):
    sheet = cohort.samples
    found = {each.name: each for each in result.participants.characteristics}
    assert result.participants.outcomes == ["Normal", "Tumor"]
    table = pd.crosstab(sheet["Sex"], sheet["status"], margins=True)
    assert found["Sex"].counts == {sex: table.loc[sex].tolist() for sex in "FM"}
    ages = sheet["age"].astype(float).groupby(sheet["status"])
    assert found["age"].quartiles[1] == ages.quantile([0.25, 0.5, 0.75])["Tumor"].tolist()
    assert found["age"].missing == [*(ages.size() - ages.count()), 7]
    assert page.row("\N{EM SPACE}missing")[-1] == "7 (4%)"


def test_a_gap_by_sex_is_called_out_and_an_even_site_is_not(result, page):
    assert {gap.column: gap.clear for gap in result.gaps} == {"Sex": True, "site": False}
    assert result.gaps[0].worse == "M"
    assert "Performance differs by 'Sex'" in page.text.split("The markers The same")[0]
    assert any("differs by 'Sex'" in line for line in report.summary(result.record))
    assert "No gap in performance by site was shown" in page.text


def test_rileys_criteria_count_the_panel_and_are_called_a_lower_bound(cohort, result, page):
    share = outcome(cohort).mean()
    r2 = development_size.r2_of_auc(result.metrics["auc"].value, share)
    expected = development_size.for_classes(len(result.panel), share, r2)
    assert result.sample_size.needed == pytest.approx(expected, abs=1)
    assert f"at least {max(result.sample_size.needed.values())} patients" in page.text
    assert "They are a lower bound" in page.text


def test_the_learning_curve_ends_in_the_result(result, page):
    assert [point.n for point in result.learning_curve] == [40, 80, 120, 160]
    assert result.learning_curve[-1].score == pytest.approx(result.metrics["auc"].value)
    assert "Training samples" in page.labels["learning-curve"]


def curves(**design):
    """Five cohorts' results, and their learning curves' scores by point."""
    found = [classify(small(120, 200, seed=seed, **design), model="lasso") for seed in range(5)]
    return found, np.array([[point.score for point in each.learning_curve] for each in found])


def test_the_learning_curve_rises_for_weak_markers():
    _, scores = curves(n_markers=10, effect=0.7)
    assert scores[:, -1].mean() > scores[:, 0].mean() + 0.05


def test_on_noise_the_learning_curve_stays_at_chance_and_a_weak_signal_is_assumed():
    found, scores = curves(effect=0.0)
    assert scores.mean() == pytest.approx(0.5, abs=0.07)  # the mean of five has an SE of 0.022
    sized = [each for each in found if each.sample_size]
    assert any(each.sample_size.assumed for each in sized)
    assert all(each.sample_size.assumed == ("no-signal" in codes(each)) for each in sized)


def test_a_validation_gets_the_same_sections(result, read):
    new = with_a_gap(1)
    new = replace(new, samples=new.samples.rename(index=lambda name: f"new {name}"))
    found = ps.validate(result.model, new, label="status")
    assert "performance-gap" in codes(found)
    assert found.participants.n_samples == result.participants.n_samples
    assert found.sample_size.needed["each_outcome"] >= 200
    topics = [row[1] for row in read(found.record).rows if len(row) > 1]
    assert "How predictions were calculated" in topics
    assert "How the data were split" not in topics


def test_each_outcome_gets_the_checklists_that_apply(page, prognosis_page):
    for each, own, other in [(page, "STARD", "REMARK"), (prognosis_page, "REMARK", "STARD")]:
        assert "TRIPOD+AI checklist" in each.text
        assert f"{own} checklist" in each.text
        assert other not in each.text
        assert each.row("17")[1:] == ["Ethical approval and consent", "", "All of it"]
    assert "#figure-confusion" in page.links
    assert "#was-the-cohort-large-enough" in prognosis_page.links


def test_every_place_that_a_checklist_names_exists_in_some_report(result, prognosis):
    with svg.house_style():
        pages = [layout.sections_of(record) for record in (result.record, prognosis)]
    sections = {*pages[0], *pages[1], "The markers in both cohorts"}  # the last is a validation's
    figures = {
        getattr(block, "stem", "") for page in pages for each in page.values() for block in each
    }
    lists = (guidelines.TRIPOD_AI, guidelines.STARD, guidelines.REMARK)
    named = {place for each in lists for item in each.items for place in item.places}
    assert named <= sections | figures
    assert [len(each.items) for each in lists] == [52, 34, 20]
