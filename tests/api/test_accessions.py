import json

from archive_server import archives  # noqa: F401
from typer.testing import CliRunner

from panelsmith.cli.commands import app


def run(command, out):
    words = [*command.split(), "--permutations", "0", "--repeats", "1", "--out", str(out)]
    done = CliRunner().invoke(app, words, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return json.loads((out / "results.json").read_text("utf-8"))


def test_a_geo_accession_is_all_that_classify_needs(archives, tmp_path):  # noqa: F811
    results = run("classify GSE1001 --label source_name --positive Tumor", tmp_path / "out")
    assert list(results["data"]["classes"]) == ["Tumor", "Normal"]


def test_a_tcga_project_is_all_that_survival_needs(archives, tmp_path):  # noqa: F811
    results = run("survival TCGA-SIM --endpoint OS --by subtype", tmp_path / "out")
    assert len([entry for entry in results["analyses"] if entry["folder"]]) == 2
    assert sum("FFPE" in each["reason"] for each in results["data"]["excluded"]) == 3
