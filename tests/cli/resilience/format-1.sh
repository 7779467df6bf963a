#!/usr/bin/env bash
# Makes format-1.tar.gz, a repository and a store of format 1 with a live run, given a donegate that writes that format.
set -eu
donegate=$1 archive=$(realpath "$(dirname "$0")")/format-1.tar.gz
# shellcheck source=tests/cli/support/prelude.sh
. "$(dirname "$0")/../support/prelude.sh"
export HOME=/tmp/donegate-format-1 GIT_CONFIG_NOSYSTEM=1
export DONEGATE_HOME=$HOME/state
mkdir "$HOME"
cd "$HOME"
git config --global user.name Agent
git config --global user.email agent@example.com
git init --quiet --template= --initial-branch main repo
cd repo
draft docs/specs/old.md
commit change
draft docs/specs/uncommitted.md

serve() {
  "$donegate" serve --listen 127.0.0.1:0 &
  sleep 3
}

serve
echo 123456 | "$donegate" pin set --stdin
"$donegate" start --topic 1 --no-judge
draft docs/specs/{kept,ratified}.md
echo "What was deleted." >docs/specs/gone.md
git mv docs/specs/old.md docs/specs/moved.md
"$donegate" status
rm docs/specs/gone.md
echo 123456 | "$donegate" ratify --stdin docs/specs/ratified.md
"$donegate" claim || true
# A second start folds the log into the store.
kill -KILL $!
wait
serve
kill -KILL $!
wait
tar --create --gzip --numeric-owner --file "$archive" --directory "$HOME" repo state/store.redb
rm -r /tmp/donegate-format-1
