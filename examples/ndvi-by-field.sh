#!/usr/bin/env bash
# The NDVI of each polygon in a GeoJSON file, as CSV, from two Sentinel-2 bands.
# The offset is that of products since processing baseline 04.00.
#
#   ndvi-by-field.sh B04.jp2 B08.jp2 fields.geojson >ndvi.csv
set -euo pipefail
. "$(dirname "$0")/api.sh"

red=$(api /v1/images --data-binary "@$1" | jq -r .id)
nir=$(api /v1/images --data-binary "@$2" | jq -r .id)

job=$(jq --arg red "$red" --arg nir "$nir" '{
  kind: "stats",
  inputs: [{images: {red: $red, nir: $nir}}],
  options: {nodata: 0, offset: -1000, expression: "(nir-red)/(nir+red)", zones: .}
}' "$3" | api /v1/jobs --data-binary @- | jq -r .id)

finish "$job" >/dev/null
api "/v1/jobs/$job/items?format=csv"
