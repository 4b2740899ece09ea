#!/usr/bin/env bash
# Decodes a file, or a region of it, straight into numpy. The server keeps nothing.
#
#   pixels-in-numpy.sh scan.jph [X,Y,W,H]
set -euo pipefail
server=${SUBBAND_URL:-http://localhost:8080}

curl -sS --fail-with-body --data-binary "@$1" "$server/v1/decode?store=false${2:+&region=$2}" |
  "${PYTHON:-python3}" "$(dirname "$0")/load_pixels.py"
