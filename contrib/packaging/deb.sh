#!/usr/bin/env bash
# Builds the Debian package, and prints its path. Needs dpkg-dev.
#
#   contrib/packaging/deb.sh [FOLDER [PROGRAM]]
#
# FOLDER is target/debian by default. Without PROGRAM it builds the release binary first.
set -euo pipefail
umask 022

source=$(cd "$(dirname "$0")/../.." && pwd)
target=${CARGO_TARGET_DIR:-$source/target}
folder=${1:-$target/debian}
program=${2:-$target/release/donegate}
[ $# -ge 2 ] || cargo build --release --locked --manifest-path "$source/Cargo.toml" --target-dir "$target"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
root=$scratch/debian/donegate
share=$root/usr/share
donegate=$root/usr/bin/donegate

# Writes standard input to a file of the package.
put() {
  mkdir -p "$(dirname "$1")"
  cat >"$1"
}

install -D --strip "$program" "$donegate"
put "$root/usr/lib/systemd/user/donegate.service" <"$source/contrib/systemd/donegate.service"
"$donegate" completions bash | put "$share/bash-completion/completions/donegate"
"$donegate" completions zsh | put "$share/zsh/vendor-completions/_donegate"
"$donegate" completions fish | put "$share/fish/vendor_completions.d/donegate.fish"
"$donegate" schema server | put "$share/donegate/server.schema.json"
"$donegate" schema project | put "$share/donegate/project.schema.json"
"$donegate" schema api | put "$share/donegate/openapi.json"
"$donegate" man "$share/man/man1"
gzip -9n "$share"/man/man1/*.1
for page in "$source"/docs/*.md; do
  put "$share/doc/donegate/${page##*/}" <"$page"
done
{
  echo "donegate is offered under the Apache License 2.0 (/usr/share/common-licenses/Apache-2.0) or this one:"
  echo
  cat "$source/LICENSE-MIT"
} | put "$share/doc/donegate/copyright"

# dpkg-shlibdeps insists on a source package.
echo 'Source: donegate' >"$scratch/debian/control"
mkdir "$root/DEBIAN"
libraries=$(cd "$scratch" && dpkg-shlibdeps -O "$donegate")
version=$("$donegate" --version | cut -d' ' -f2)
architecture=$(dpkg --print-architecture)
cat >"$root/DEBIAN/control" <<EOF
Package: donegate
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-Local build} <${DEBEMAIL:-root@localhost}>
Installed-Size: $(du -sk "$root/usr" | cut -f1)
Depends: ${libraries:+${libraries#shlibs:Depends=}, }git
Recommends: ca-certificates
Section: devel
Priority: optional
Description: completion gate for unattended coding agents
 donegate watches a repository, makes what a coding agent creates part of
 that run's completion bar, and lets it be abandoned only loudly. It also
 runs whole plans to a truthful end.
EOF
(cd "$root" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)

mkdir -p "$folder"
package=$folder/donegate_${version}_$architecture.deb
dpkg-deb --root-owner-group --build "$root" "$package" >/dev/null
echo "$package"
