#!/usr/bin/env bash
# Firefox, the second engine that the dashboard's tests drive. They look for it on PATH.
# shellcheck source=.ci/tools.sh
. "$(dirname "$0")/../tools.sh"

from_debian firefox-esr
