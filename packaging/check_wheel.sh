#!/usr/bin/env bash
# Installs the project into a fresh environment outside the checkout, and runs its self-test there.
#   packaging/check_wheel.sh [wheel|git]    needs uv, and on Linux xvfb-run
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
python=$(cat "$root/.python-version")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

if [ "${1:-wheel}" = git ]; then
  package="carpalknee @ git+file://$root"
else
  uv build --quiet --python "$python" --out-dir dist "$root"
  package=$(ls "$scratch"/dist/*.whl)
fi

uv venv --quiet --python "$python" env
uv export --project "$root" --quiet --frozen --no-dev --no-emit-project --no-hashes >locked.txt
uv pip install --quiet --python env --constraint locked.txt "$package"
installed=$(env/bin/python -c 'import carpalknee_app; print(carpalknee_app.__path__[0])')

# Fails unless each file of the checkout's folder $1 whose name matches $3 is in the installed package's folder $2.
check_installed() {
  (cd "$root/$1" && find . -name "$3") | while read -r file; do
    if [ ! -f "$installed/$2/$file" ]; then
      echo "$1/${file#./} was not installed." >&2
      exit 1
    fi
  done
}

check_installed carpalknee_app . '*.py'
check_installed resources resources '*.toml'
check_installed resources resources '*.svg'
check_installed docs manual '*.md'
check_installed docs manual '*.png'

if [ "$(uname)" = Linux ]; then
  xvfb-run --auto-servernum env/bin/carpalknee selftest
else
  env/bin/carpalknee selftest
fi
