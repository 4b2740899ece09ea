#!/usr/bin/env bash
# A folder of DICOM slices as one npy array, in order and in the scanner's units. It prints the spacing along the array's axes.
# The server keeps the slices, which name a patient, until they are deleted.
#
#   series-to-volume.sh ct/ volume.npy
set -euo pipefail
. "$(dirname "$0")/api.sh"

series=$(tar -chf - -C "$1" . | api '/v1/images?stack=true' -X POST -T - | jq '.stacks[0]')

api "/v1/images/$(jq -r .id <<<"$series")/pixels" -o "$2" >/dev/null
jq -c '{shape: [.frames, .height, .width], spacing_mm: [.slice_spacing, .pixel_spacing[1], .pixel_spacing[0]], warnings}' <<<"$series"
