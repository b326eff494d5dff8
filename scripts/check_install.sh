#!/usr/bin/env bash
# Install a wheel (or SOURCE, such as git+file://...) outside the checkout, make the installation
# read-only, and run the demo and the tests most exposed to pandas' version against it.
# Usage: scripts/check_install.sh PYTHON [SOURCE]
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'chmod -R u+w "$scratch"; rm -rf "$scratch"' EXIT
cd "$scratch"
"$1" -m venv env
if [ $# -lt 2 ]; then
  env/bin/python -m pip wheel --quiet --no-deps --wheel-dir wheel "$checkout"
fi
env/bin/python -m pip install --quiet --no-compile --constraint "$checkout/constraints.txt" \
  "${2:-$(echo wheel/*.whl)}" pytest hypothesis openpyxl
chmod -R a-w env
export NUMBA_CACHE_DIR="$scratch/compiled" PYTHONPYCACHEPREFIX="$scratch/bytecode"
export PYTHONDONTWRITEBYTECODE= PANELSMITH_OFFLINE=1 PANELSMITH_CACHE="$scratch/cache"
env/bin/panelsmith demo --out demo
test -s demo/report.html
env/bin/pytest --quiet -p no:cacheprovider \
  "$checkout"/tests/{io,interface/test_cli.py,interface/test_predict.py,workflows/test_survival.py}
