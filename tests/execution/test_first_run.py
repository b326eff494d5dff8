"""Kernels just compiled, and the same kernels loaded from the cache, give the same bits."""

import os
import subprocess
import sys
from dataclasses import replace
from itertools import chain

import pytest
from support import write_files

import panelsmith as ps
from panelsmith import simulate
from panelsmith.kernels.ahead import kernels_by_helper


def test_the_run_that_compiles_equals_later_runs(tmp_path):
    matrix, sheet = write_files(simulate.survival(80, 300), tmp_path)
    command = [sys.executable, "-m", "panelsmith", "survival", matrix, "--samples", sheet]
    command += ["--endpoint", "OS", "--permutations", "3", "--repeats", "1", "--out"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "compiled")}
    runs = tmp_path / "first", tmp_path / "second"
    for out in runs:
        subprocess.run([*command, out], env=environment, check=True)
        assert any((tmp_path / "compiled").rglob("*.nbc"))
    first, second = (replace(ps.load_result(out).record, run=None) for out in runs)
    assert first == second


@pytest.mark.parametrize(
    ("command", "cohort", "outcome"),
    [
        ("classify", simulate.methylation(60, 200), {"label": "status"}),
        ("survival", simulate.survival(80, 200), {"endpoint": "OS"}),
        ("regress", simulate.amounts(60, 200), {"target": "response"}),
    ],
)
def test_helpers_compile_what_the_command_calls(command, cohort, outcome):
    getattr(ps, command)(cohort, permutations=0, repeats=1, **outcome)
    for kernel, signature in chain(*kernels_by_helper(command)):
        assert signature in kernel.signatures, kernel
