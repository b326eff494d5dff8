"""``inspect`` says what an analysis would read, and its next command runs."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from support import small, with_columns, write_files
from typer.testing import CliRunner

import panelsmith as ps
from panelsmith import simulate
from panelsmith.cli.commands import app

QUICK = ["--permutations", "0", "--repeats", "1", "--folds", "3", "--max-panel", "2"]


def run(*words):
    return CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def follow(*words):
    """Run the command that ends the output of ``inspect``, and give its words."""
    last = run("inspect", *words).stdout.splitlines()[-1]
    _, command, *rest = shlex.split(last.removeprefix("Next: "))
    done = run(command, *rest, *(QUICK if command not in ("scan", "run") else []))
    assert done.exit_code == 0, done.output
    return " ".join([command, *rest])


def test_each_column_has_its_role_and_each_sheet_its_key(tmp_path):
    cohort = small(40, 20)
    cohort = with_columns(cohort, patient=np.arange(40) // 2, plate=["P1", "P2"] * 20)
    data, sheet = write_files(with_columns(cohort, bmi=np.linspace(18, 35, 40)), tmp_path)
    found = json.loads(run("inspect", data, "--samples", sheet, "--json").stdout)
    roles = {name: found["columns"][name]["role"] for name in ("status", "patient", "plate", "bmi")}
    assert roles == {"status": "outcome", "patient": "patient", "plate": "batch", "bmi": "amount"}
    assert found["joins"][0]["key"] == "sample"
    assert found["use"]["n_groups"] == 20


def test_the_next_command_names_an_unclear_positive_class_and_keeps_the_flags(tmp_path):
    cohort = small(60, 20)
    words = cohort.samples["status"].map({"Tumor": "it's AML", "Normal": "healthy"})
    cohort = with_columns(cohort, status=words, site=["x"] * 58 + ["y"] * 2)
    data, sheet = write_files(cohort, tmp_path / "my data")
    command = follow(data, "--samples", sheet, "--where", "site=x")
    assert command.startswith("classify")
    assert "--positive it's AML" in command
    assert "--where site=x" in command
    assert "--out panelsmith-classify-2" in run("inspect", data, "--samples", sheet).stdout


def test_follow_up_leads_to_survival_and_few_samples_to_scan(tmp_path):
    data, sheet = write_files(simulate.survival(60, 20, event_rate=0.7), tmp_path / "a")
    assert "--endpoint OS" in follow(data, "--samples", sheet)
    data, sheet = write_files(small(12, 20), tmp_path / "b")
    assert follow(data, "--samples", sheet).startswith("scan")


@pytest.mark.parametrize(
    ("times", "status", "expected"),
    [
        (["rfstime"], "status", "--time rfstime --event status"),
        (["rtime", "dtime"], "death", "--time dtime --event death"),
    ],
)
def test_a_status_with_a_time_is_never_offered_as_a_label(times, status, expected):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"size": rng.normal(20, 3, 90), "ER": ["Positive", "Negative"] * 45})
    table[times] = rng.integers(30, 3000, (90, len(times)))
    table.assign(**{status: [0, 1, 1] * 30}).to_csv("table.csv", index_label="id")
    assert ps.inspect("table.csv").next.startswith(f"panelsmith survival table.csv {expected}")
    table.assign(**{status: [0, 1, 2] * 30}).to_csv("table.csv", index_label="id")
    assert "--competing" in ps.inspect("table.csv").obstacle


def test_a_column_that_the_analysis_would_ask_about_is_excluded():
    rng = np.random.default_rng(0)
    sick = np.arange(80) % 2
    table = pd.DataFrame(rng.normal(5, 1, (80, 3)) + sick[:, None], columns=["ca125", "cea", "afp"])
    table = table.assign(diagnosis=np.where(sick, "cancer", "control"), treated=sick)
    table.to_csv("table.csv", index_label="id")
    assert "--exclude treated" in follow("table.csv")
    assert ps.inspect("table.csv").columns["cea"].feature


def test_a_dilution_series_needs_no_label(tmp_path):
    ps.classify(small(40, 20), label="status", permutations=0, repeats=1, folds=3, out="model")
    write_files(with_columns(small(20, 20, seed=1), ng=[0, 1, 2, 4] * 5), tmp_path)
    text = 'command = "validate"\nmodel = "model"\ndata = "beta.tsv"\nsamples = "samples.csv"\n'
    (tmp_path / "study.toml").write_text(text + 'dilution = "ng"')
    found = ps.inspect("study.toml")
    assert found.obstacle is None
    assert found.columns["ng"].role == "outcome"


def test_a_study_file_is_read_as_its_command_would_and_an_obstacle_is_named(tmp_path):
    write_files(small(40, 20), tmp_path)
    text = 'command = "scan"\ndata = "beta.tsv"\nsamples = "samples.csv"\nlabel = "{}"'
    (tmp_path / "study.toml").write_text(text.format("status"))
    assert follow("study.toml") == "run study.toml --out panelsmith-scan"
    (tmp_path / "study.toml").write_text(text.format("statuss"))
    found = ps.inspect("study.toml")
    assert found.next is None
    assert "Did you mean 'status'" in found.obstacle
