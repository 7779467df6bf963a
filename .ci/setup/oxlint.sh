#!/usr/bin/env bash
# The linter of the dashboard's script.
# shellcheck source=.ci/tools.sh
. "$(dirname "$0")/../tools.sh"

once oxlint npm install --prefix "$tools/oxlint" --no-audit --no-fund --save-exact oxlint@1.100.0
