"""Features, samples, classes and failed fits are accounted for."""

import numpy as np
import pandas as pd
import pytest
from support import classify, codes, small, with_columns

import panelsmith as ps

QUICK = {"permutations": 0, "repeats": 1}
N = 120


def table_of(n_features=4, n=N, **columns):
    values = np.random.default_rng(0).normal(size=(n, n_features))
    return pd.DataFrame(values).add_prefix("m").assign(**columns)


def page(result, folder):
    result.save(folder / "out")
    return (folder / "out" / "report.html").read_text()


@pytest.mark.parametrize("spell", [str, lambda number: str(number).replace(".", ",")])
def test_a_numeric_subgroup_is_cut_into_bands_that_hold_every_sample(spell):
    purity = [*map(spell, np.linspace(0.2, 0.99, 80).round(2)), None, None]
    groups = classify(with_columns(small(82), purity=purity), subgroup="purity").record.subgroups
    assert [group.n for group in groups] == [20, 20, 20, 20, 2]
    assert (groups[0].value, groups[-1].value) == ("0.2 to 0.39", "no number")


def test_grades_stay_apart_and_rare_values_are_pooled():
    towns = [f"town {k}" for k in np.arange(60) % 30]
    cohort = with_columns(small(), grade=np.arange(60) % 3, town=towns)
    groups = classify(cohort, subgroup="grade,town").record.subgroups
    assert [group.value for group in groups if group.column == "grade"] == ["0", "1", "2"]
    assert sum(group.n for group in groups if group.column == "town") == 60


def test_the_answer_names_a_class_that_the_panel_cannot_find(tmp_path):
    kind = np.repeat(["A", "B", "rare"], [55, 50, 15])
    table = table_of(kind=kind)
    table["m0"] += 5 * (kind == "A")
    result = ps.classify(table, label="kind", **QUICK)
    assert "It cannot reliably find rare (sensitivity 0." in page(result, tmp_path)


@pytest.mark.parametrize("c", [1e3, 1e8])
def test_a_fit_that_fails_at_a_small_penalty_keeps_its_markers_and_says_so(c):
    table = table_of(40, 60, event=1)
    table["time"] = 1000 - 100 * table["m4"] ** 3 / 30 - 100 * table["m4"]
    options = {"time": "time", "event": "event", "model": "lasso", "max_panel": 0} | QUICK
    result = ps.survival(table, c=c, **options)
    assert result.metrics["c_index"].value > 0.9
    assert result.panel["feature"][0] == "m4"
    assert "failed-fit" in codes(result)
    assert "failed-fit" not in codes(ps.survival(table, c=0.1, **options))


def patchy(share, name="nodes"):
    case = np.arange(N) % 2
    table = table_of(status=np.where(case, "Tumor", "Normal"), ward=7.0)
    rng = np.random.default_rng(1)
    table[name] = np.where(np.arange(N) < share * N, np.nan, 4 * case + rng.normal(size=N))
    return table


@pytest.mark.parametrize(("share", "name"), [(0.22, "nodes"), (0.4, "Ki-67 %")])
def test_a_tables_column_with_many_gaps_is_used_and_named(share, name):
    result = classify(patchy(share, name))
    assert result.panel["feature"][0] == name
    assert any(each.code == "many-missing" and name in each.message for each in result.warnings)


def test_features_past_the_limit_are_counted_by_reason_and_named(tmp_path):
    result = classify(patchy(0.25), max_missing=0.1, exclude="m0")
    assert result.data.unusable == {"missing in over 10% of samples": 1, "constant": 1}
    assert result.data.left_out == {
        "named in --exclude": ["m0"],
        "used as the outcome, a covariate or a grouping": ["status=Normal", "status=Tumor"],
        "missing in over 10% of samples": ["nodes"],
        "constant": ["ward"],
    }
    assert any("nodes (25%)" in n.message and "--max-missing" in n.message for n in result.warnings)
    assert "ward" in page(result, tmp_path)


@pytest.mark.parametrize("how", [{"max_missing": 1}, {"features": "nodes,m1"}])
def test_a_mostly_empty_column_is_used_on_request(how):
    assert "too-missing" in codes(classify(patchy(0.6)))
    assert "nodes" in list(classify(patchy(0.6), **how).panel["feature"])


def test_gaps_that_tell_the_outcome_are_not_filled_unasked():
    table = patchy(0)
    table["nodes"] = table["nodes"].mask((table["status"] == "Normal") & (table.index < 90))
    result = classify(table)
    assert "informative-missing" in codes(result)
    assert "nodes" not in list(result.panel["feature"])
    assert "nodes" in list(classify(table, max_missing=0.5).panel["feature"])


def test_a_matrix_counts_its_unusable_features_without_naming_them():
    cohort = small()
    cohort.values[:3, :20] = np.nan
    result = classify(cohort)
    assert result.data.unusable["missing in over 20% of samples"] == 3
    assert not result.data.left_out
    assert classify(cohort, max_missing=0.5).procedure.n_usable == result.procedure.n_usable + 3
    assert ps.scan(cohort, label="status", max_missing=0.3).data.n_features == 297
