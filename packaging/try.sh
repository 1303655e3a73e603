#!/usr/bin/env bash
# Tries an installed myhill in an empty directory: it learns and checks, alone and as a daemon.
# Usage: try.sh BINARY EXAMPLES
set -euo pipefail
myhill=$(realpath "$1")
work=$(mktemp -d)
trap 'jobs -p | xargs -r kill; wait; rm -rf "$work"' EXIT
cp "$2"/json-number/{job.toml,model.dot} "$work"
cd "$work"
export MYHILL_STATE_DIR=$work/state

"$myhill" learn job.toml -o alone.dot
cmp model.dot alone.dot
"$myhill" check job.toml --against model.dot

mkfifo said
"$myhill" serve >said &
read -r -t 30 ready <said
echo "$ready"
"$myhill" learn job.toml --daemon unix: -o served.dot
cmp model.dot served.dot
"$myhill" check job.toml --against model.dot --daemon unix:
