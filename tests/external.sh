#!/usr/bin/env bash
# Installs the programs that the tests tagged "external" and the benchmarks
# need, and runs those tests.
#
#   tests/external.sh             install what is missing, then test
#   tests/external.sh install     only install
#   tests/external.sh -v -race    flags go to go test
#
# Programs go into $CORRAL_TOOLS (default ~/.cache/corral-tools), except those on
# "debian" lines and PostgreSQL, which apt-get installs for the whole machine.
set -euo pipefail
cd "$(dirname "$0")/.."
tools=${CORRAL_TOOLS:-$HOME/.cache/corral-tools}

# One line for each thing that is needed.
install_all() {
  conda redis7 redis-server=7.2.11
  conda redis8 redis-server=8.8.0
  conda valkey valkey-server=9.1.0
  conda lint golangci-lint=2.12.2
  conda shellcheck shellcheck=0.11.0
  conda compose docker-compose=5.5.1
  conda kubernetes python=3.13 pip=26.2.1
  pypi kubernetes kubernetes_validate==1.37.0
  debian libevent-2.1-7 libsasl2-2 # for memcached
  unpack memcached memcached
  unpack debian-redis redis-server # for its redis.conf
  debian systemd perl # to check the release archive
  conda python python=3.11 redis-py=7.4.0 mypy=2.3.0 ruff=0.16.9
  node_modules node ioredis@6.2.0 redis@6.4.0 rate-limiter-flexible@11.7.1 typescript@7.1.2 @types/node@20.19.43 eslint@10.17.0 @eslint/js@10.0.1 playwright-core@1.64.1 \
    socket.io@4.8.4 socket.io-client@4.8.4 @socket.io/redis-adapter@8.3.0 cache-manager@7.2.9 keyv@5.6.0 @keyv/redis@5.1.6
  debian php-cli php-redis php-codesniffer php-xml ruby ruby-redis rubocop default-jdk-headless curl
  docs/examples/shop/run.sh install # PostgreSQL, without its service
  debian libaio1 libnuma1 liburing2 # for MariaDB
  unpack mariadb mariadb-server mariadb-server-core mariadb-client mariadb-client-core
  conda mysql mysql-server=8.4.2
  debian ruby-activesupport ruby-connection-pool php-illuminate-cache php-illuminate-redis php-predis php-symfony-cache
  debian composer git php-zip php-laravel-framework php-symfony-framework-bundle
  debian ruby-railties ruby-webrick
  node_modules node-client typescript@6.0.3 typescript-eslint@8.79.0 eslint@10.17.0 @eslint/js@10.0.1 @types/node@20.19.43 ioredis@6.2.0 redis@6.4.0 \
    cache-manager@7.2.9 keyv@5.6.0 @keyv/redis@5.1.6 @nestjs/core@11.2.16 @nestjs/common@11.2.16 @nestjs/cache-manager@3.1.3
  unpack exporter prometheus-redis-exporter
  unpack prometheus prometheus
  debian chromium fonts-dejavu-core
  conda django python=3.11 redis-py=7.4.0 django=5.2 django-redis=6.0.0 flask-caching=2.3.1
  conda pypackage python=3.13 pip=26.2.1
  pypi pypackage redis==8.2.1 django==6.1.4 asgiref==3.14.0 django_redis==7.0.0 django_stubs==6.1.4 flit_core==4.2.0 gunicorn==27.0.1 uvicorn==0.59.0
  maven_libraries
}

need() {
  command -v "$1" >/dev/null && return
  echo "$0: $1 is needed, and is not on the PATH. $2" >&2
  echo "The plain tests need only Go: go test ./..." >&2
  exit 1
}

# conda FOLDER NAME=VERSION... installs from conda-forge into $tools/FOLDER.
conda() {
  local prefix=$tools/$1 spec
  shift
  for spec; do
    compgen -G "$prefix/conda-meta/${spec/=/-}[-.]*.json" >/dev/null && continue
    need micromamba "It installs $spec from conda-forge: see https://mamba.readthedocs.io."
    echo "installing $*"
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
    return
  done
}

# pypi FOLDER NAME==VERSION... installs from PyPI into the Python of $tools/FOLDER.
pypi() {
  local prefix=$tools/$1 spec
  shift
  for spec; do
    compgen -G "$prefix/lib/python*/site-packages/${spec/==/-}.dist-info" >/dev/null && continue
    echo "installing $*"
    "$prefix/bin/python" -m pip install --quiet --root-user-action ignore "$@"
    return
  done
}

# node_modules FOLDER NAME@VERSION... installs from npm into $tools/FOLDER.
node_modules() {
  local prefix=$tools/$1 spec
  shift
  for spec; do
    grep -qsF "\"version\": \"${spec##*@}\"" "$prefix/node_modules/${spec%@*}/package.json" && continue
    need npm "It installs $spec: see https://nodejs.org."
    echo "installing $*"
    npm install --loglevel error --no-audit --no-fund --ignore-scripts --save-exact --prefix "$prefix" "$@"
    return
  done
}

# maven_libraries builds the Java projects once, so that $tools/java holds all that they
# need and the tests can run Maven offline.
maven_libraries() {
  local prefix=$tools/java poms work
  poms=$(cat client/java/pom.xml tests/clients/apps/java/pom.xml tests/interop/java/pom.xml | cksum)
  [[ $(cat "$prefix/poms" 2>/dev/null) == "$poms" ]] && return
  command -v mvn >/dev/null || debian maven
  echo "fetching Java libraries"
  local mvn=(mvn --batch-mode --quiet "-Dmaven.repo.local=$prefix/repository")
  work=$(mktemp -d)
  cp -r client/java "$work/starter"
  cp tests/clients/apps/java/pom.xml "$work"
  rm -rf "$prefix/interop"
  "${mvn[@]}" --file "$work/starter" install checkstyle:check -Dcheckstyle.failOnViolation=false
  "${mvn[@]}" --file "$work" compile
  "${mvn[@]}" --file "$work" compile -P boot3
  "${mvn[@]}" --file tests/interop/java org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies "-DoutputDirectory=$prefix/interop"
  rm -r "$work" "$prefix/repository/io/github/corral-cache" # each test installs the starter anew
  echo "$poms" >"$prefix/poms"
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

update_apt() {
  need apt-get "Some of the programs come from Debian's packages."
  [[ -n ${apt_updated:-} ]] || as_root apt-get -qq update
  apt_updated=yes
}

# debian PACKAGE... installs Debian's packages for the whole machine.
debian() {
  local package
  for package; do
    [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] && continue
    update_apt
    echo "installing $*"
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "$@" >/dev/null
    return
  done
}

# unpack FOLDER PACKAGE... extracts Debian's packages into $tools/FOLDER. It is
# for servers, whose installation would also start them as a service.
unpack() {
  local prefix=$tools/$1 archive
  shift
  [[ -e $prefix/bin ]] && return
  update_apt
  echo "unpacking $*"
  mkdir -p "$prefix"
  (cd "$prefix" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$@")
  for archive in "$prefix"/*.deb; do
    dpkg-deb --extract "$archive" "$prefix"
    rm "$archive"
  done
  ln -s usr/bin "$prefix/bin"
}

# Runs the tests in tagged files, and not the plain ones in the same packages.
run_tests() {
  local files packages names
  mapfile -t files < <(grep -rlE --include '*_test.go' --exclude-dir node_modules '^//go:build external' .)
  mapfile -t packages < <(dirname "${files[@]}" | sort -u)
  names=$(sed -nE 's/^func ((Test|Example)\w*)\(.*/\1/p' "${files[@]}" | paste -sd '|')
  go test -tags external -count 1 -timeout 20m -run "^($names)\$" "$@" "${packages[@]}"
}

install_all
[[ ${1:-} == install ]] || run_tests "$@"
