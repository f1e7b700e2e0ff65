#!/usr/bin/env bash
# fetch.sh KEY TTL COMMAND...: prints KEY's value, which COMMAND prints when it must be loaded.
# For both, exit status 44 means that there is no such row.
set -euo pipefail
key=$1 ttl=$2 deadline=$((SECONDS + ${TIMEOUT:-10})) pause=20 id=$SRANDOM$SRANDOM$SRANDOM
shift 2
tmp=$(mktemp -d) # files, because a variable cannot hold every byte
trap 'rm -r "$tmp"' EXIT
url=${CORRAL_URL:-redis://127.0.0.1:6379}
if [[ $url =~ ^([a-z]+://)([^:@]*:)?(.*)@(.*)$ ]]; then # ps would show a password in the arguments
  url=${BASH_REMATCH[1]}${BASH_REMATCH[4]} password=${BASH_REMATCH[3]//\\/%5C}
  printf -v REDISCLI_AUTH %b "${password//%/\\x}" && export REDISCLI_AUTH
fi
call() { timeout 5 redis-cli -e -u "$url" "$@" >"$tmp/reply"; }

while :; do # WAIT is safe: each redis-cli has its own connection.
  call GETORLOCK "$key" LOCK 3s ID "$id" WAIT 500ms
  status=$(head -n 1 "$tmp/reply") token=$(tail -n 1 "$tmp/reply")
  [[ $status == RETRY ]] || break
  ((SECONDS <= deadline)) || { echo "gave up waiting for $key" >&2 && exit 1; }
  sleep "${pause}e-3"
  pause=$((pause < 100 ? 2 * pause : 200))
done
[[ $status != ABSENT ]] || exit 44
tail -n +2 "$tmp/reply" | head -c "-$((${#token} + 2))" >"$tmp/value"

if [[ $token ]]; then # LOAD or REFRESH, not HIT or STALE
  timeout 3 "$@" >"$tmp/loaded" && code=0 || code=$?
  case $code in
  0) mv "$tmp/loaded" "$tmp/value" && call -X "$id" FILL "$key" "$token" "$id" "$ttl" <"$tmp/value" ;;
  44) call FILLABSENT "$key" "$token" && exit 44 ;;
  *) call UNLOCK "$key" "$token" FAILED "$1 exited with $code" && [[ $status == REFRESH ]] ;;
  esac || exit 1
fi
cat "$tmp/value"
