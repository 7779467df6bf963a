#!/usr/bin/env bash
# The jj with which the tests put work away.
# shellcheck source=.ci/tools.sh
. "$(dirname "$0")/../tools.sh"

from_conda jj 'jujutsu>=0.40'
