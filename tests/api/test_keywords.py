"""The functions show their keywords to people, editors and mypy."""

import inspect
import pydoc
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import classify, small
from typer.main import get_command
from typer.testing import CliRunner

import panelsmith as ps
from panelsmith.cli.commands import app

COMMANDS = get_command(app).commands
PROGRAM = """\
import panelsmith as ps

result = ps.classify("x.csv", label="a", max_panel=3, samples=["a.csv"], threshold=0.5)
auc: float = result.metrics["auc"].value
result.panel.head()
ps.survival("x.csv", endpoint="OS").log_rank.p
ps.validate(result, "y.csv", label="a").coverage
ps.plan(auc=0.8).cases
ps.load_model("m").predict("y.csv", horizon=5.0)
ps.classify("x.csv", label="a", max_pannel=3)  # wrong
ps.classify("x.csv", label="a", max_panel="three")  # wrong
ps.clasify  # wrong
result.no_such_thing  # wrong
result.log_rank  # wrong
ps.scan("x.csv", label="a", max_panel=3)  # wrong
"""


def test_mypy_rejects_the_wrong_lines_of_a_program_and_no_others(tmp_path):
    pytest.importorskip("mypy")
    program = tmp_path / "program.py"
    program.write_text(PROGRAM)
    root = Path(__file__).parents[2]
    command = [sys.executable, "-m", "mypy", program, root / "src"]
    said = subprocess.run(command, cwd=root, capture_output=True, text=True).stdout
    rejected = {int(line) for line in re.findall(r"program\.py:(\d+): error", said)}
    assert rejected == {k for k, line in enumerate(PROGRAM.splitlines(), 1) if "wrong" in line}


@pytest.mark.parametrize("name", sorted(set(COMMANDS) - {"demo", "fetch"}))
def test_every_flag_is_a_documented_keyword(name):
    function = getattr(ps, name)
    flags = {each.name for each in COMMANDS[name].params} - {"quiet", "json", "help_all"}
    assert flags == set(inspect.signature(function).parameters)
    shown = pydoc.render_doc(function, renderer=pydoc.plaintext)
    assert all(
        f"{flag} : " in shown for flag in flags - {"data", "model", "result", "run", "study"}
    )


@pytest.mark.parametrize("name", ["", *COMMANDS])
def test_help_names_no_python_type(name):
    shown = CliRunner().invoke(app, [*name.split(), "--help"]).output
    assert "--help" in shown
    assert not re.search(r"<(bool|str|list)", shown)


def test_a_misspelt_keyword_is_refused_with_the_right_one():
    with pytest.raises(TypeError, match="Did you mean 'max_panel'"):
        ps.classify("never read.csv", label="a", max_pannel=3)
    with pytest.raises(ps.InputError, match="Did you mean 'samples'"):
        ps.read("never read.csv", sample="a.csv")
    with pytest.raises(TypeError, match="needs the keyword 'label'"):
        ps.classify(data="never read.csv")


def test_results_are_typed_by_kind_also_when_opened_again(tmp_path):
    assert isinstance(classify(small(), out=tmp_path / "a"), ps.ClassifyResult)
    assert isinstance(ps.load_result(tmp_path / "a"), ps.ClassifyResult)
    ps.scan(small(), label="status", out=tmp_path / "b")
    assert isinstance(ps.load_result(tmp_path / "b"), ps.ScanResult)
