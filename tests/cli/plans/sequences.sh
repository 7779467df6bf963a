#!/bin/sh
# Everybody in a random plan. The first word is the role; each call of a role runs the next line of its script,
# or the last.
# $SCENE is the sequence's folder.
set -u

# Notes that a path has a line that must not be lost.
wrote() { echo "$1 $2" >>"$SCENE/written"; }
write() { [ "${1%/*}" = "$1" ] || mkdir -p "${1%/*}"; echo "${2:-fine} $token.$1.  " >>"$1" && wrote "$1" "$token.$1."; }
commit() { git add --all && git commit --quiet --no-verify --message "by $token"; }
signal() { read -r runner <"$SCENE/runner" && kill -s "$1" "$runner" && exec sleep 60; }

# The user commits on the plan's branch, from their own checkout.
user() (
  cd "$DONEGATE_CHECKOUT" && export GIT_INDEX_FILE="$SCENE/index-$token" && tip=$(git rev-parse donegate/plan) &&
    git read-tree "$tip" &&
    git update-index --add --cacheinfo "100644,$(echo "$1 $token.user." | git hash-object -w --stdin),user/$token" &&
    git update-ref refs/heads/donegate/plan "$(git commit-tree -p "$tip" -m mine "$(git write-tree)")" "$tip" &&
    wrote "user/$token" "$token.user."
)
wind_back() (
  cd "$DONEGATE_CHECKOUT" && tip=$(git log -1 --format='%H %s' donegate/plan) &&
    case $tip in *' Task '*) git update-ref refs/heads/donegate/plan "${tip%% *}^" "${tip%% *}" ;; esac
)

mend() { git grep -lE 'broken|sloppy|^[<=>]{7}' | xargs -r sed -i -E 's/broken|sloppy/fine/; /^[<=>]{7}/d'; }
format() { git grep -l sloppy | xargs -r sed -i s/sloppy/fine/; }
check() {
  for use in uses/*; do [ ! -e "$use" ] || [ -e "lib/${use#uses/}" ] || exit 1; done
  ! grep -rqE 'broken|sloppy|^<{7}' --exclude-dir=.git --exclude=.git .
}
trim() { files=$(git diff --cached --name-only --diff-filter=AM | xargs -r grep -l ' $') || return 0; echo "$files" | xargs sed -i 's/ *$//'; false; }

role=$1 call=1
until [ ! -e "$SCENE/$role-$call" ] && (set -C; : >"$SCENE/$role-$call") 2>/dev/null; do call=$((call + 1)); done
token=$role-$call line=0
while read -r next; do
  line=$((line + 1)) script=$next
  [ $line -lt $call ] || break
done <"$SCENE/$role"
eval "$script"
