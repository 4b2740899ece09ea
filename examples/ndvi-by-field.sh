#!/usr/bin/env bash
# The NDVI of each polygon in a GeoJSON file on each date, as CSV, over vegetation and bare soil only: no cloud, shadow or snow.
# A product is Sentinel-2 Level-2A, as ESA's zip or a .SAFE folder. Its own XML gives its offset and its sensing_time.
#
#   ndvi-by-field.sh fields.geojson S2?_MSIL2A_*.zip >ndvi.csv
set -euo pipefail
. "$(dirname "$0")/api.sh"

store() {
  if [[ -d $1 ]]; then
    tar -chf - -C "$(dirname "$1")" "$(basename "$1")" | api /v1/images -X POST -T -
  else
    api /v1/images -X POST -T - <"$1"
  fi
}

inputs=$(for product in "${@:2}"; do
  store "$product" | jq '.stacks[0] // error(.warnings[0].detail // "this is no product") | {image: .id}' || exit
done)

job=$(jq --argjson inputs "$(jq -s . <<<"$inputs")" '{
  kind: "stats",
  inputs: $inputs,
  options: {expression: "(B08-B04)/(B08+B04)", mask: "SCL in (4,5)", zones: .}
}' "$1" | api /v1/jobs --data-binary @- | jq -r .id)

finish "$job" >/dev/null
api "/v1/jobs/$job/items?format=csv"
