#!/usr/bin/env bash
# What .ci/run and the other scripts need, beyond Rust and micromamba.
# shellcheck source=.ci/tools.sh
. "$(dirname "$0")/../tools.sh"

if ! command -v micromamba >/dev/null; then
  echo "micromamba is not on PATH. Install it, and run this again." >&2
  exit 1
fi

from_debian build-essential git shellcheck python3-venv
cargo fmt --version >/dev/null 2>&1 || rustup component add rustfmt
cargo clippy --version >/dev/null 2>&1 || rustup component add clippy

# at_least VERSION PACKAGE PROGRAM...: where the first program is missing or older, they come from conda-forge.
at_least() {
  local found program
  found=$("$3" --version 2>/dev/null | grep -Eo '[0-9]+(\.[0-9]+)+') || found=0
  dpkg --compare-versions "$found" lt "$1" || return 0
  from_conda "$3" "$2"
  mkdir -p "$tools/bin"
  for program in "${@:3}"; do
    ln -sf "$tools/$3/bin/$program" "$tools/bin/"
  done
}

at_least 2.45 git=2.56.0 git
at_least 20 nodejs=22 node npm npx
