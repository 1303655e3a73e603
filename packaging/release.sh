#!/usr/bin/env bash
# Builds the release tarball of the last commit in target/dist, and prints its path.
# It is laid out like /usr/local, under one top directory.
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022
version=$(cargo pkgid -p myhill | sed 's/.*[#@]//')
name=myhill-$version-$(rustc --print host-tuple)
root=$PWD/target/dist/$name
doc=$root/share/doc/myhill
rm -rf "$root"

# Saves stdin as a file of the package.
put() {
    mkdir -p "$(dirname "$root/$1")"
    cat >"$root/$1"
}

cargo install --locked --git "file://$PWD" myhill --no-track --root "$root" --target-dir target
myhill=$root/bin/myhill
"$myhill" man "$root/share/man/man1"
"$myhill" completions bash | put share/bash-completion/completions/myhill
"$myhill" completions fish | put share/fish/vendor_completions.d/myhill.fish
"$myhill" completions zsh | put share/zsh/site-functions/_myhill
put lib/systemd/system/myhill.service <packaging/myhill.service

mkdir -p "$doc"
git archive HEAD README.md CHANGELOG.md 'LICENSE-*' docs examples proto | tar -x --no-same-permissions -C "$doc"
packaging/notices.sh >"$doc/LICENSES-CRATES.txt"
cp "$(rustc --print sysroot)/share/doc/rust/COPYRIGHT-library.html" "$doc/LICENSES-RUST.html"

tar -czf "$root.tar.gz" --owner=0 --group=0 --numeric-owner -C target/dist "$name"
rm -rf "$root"
echo "$root.tar.gz"
