#!/usr/bin/env bash
# Unpacks a release tarball in an empty directory, and learns and checks with it, alone and as a daemon.
# Usage: try.sh TARBALL
set -euo pipefail
work=$(mktemp -d)
trap 'jobs -p | xargs -r kill; wait; rm -rf "$work"' EXIT
tar -xzf "$1" --strip-components=1 -C "$work"
cd "$work"
export PATH=$work/bin:$PATH MYHILL_STATE_DIR=$work/state

test -s share/man/man1/myhill-learn.1
bash -n share/bash-completion/completions/myhill
sed "s|/usr/local|$work|" lib/systemd/system/myhill.service >myhill.service
# Without that flag, an unknown key is only a warning.
systemd-analyze verify --recursive-errors=no ./myhill.service

cd share/doc/myhill/examples/json-number
myhill learn job.toml -o alone.dot
cmp model.dot alone.dot
myhill check job.toml --against model.dot

mkfifo said
myhill serve >said &
read -r -t 30 ready <said
echo "$ready"
myhill learn job.toml --daemon unix: -o served.dot
cmp model.dot served.dot
myhill check job.toml --against model.dot --daemon unix:
