#!/bin/sh
# Runs each kind of inference once, so that numba's cache holds the compiled kernels.
set -eu
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
for kind in service alarms; do
    streamd simulate "$kind" --out "$folder/$kind"
    streamd analyze "$folder/$kind/events.csv" --html "$folder/page.html" >/dev/null
done
