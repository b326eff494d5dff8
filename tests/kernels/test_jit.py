"""The cache of compiled kernels."""

import subprocess
import sys

MODULE = """
from typing import NamedTuple
from panelsmith.kernels.jit import kernel
class {name}(NamedTuple):
    value: float
@kernel
def twice(pair):
    return 2 * pair.value
"""


def test_a_cache_from_a_version_with_other_class_names_is_compiled_again(tmp_path):
    for name in ("Old", "Renamed"):
        (tmp_path / "upgraded.py").write_text(MODULE.format(name=name))
        script = f"import upgraded; print(upgraded.twice(upgraded.{name}(2.0)))"
        done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
        assert done.stdout.strip() == b"4.0", done.stderr
        assert any(tmp_path.rglob("*.nbi"))
