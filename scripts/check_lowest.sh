#!/usr/bin/env bash
# Install the lowest version of each declared dependency, outside the checkout, and run the demo.
# Usage: scripts/check_lowest.sh PYTHON, which should be the lowest Python too.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$1" -m venv "$scratch/env"
cd "$scratch"
unset PYTHONPATH

env/bin/python - "$checkout/pyproject.toml" >lowest.txt <<'END'
import sys
import tomllib

with open(sys.argv[1], "rb") as file:
    for requirement in tomllib.load(file)["project"]["dependencies"]:
        print(requirement.replace(">=", "==", 1))
END
env/bin/python -m pip install --quiet --no-compile --only-binary :all: --constraint lowest.txt \
  "$checkout"

export PANELSMITH_OFFLINE=1 PANELSMITH_CACHE="$scratch/cache"
env/bin/panelsmith classify --help >/dev/null
env/bin/panelsmith demo --out demo --quiet
test -s demo/report.html
