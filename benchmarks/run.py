"""Run every speed benchmark in turn, each in its own process: python benchmarks/run.py"""

import subprocess
import sys
from pathlib import Path

ALL = (
    "commands",
    "reading",
    "nested",
    "scans",
    "subsets",
    "signatures",
    "bayes",
    "images",
    "scale",
    "methylation",
    "regression",
)

if __name__ == "__main__":
    failed = []
    for name in sys.argv[1:] or ALL:
        print(f"== {name}", flush=True)
        if subprocess.run(
            [sys.executable, Path(__file__).with_name(f"{name}.py")], check=False
        ).returncode:
            failed.append(name)
    sys.exit(f"Could not finish: {', '.join(failed)}" if failed else 0)
