# shellcheck shell=bash
# What the examples with jobs share.

# api PATH [CURL OPTION]... prints the answer, or fails with the server's explanation.
api() {
  local answer
  answer=$(curl -sS --fail-with-body "${SUBBAND_URL:-http://localhost:8080}$1" "${@:2}") || { echo "$answer" >&2; return 1; }
  printf '%s\n' "$answer"
}

# finish JOB prints the job once it has ended. Each event is the whole job.
finish() {
  api "/v1/jobs/$1/events" | sed -n 's/^data: //p' | tail -n 1
}
