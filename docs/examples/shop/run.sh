#!/usr/bin/env bash
# Runs the shop on a PostgreSQL of its own, which it installs if there is none.
#
#   run.sh [-svg FILE] [-scale 0.1]   replay the incidents; FILE is relative to the clone
#   run.sh -serve                     serve products until Ctrl-C
#   run.sh install                    only install PostgreSQL
#   run.sh database DIR PORT          only run the database, in a folder of its own, with $PGPASSWORD
set -euo pipefail
installed=${CORRAL_TOOLS:-$HOME/.cache/corral-tools}/postgres

# Prints the folder of PostgreSQL's programs. Debian keeps it off the PATH.
programs() {
  local initdb
  for initdb in "$(command -v initdb)" /usr/lib/postgresql/*/bin/initdb "$installed/bin/initdb"; do
    [[ -x $initdb ]] && dirname "$(realpath "$initdb")" && return
  done
  return 1
}

install() {
  if ((EUID != 0)) && command -v micromamba >/dev/null; then
    micromamba create --yes --quiet --prefix "$installed" --override-channels --channel conda-forge postgresql
  elif command -v apt-get >/dev/null; then
    local sudo=()
    ((EUID == 0)) || sudo=(sudo)
    "${sudo[@]}" apt-get -qq update
    # Without this setting the package would create a database, and start it as a service.
    local setting=/etc/postgresql-common/createcluster.d/corral.conf status=0
    "${sudo[@]}" mkdir -p "${setting%/*}"
    echo 'create_main_cluster = false' | "${sudo[@]}" tee "$setting" >/dev/null
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends postgresql || status=$?
    "${sudo[@]}" rm "$setting"
    return "$status"
  else
    echo "$0: install PostgreSQL and put initdb on the PATH, or install micromamba" >&2
    exit 1
  fi
}

database() {
  local bin as=()
  bin=$(programs) || { echo "$0: PostgreSQL is not installed" >&2 && exit 1; }
  cd "$1"
  if ((EUID == 0)); then # PostgreSQL refuses to run as root
    chown nobody .
    as=(setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups --pdeathsig keep)
  fi
  if [[ ! -e data ]]; then
    # A password, or any user of this machine could run programs through the server.
    echo "$PGPASSWORD" | "${as[@]}" tee password >/dev/null
    "${as[@]}" "$bin/initdb" --pgdata data --username shop --pwfile password --auth md5 --no-sync --no-locale --encoding UTF8
    # What corral feed needs.
    printf '%s\n' 'wal_level = logical' 'max_slot_wal_keep_size = 10GB' 'max_replication_slots = 30' 'max_wal_senders = 30' >>data/postgresql.conf
  fi
  exec "${as[@]}" "$bin/postgres" -D data -h 127.0.0.1 -p "$2" -k '' -c fsync=off -c max_connections=150 -c shared_preload_libraries=pg_stat_statements
}

if [[ ${1:-} == database ]]; then
  database "$2" "$3"
fi
programs >/dev/null || install
[[ ${1:-} != install ]] || exit 0
cd "$(dirname "$0")/../../.."
exec go run ./docs/examples/shop/replay "$@"
