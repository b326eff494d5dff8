"""Take every pair of options through every command: python benchmarks/pairs.py [SEED]

The test suite runs the first few cases of seed 0. This runs them all, and writes every report.
"""

import sys
import tempfile
import time
import warnings
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from option_pairs import cases, check

if __name__ == "__main__":
    warnings.simplefilter("error")
    every = list(cases(int(sys.argv[1]) if sys.argv[1:] else 0))
    n_failed = 0
    for case in every:
        start = time.process_time()
        with tempfile.TemporaryDirectory() as folder:
            try:
                check(case, Path(folder), reports=True)
            except Exception as error:
                n_failed += 1
                print(f"FAILED {case}: {error!r}", flush=True)
            else:
                print(f"ok {case} ({time.process_time() - start:.1f} s)", flush=True)
    print(f"{len(every) - n_failed} of {len(every)} cases passed.")
    sys.exit(bool(n_failed))
