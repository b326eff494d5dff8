#!/usr/bin/env bash
# Install a wheel (or SOURCE, such as git+file://...) outside the checkout. Run the demo with the
# installation and the home folder read-only, and then the tests most exposed to pandas' version.
# Usage: scripts/check_install.sh PYTHON [SOURCE [PYTEST OPTIONS]]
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
mkdir home
chmod -R a-w env home
export PYTHONPYCACHEPREFIX="$scratch/bytecode" PYTHONDONTWRITEBYTECODE= PANELSMITH_OFFLINE=1

confined=(env -u NUMBA_CACHE_DIR -u PANELSMITH_CACHE -u XDG_CACHE_HOME HOME="$scratch/home")
if [ "$(id -u)" = 0 ]; then  # root would write there all the same
  confined+=(setpriv --bounding-set -dac_override --inh-caps -dac_override)
fi
"${confined[@]}" env/bin/panelsmith demo --out demo
test -s demo/report.html
test -z "$(find home env -mindepth 1 -newer home)"

NUMBA_CACHE_DIR="$scratch/compiled" PANELSMITH_CACHE="$scratch/cache" \
  env/bin/pytest --quiet -p no:cacheprovider "${@:3}" \
  "$checkout"/tests/{io,api/test_cli.py,api/test_predict.py,pipeline/test_survival.py}
