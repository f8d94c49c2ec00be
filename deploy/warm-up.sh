#!/bin/sh
# Runs each kind of inference once, so that numba's cache holds the compiled kernels.
set -eu
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
for kind in mixed alarms agdes; do
    streamd simulate "$kind" --out "$folder/$kind"
    streamd analyze "$folder/$kind/events.csv" --html "$folder/page.html" >/dev/null
done
# The demo reaches the kernels behind alerts. It never ends, so 124 (timed out) is success.
timeout 45 streamd demo --listen 127.0.0.1:0 --speed 100 || [ $? -eq 124 ]
