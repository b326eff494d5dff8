"""How many clean simulated cohorts are stopped or altered: python benchmarks/stops.py [COUNT]"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "prepare"))
from test_clean_cohorts import fault

if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    faults = {seed: found for seed in range(count) if (found := fault(seed))}
    for seed, found in faults.items():
        print(f"seed {seed}: {found}")
    print(f"{len(faults)} of {count} cohorts")
