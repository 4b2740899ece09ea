#!/usr/bin/env bash
# Statistics and percentiles of a band, without its fill value.
#
#   band-with-nodata.sh B04.jp2 [NODATA]
set -euo pipefail
server=${SUBBAND_URL:-http://localhost:8080}

curl -sS --fail-with-body --data-binary "@$1" "$server/v1/stats?nodata=${2:-0}&percentiles=2,50,98" | jq '.bands[0] // .'
