#!/usr/bin/env bash
set -u
if [[ $1 == load ]]; then
  exec 3>&1
  case $(curl --silent --noproxy '*' --write-out '%{stderr}%{http_code}' "$2" 2>&1 >&3) in
  200) exit 0 ;;
  404) exit 44 ;;
  *) exit 1 ;;
  esac
fi

out=$(mktemp -p .)
errors=$(CORRAL_URL=redis://127.0.0.1:$1 TIMEOUT=$4 bash fetch.sh "$3" 600 bash "$0" load "$2" 2>&1 >"$out")
case $? in
0) echo "value $(od -An -v -tx1 "$out" | tr -d ' \n')" ;;
44) echo absent ;;
*) echo "error ${errors//$'\n'/ }" ;;
esac
