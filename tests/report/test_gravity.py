"""Every kind of notice has a gravity, and the terminal gives the gravest first."""

import ast
import importlib
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

import panelsmith as ps
from panelsmith import report, simulate
from panelsmith.errors import Notice
from panelsmith.results.gravity import GRAVITY

SOURCE = Path(ps.__file__).parent
CODE = re.compile(r"[a-z]+(-[a-z]+)*")


def codes_of(call, scope, module):
    """The codes that a call of Notice can give: a literal, a constant, or one from a table."""
    code = call.args[0] if call.args else call.keywords[0].value
    if isinstance(code, ast.Constant):
        return {code.value}
    if isinstance(code, ast.Attribute) and code.attr == "code":  # that of another notice
        return set()
    if isinstance(code, ast.JoinedStr) and ast.unparse(code) == "f'few-{who}'":
        return {"few-cases", "few-controls"}
    assert isinstance(code, ast.Name), f"{module}: write the code {ast.unparse(code)} out"
    if constant := getattr(importlib.import_module(module), code.id, None):
        return {constant}
    rows = (node for node in ast.walk(scope) if isinstance(node, ast.Tuple))
    cells = [cell.value for row in rows for cell in row.elts if isinstance(cell, ast.Constant)]
    found = {cell for cell in cells if CODE.fullmatch(str(cell))}
    assert found, f"{module}: write the code {code.id} out"
    return found


def test_every_code_in_the_source_is_ranked_and_no_other():
    used = set()
    for path in SOURCE.rglob("*.py"):
        if "Notice(" not in (text := path.read_text("utf-8")):
            continue
        module = ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts)
        for scope in ast.parse(text).body:
            for node in ast.walk(scope):
                if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Notice":
                    used |= codes_of(node, scope, module)
    assert used - GRAVITY.keys() == set(), "rank these in results/gravity.py"
    assert GRAVITY.keys() - used == set()


def test_the_terminal_gives_the_gravest_first_and_counts_many_alike(diagnosis):
    chores = [Notice("text-among-numbers", f"Column {k}.") for k in range(20)]
    warnings = [*chores, Notice("rare-class", "Rare."), Notice("no-signal", "Noise.")]
    lines = report.summary(replace(diagnosis, warnings=warnings))
    said = [line.removeprefix("Warning: ") for line in lines if line.startswith("Warning")]
    assert said[:5] == ["Noise.", "Rare.", "Column 0.", "Column 1.", "Column 2."]
    assert said[5:] == ["There are 17 more like these."]


def test_twenty_pairs_are_counted_in_the_terminal_and_named_in_the_result(read):
    cohort = simulate.methylation(60, 300)
    order = np.argsort(cohort.samples["status"].to_numpy(), stable=True)
    first, second = order[0:40:2], order[1:40:2]
    values = cohort.values.copy()
    values[:, second] = values[:, first]
    quick = {"folds": 3, "repeats": 1, "permutations": 0, "model": "ridge", "top": 5, "jobs": 1}
    result = ps.classify(replace(cohort, values=values), label="status", **quick)
    (notice,) = (each for each in result.warnings if each.code == "duplicates")
    ids = cohort.samples.index
    assert {frozenset(pair.split(" = ")) for pair in notice.items} == {
        frozenset(pair) for pair in zip(ids[first], ids[second], strict=True)
    }
    assert "20 pairs" in repr(result)
    assert repr(result).count(" = SIM") == 3
    assert all(pair in read(result.record).text for pair in notice.items)
