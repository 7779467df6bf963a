#!/usr/bin/env bash
# What checks and runs the files in contrib/ that CI systems read, and glab, whose token the server borrows.
# shellcheck source=.ci/tools.sh
. "$(dirname "$0")/../tools.sh"

from_conda workflows actionlint=1.7.12 act=0.2.87 glab=1.91.0
from_debian curl
