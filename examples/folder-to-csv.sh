#!/usr/bin/env bash
# A CSV row for each file and band of a folder, and the mean and std of all its pixels together,
# as the normalisation of a training set needs them.
#
#   folder-to-csv.sh patches/ patches.csv
set -euo pipefail
. "$(dirname "$0")/api.sh"

images=$(tar -C "$1" -cf - . | api /v1/images -X POST -T -)
jq -r '.images[] | select(.error) | "left out \(.name): \(.error.detail)"' <<<"$images" >&2

job=$(jq '{kind: "stats", inputs: [.images[] | select(.id) | {image: .id, name}]}' <<<"$images" |
  api /v1/jobs --data-binary @- | jq -r .id)

finish "$job" | jq '.pooled | {items, left_out, mean: [.bands[].mean], std: [.bands[].std]}'
api "/v1/jobs/$job/items?format=csv" >"$2"
