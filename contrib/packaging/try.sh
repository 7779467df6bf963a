#!/usr/bin/env bash
# Tries what dist.sh has built, as somebody with no Rust would: the wheel in a new virtual environment, and the one file.
#
#   contrib/packaging/try.sh FOLDER
set -euo pipefail

folder=$(cd "$1" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
python3 -m venv venv
venv/bin/pip install --quiet --disable-pip-version-check --no-index "$folder"/*.whl

# exits CODE COMMAND...
exits() {
  local code=0
  env -i HOME="$scratch" PATH=/usr/bin:/bin EMAIL=dev@example.com "${@:2}" >"$scratch/printed" 2>&1 || code=$?
  [ "$code" != "$1" ] || return 0
  echo "\`${*:2}\` exited $code, and not $1:" | cat - "$scratch/printed" >&2
  exit 1
}

one_file=$(echo "$folder"/donegate-[a-z]*)
mkdir project
cd project
exits 0 git init
exits 0 git -c user.name=Dev commit --allow-empty --message first
for program in "$scratch/venv/bin/donegate" "$one_file"; do
  exits 0 "$program" demo
  echo 'x = 1  # TODO: the rest' >a.py
  exits 3 "$program" check
  echo 'x = 1' >a.py
  exits 0 "$program" check
done
if [ "$(uname -s)" = Linux ] && readelf --program-headers "$one_file" | grep INTERP; then
  echo "$one_file is not static" >&2
  exit 1
fi
echo "The wheel and ${one_file##*/} work."
