import numpy as np
import pytest
from scipy import stats
from support import codes, planted, small, with_columns

import panelsmith as ps
from panelsmith import simulate


def test_the_table_is_sorted_by_p_with_anovas_f_and_goes_on_past_a_constant():
    cohort = small()
    cohort.values[0] = 0.5
    table = ps.scan(cohort, label="status").table
    tumour = (cohort.samples["status"] == "Tumor").to_numpy()
    assert list(table)[:7] == ["feature", "effect", "se", "statistic", "p", "fdr", "status"]
    assert set(table["feature"][:5]) == planted(cohort)
    assert table.iloc[-1][["feature", "status"]].tolist() == [cohort.features.index[0], "constant"]
    values = cohort.values[cohort.features.index.get_indexer(table["feature"][:-1])].astype(float)
    np.testing.assert_allclose(
        table["f"][:-1], stats.f_oneway(values[:, tumour], values[:, ~tumour], axis=1)[0], rtol=1e-6
    )
    np.testing.assert_allclose(table["fdr"][:-1], stats.false_discovery_control(table["p"][:-1]))


def test_pairs_are_honoured():
    cohort = small(paired=True)
    found = ps.scan(cohort, label="status")
    values = cohort.values[cohort.features.index.get_indexer(found.table["feature"])].astype(float)
    t = stats.ttest_rel(values[:, ::2], values[:, 1::2], axis=1)[0]
    np.testing.assert_allclose(found.table["f"], t**2, rtol=1e-6)
    assert found.scan.paired_by == "the column 'patient'"


def test_repeated_samples_of_a_patient_count_once():
    cohort = with_columns(
        small(), status=["Tumor", "Tumor", "Normal", "Normal"] * 15, who=np.arange(60) // 2
    )
    found = ps.scan(cohort, label="status", group="who")
    alone = ps.scan(cohort.without(np.arange(60) % 2 == 1, "second"), label="status")
    assert "one-per-group" in codes(found)
    assert found.table["p"].tolist() == alone.table["p"].tolist()


def test_a_covariate_explains_away_a_confounded_feature():
    cohort = small(100, 200, n_markers=0)
    age = (
        50 + 15 * (cohort.samples["status"] == "Tumor") + np.random.default_rng(0).normal(0, 8, 100)
    )
    cohort.values[0] = 0.2 * cohort.values[0] + age / 200
    cohort = with_columns(cohort, age=age)
    plain, adjusted = (
        ps.scan(cohort, label="status", covariates=c).table.set_index("feature")
        for c in (None, "age")
    )
    assert plain["p"]["cg90000000"] < 1e-8 < 0.01 < adjusted["p"]["cg90000000"]


def test_an_endpoint_gives_the_cox_scan():
    cohort = simulate.survival(300, 200, n_markers=3, effect=0.7)
    found = ps.scan(cohort, endpoint="OS")
    assert set(found.table["feature"][:3]) == planted(cohort)
    with pytest.raises(ps.InputError, match="either --label"):
        ps.scan(cohort)


def test_a_few_mislabelled_duplicates_do_not_make_the_test_paired():
    cohort = small(120, 500)
    tumours, normals = (
        np.flatnonzero(cohort.samples["status"] == v)[:3] for v in ("Tumor", "Normal")
    )
    cohort.values[:, normals] = cohort.values[:, tumours]
    found = ps.scan(cohort, label="status")
    assert found.scan.paired_by is None
    assert set(found.table["feature"][:5]) == planted(cohort)


def test_studies_are_adjusted_for_unasked():
    found = ps.scan(simulate.counts(120, 300, n_markers=0, prevalences=(0.2, 0.8)), label="status")
    assert (found.scan.n_significant, found.scan.covariates) == (0, ["study"])
