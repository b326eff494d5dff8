"""Several data types in one panel."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import classify, codes, survival, write_files
from typer.testing import CliRunner

import panelsmith as ps
from panelsmith import report, simulate
from panelsmith.cli.commands import app


def study(n=150, seed=0, stem="A"):
    """Methylation and proteins, each with markers of its own."""
    cohort = simulate.methylation(n, 400, n_markers=2, effect=1.2, seed=seed)
    cohort = replace(cohort, samples=cohort.samples.rename(index=lambda name: stem + name))
    values = np.random.default_rng(seed).normal(size=(n, 12))
    values[:, :2] += 1.2 * (cohort.samples[["status"]] == "Tumor").to_numpy()
    return cohort, pd.DataFrame(values, cohort.samples.index, [f"P{k}" for k in "ABCDEFGHIJKL"])


def noise(cohort, width):
    values = np.random.default_rng(9).random((width, len(cohort.samples)))
    return pd.DataFrame(values, [f"cg8{k:07d}" for k in range(width)], cohort.samples.index)


@pytest.fixture(scope="module")
def result():
    cohort, proteins = study()
    return classify(cohort, with_={"protein": proteins[::-1]}, max_panel=4)


def test_the_fused_panel_takes_from_both_types_and_beats_each(result):
    assert {"protein:PA", "protein:PB"} < set(result.model.features)
    assert set(result.panel["data_type"]) == {"main", "protein"}
    for each in result.fusion:
        assert each.fused_less_alone.value > 0.02
        assert each.alone.value + each.fused_less_alone.value == pytest.approx(
            result.metrics["auc"].value
        )


def test_a_type_alone_scores_as_it_does_in_an_analysis_of_its_own(result):
    own = classify(study()[0], max_panel=4).metrics["auc"].value
    assert result.fusion[0].alone.value == pytest.approx(own)


def test_a_wide_type_of_noise_does_not_drown_a_narrow_one():
    cohort, proteins = study()
    table = proteins.assign(status=cohort.samples["status"])
    found = classify(table, with_={"noise": noise(cohort, 5_000)})
    assert found.fusion[0].fused_less_alone.value > -0.01


def test_patients_who_lack_a_type_are_named():
    cohort, proteins = study()
    found = classify(cohort, with_={"protein": proteins[3:]})
    lacking = {each.sample for each in found.data.excluded if "protein" in each.reason}
    assert lacking == set(proteins.index[:3])
    assert "lacking-type" in codes(found)


def test_a_new_patient_gets_no_call_only_if_the_panel_needs_the_type(result):
    new, proteins = study(40, seed=1, stem="B")
    whole = result.model.predict(new, with_={"protein": proteins})
    part = result.model.predict(new, with_={"protein": proteins[2:]})
    assert part["call"][:2].tolist() == ["no call"] * 2
    assert "lacks the data type 'protein'" in part["flag"][0]
    pd.testing.assert_frame_equal(part[2:], whole[2:], check_dtype=False)
    with pytest.raises(ps.InputError, match="--with protein=PATH"):
        result.model.predict(new)

    cohort, _ = study()
    needless = classify(cohort, with_={"noise": noise(cohort, 2_000)}, max_panel=2).model
    assert "no call" not in set(needless.predict(new)["call"])


def test_a_changed_unit_in_a_further_type_is_refused(result):
    new, proteins = study(40, seed=1, stem="B")
    with pytest.raises(ps.InputError, match="protein:PA"):
        result.model.predict(new, with_={"protein": 100 + 50 * proteins})


def test_the_estimate_holds_in_a_validation(result):
    new, proteins = study(600, seed=1, stem="B")
    found = ps.validate(result, new, with_={"protein": proteins}, label="status")
    assert result.metrics["auc"].low < found.metrics["auc"].value < result.metrics["auc"].high
    assert set(found.panel["feature"]) == set(result.model.features)
    assert "protein:PA" in report.render(found.record).html


def test_types_that_share_no_patient_are_refused():
    with pytest.raises(ps.InputError, match="shares no patient"):
        classify(study()[0], with_={"protein": study(stem="B")[1]})


def test_tcga_barcodes_join_by_sample():
    cohort, proteins = study()
    barcodes = [f"TCGA-AA-{k:04d}-01" for k in range(150)]
    cohort = replace(cohort, samples=cohort.samples.set_axis([f"{b}A-11D" for b in barcodes]))
    joined = ps.read(cohort, with_={"protein": proteins.set_axis([f"{b}B-21" for b in barcodes])})
    assert joined.blocks["protein"].samples.index.equals(joined.samples.index)


def test_survival_and_scans_take_further_types():
    cohort = simulate.survival(200, 12, n_markers=2, effect=1.0, event_rate=0.6)
    further = {"noise": noise(cohort, 300)}
    assert survival(cohort, with_=further).fusion[0].added.low > 0
    assert len(ps.scan(cohort, endpoint="OS", with_=further).table) == 312


def test_the_command_line_builds_saves_and_applies_a_fused_model(tmp_path):
    cohort, proteins = study(90)
    matrix, sheet = write_files(cohort, tmp_path)
    proteins.to_csv(tmp_path / "proteins.csv")
    data = [str(matrix), "--with", f"protein={tmp_path / 'proteins.csv'}"]
    out = tmp_path / "out"
    build = ["--samples", str(sheet), "--label", "status", "--permutations", "0", "--repeats", "1"]
    done = CliRunner().invoke(app, ["classify", *data, *build, "--out", str(out)])
    assert "protein alone" in done.output
    assert "What each data type adds" in (out / "report.html").read_text("utf-8")
    assert len(pd.read_csv(out / "data_types.tsv", sep="\t")) == 2
    CliRunner().invoke(app, ["predict", str(out), *data, "--out", str(tmp_path / "new.tsv")])
    calls = pd.read_csv(tmp_path / "new.tsv", sep="\t")["call"].to_numpy()
    assert np.mean(calls == cohort.samples["status"]) > 0.8
