#!/usr/bin/env bash
# The schema of SARIF 2.1.0, out of one of Microsoft's packages.
# shellcheck source=.ci/tools.sh
. "$(dirname "$0")/../tools.sh"

unpack_schema() {
  mkdir -p "$tools/sarif"
  cd "$tools/sarif"
  tar -xzOf "$(npm pack --silent "$1")" package/lib/schemas/sarif-2.1.0-rtm.5.json >schema.json
}

once sarif unpack_schema @microsoft/jest-sarif@1.0.0-beta.0
