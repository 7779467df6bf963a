#!/usr/bin/env bash
# Builds the program for this machine, as one file and as a wheel, and prints their checksums. On Linux it is static.
#
#   contrib/packaging/dist.sh [FOLDER]
#
# FOLDER is target/dist by default. PROFILE=dev builds quickly, to try this script. Needs Python 3 with venv.
set -euo pipefail

source=$(cd "$(dirname "$0")/../.." && pwd)
target=${CARGO_TARGET_DIR:-$source/target}
folder=${1:-$target/dist}
system=$(uname -s | tr '[:upper:]' '[:lower:]')

tools=$target/maturin-venv
[ -x "$tools/bin/pip" ] || python3 -m venv "$tools"
"$tools/bin/pip" install --quiet --disable-pip-version-check maturin==1.17.3

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
options=(--profile "${PROFILE:-release}" --target-dir "$target" --out "$scratch")
# Only the last step links statically, so the libraries are shared with an ordinary build.
[ "$system" != linux ] || options+=(--compatibility manylinux2014 -- -C target-feature=+crt-static)
"$tools/bin/maturin" build --manifest-path "$source/Cargo.toml" "${options[@]}" >&2

wheel=$(basename "$scratch"/*.whl)
program=donegate-$system-$(uname -m)
python3 -m zipfile --extract "$scratch/$wheel" "$scratch/unpacked"
mkdir -p "$folder"
install "$scratch"/unpacked/*.data/scripts/donegate "$folder/$program"
mv "$scratch/$wheel" "$folder/"
if [ "$system" = linux ]; then sum=(sha256sum); else sum=(shasum -a 256); fi
"${sum[@]}" "$folder/$program" "$folder/$wheel"
