# shellcheck shell=bash
# Sourced by the scripts under tests/. Moves to the repository's root and defines their steps.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
build=${LITEFIT_BUILD:-$PWD/build}
venv=${LITEFIT_VENV:-$PWD/.venv}
export LITEFIT_BIN=$build/bin
export LITEFIT_TOOLS=${LITEFIT_TOOLS:-$PWD/.tools}

step() { printf '\n== %s (at %d s)\n' "$*" "$SECONDS"; }

# Usage: install_python REQUIREMENTS_FILE...
install_python() {
  [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check "${@/#/--requirement=}"
}

# npm only fetches LiteRT, which runs in Chromium, so any version of Node will do.
install_accelerator() {
  [[ -d ${LITEFIT_NODE_MODULES:-tests/kit/web/node_modules}/@litertjs ]] && return
  command -v npm >/dev/null || deploy/install.sh npm
  npm ci --prefix tests/kit/web --ignore-scripts --no-audit --no-fund
}

# Programs that Debian lacks. The checks that need one say so when it is absent.
install_tools() {
  [[ -x $LITEFIT_TOOLS/bin/buf ]] && return
  command -v micromamba >/dev/null || return 0
  micromamba create --yes --quiet --prefix "$LITEFIT_TOOLS" --channel conda-forge \
    buf docker-compose etcd grpcurl kubernetes-client kubernetes-helm kubernetes-server
}

install_for_tests() {
  # prometheus is here for promtool.
  deploy/install.sh ca-certificates chromium git libbenchmark-dev libgmock-dev libgtest-dev \
    dpkg-dev file haproxy openssl prometheus python3-venv
  install_python tests/requirements.txt
  install_accelerator
  install_tools
}

# Usage: build_all [CMAKE_OPTION...]
build_all() {
  cmake -S . -B "$build" -G Ninja -DLITEFIT_BUILD_TESTS=ON "$@"
  cmake --build "$build" --parallel "$(nproc)"
}
