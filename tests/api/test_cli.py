import gzip
import json
import shlex
import subprocess
import sys

import pandas as pd
import pytest
from support import small, write_files
from typer.testing import CliRunner

import panelsmith as ps
from panelsmith import simulate
from panelsmith.cli.commands import app


def run(*words):
    return CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return write_files(small(), tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="module")
def out(files, tmp_path_factory):
    folder = tmp_path_factory.mktemp("result") / "out"
    done = run(
        "classify",
        files[0],
        "--samples",
        files[1],
        "--label",
        "Status",
        "--permutations",
        20,
        "--out",
        folder,
    )
    assert done.exit_code == 0
    assert "report.html" in done.stdout
    return folder


def test_an_analysis_writes_its_files_and_its_command_repeats_it(out, tmp_path):
    names = {"report.html", "results.json", "model.json", "panel.tsv", "predictions.tsv", "figures"}
    assert names <= {path.name for path in out.iterdir()}
    results = json.loads((out / "results.json").read_text())
    assert results["data"]["classes"] == {"Tumor": 30, "Normal": 30}
    assert {source["name"] for source in results["run"]["inputs"]} == {"beta.tsv", "samples.csv"}
    again = run(*shlex.split(results["run"]["command"])[1:], "--out", tmp_path / "again", "--quiet")
    assert again.output == ""
    assert (tmp_path / "again" / "results.json").read_text() == (out / "results.json").read_text()


def test_inspect_convert_and_predict(files, out, tmp_path):
    stored = tmp_path / "cohort.h5ad"
    assert run("convert", files[0], "--samples", files[1], "--out", stored).exit_code == 0
    found = json.loads(run("inspect", stored, "--json").stdout)
    assert (found["n_samples"], found["n_features"], found["assay"]) == (60, 300, "beta")
    assert "Tumor (30)" in run("inspect", stored).stdout
    assert run("predict", out / "model.json", stored, "--out", tmp_path / "new").exit_code == 0
    table = pd.read_csv(tmp_path / "new" / "predictions.tsv", sep="\t")
    assert (table["call"] == pd.read_csv(files[1])["status"]).mean() > 0.9
    assert run("predict", out, stored, "--out", out, "--force").exit_code == 2


@pytest.mark.parametrize(
    ("fault", "message"),
    [("cut", "cut"), ("column", "unknown column"), ("class", "only one class"), ("ids", "match")],
)
def test_bad_input_exits_2_with_its_cause_and_leaves_earlier_output(
    files, out, tmp_path, fault, message
):
    (matrix, sheet), label, table = files, "status", pd.read_csv(files[1])
    if fault == "cut":
        matrix = tmp_path / "beta.tsv.gz"
        matrix.write_bytes(gzip.compress(files[0].read_bytes())[:20_000])
    elif fault == "column":
        label = "diagnosis"
    else:
        sheet = tmp_path / "sheet.csv"
        change = {"status": "Tumor"} if fault == "class" else {"sample": "other" + table["sample"]}
        table.assign(**change).to_csv(sheet, index=False)
    before = contents(out)
    done = run("classify", matrix, "--samples", sheet, "--label", label, "--out", out, "--force")
    assert done.exit_code == 2
    assert message in done.stderr
    assert contents(out) == before


def test_a_cut_model_exits_2(files, out, tmp_path):
    (tmp_path / "model.json").write_bytes((out / "model.json").read_bytes()[:200])
    done = run("predict", tmp_path / "model.json", files[0], "--out", tmp_path / "p.tsv")
    assert done.exit_code == 2
    assert "damaged" in done.stderr
    assert not (tmp_path / "p.tsv").exists()


def test_an_earlier_result_needs_force(files, out):
    done = run("classify", files[0], "--samples", files[1], "--label", "status", "--out", out)
    assert done.exit_code == 2
    assert "--force" in done.stderr


def test_predict_says_what_time_its_probabilities_are_for(tmp_path):
    cohort, quick = simulate.survival(80, 20), {"folds": 3, "repeats": 1, "permutations": 0}
    ps.survival(cohort, endpoint="OS", horizon=730.5, jobs=1, **quick).model.save(tmp_path / "m")
    ps.convert(cohort, out=tmp_path / "new.h5ad")
    predict = "predict", tmp_path / "m", tmp_path / "new.h5ad", "--out", tmp_path / "p", "--force"
    assert "survival_probability is at 2 years." in run(*predict).stdout
    assert "survival_probability is at 5 days." in run(*predict, "--horizon", 5).stdout


def test_help_imports_no_numerical_library():
    code = (
        "import sys, panelsmith.cli; print(sorted({'numpy', 'pandas', 'numba'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
