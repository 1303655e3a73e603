#!/usr/bin/env bash
# Prints the licences of the crates that are linked into myhill, which must go with its binary.
set -euo pipefail
cd "$(dirname "$0")/.."
sources=$(mktemp -d)
trap 'rm -rf "$sources"' EXIT
cargo vendor --quiet --locked --versioned-dirs --respect-source-config "$sources" >/dev/null
crates=$(cargo tree --locked -p myhill -e normal,no-proc-macro --prefix none --no-dedupe -f '{p} {l}')

echo "myhill contains these Rust crates, unchanged. It also contains SQLite, which is in the public domain."
echo "$crates" | grep -v '^myhill' | sort -u | while read -r name version licence; do
    version=${version#v}
    printf '\n======== %s %s: %s\nSource: https://crates.io/crates/%s/%s\n' \
        "$name" "$version" "$licence" "$name" "$version"
    cd "$sources/$name-$version"
    # A few crates are published without their project's licence file.
    case $name in
        batsat) sed '/\*\/$/q' src/core.rs ;;
        mimalloc) cat ../libmimalloc-sys-*/mimalloc/LICENSE ;;
        tonic-prost) cat "../tonic-$version/LICENSE" ;;
        *)
            find . -type f | grep -iE '/(licen[cs]e|copying|copyright|notice)[^/]*$' >"$sources/found" ||
                { echo "$name $version has no licence file" >&2; exit 1; }
            sort "$sources/found" | while read -r file; do
                printf '\n---- %s\n' "${file#./}"
                cat "$file"
            done
            ;;
    esac
done
