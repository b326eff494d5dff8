"""Kernels just compiled, and the same kernels loaded from the cache, give the same bits."""

import os
import subprocess
import sys
from dataclasses import replace

from support import write_files

import panelsmith as ps
from panelsmith import simulate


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
