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

# Usage: from_conda PREFIX PACKAGE...
from_conda() {
  command -v micromamba >/dev/null || {
    echo "The tests need micromamba, to install what Debian lacks: ${*:2}" >&2
    exit 1
  }
  micromamba create --yes --quiet --prefix "$1" --channel conda-forge "${@:2}"
}

install_tools() {
  [[ -x $LITEFIT_TOOLS/bin/buf ]] || from_conda "$LITEFIT_TOOLS" \
    buf docker-compose etcd grpcurl kubernetes-client kubernetes-helm kubernetes-server
}

# Usage: build_library LIBRARY C_FILE...
# A test may have the old one loaded, so it is replaced, not overwritten.
build_library() {
  cc -O1 -shared -fPIC "-Wl,-soname,${1##*/}" -o "$1.$$" "${@:2}"
  mv "$1.$$" "$1"
}

# A software GPU for the native accelerator, which does not start on Debian 12's, and a driver that
# counts the calls to it.
install_lavapipe() {
  [[ -e $LITEFIT_TOOLS/vulkan/lib/libvulkan.so.1 ]] ||
    from_conda "$LITEFIT_TOOLS/vulkan" mesa-lavapipe=26.2 libvulkan-loader
  build_library "$LITEFIT_TOOLS/vulkan/libvk_count.so" tests/kit/vk_count.c
  echo '{"file_format_version": "1.0.1",
    "ICD": {"library_path": "./libvk_count.so", "api_version": "1.4.0"}}' \
    >"$LITEFIT_TOOLS/vulkan/libvk_count.json"
}

# Usage: install_apart FOLDER PACKAGE==RELEASE
# An older release of a package that the tests have too.
install_apart() {
  [[ -d $LITEFIT_TOOLS/$1 ]] || "$venv/bin/pip" install --quiet --disable-pip-version-check \
    --no-deps --target "$LITEFIT_TOOLS/$1" "$2"
}

# The classic delegate as Android apps get it from Maven, and PoCL for its OpenCL back end.
install_android_delegate() {
  [[ -x $LITEFIT_TOOLS/opencl/bin/patchelf ]] ||
    from_conda "$LITEFIT_TOOLS/opencl" pocl-cpu=7.1 ocl-icd 'patchelf>=0.18'
  local release folder
  for release in 2.16.1 2.12.0; do
    # The shim comes last, so a folder that has it is complete.
    folder=$LITEFIT_TOOLS/android/${release%.*}
    if [[ ! -e $folder/libbionic.so ]]; then
      command -v mvn >/dev/null || deploy/install.sh maven
      python3 tests/kit/android/install.py "$release" "$folder" "$LITEFIT_TOOLS/opencl/bin/patchelf"
    fi
    build_library "$folder/libbionic.so" tests/kit/android/{bionic,cl_count}.c
  done
}

# Only the sweep runs it. Its own environment keeps its many packages apart.
install_model_explorer() {
  venv=$LITEFIT_TOOLS/explorer install_python <(echo ai-edge-model-explorer==0.1.34)
}

install_for_tests() {
  # prometheus is here for promtool, and the GL libraries for MediaPipe.
  deploy/install.sh ca-certificates chromium git libbenchmark-dev libgmock-dev libgtest-dev \
    dpkg-dev file haproxy libegl-mesa0 libegl1 libgl1 libgl1-mesa-dri libgles2 \
    openssl prometheus python3-venv
  install_python tests/requirements.txt
  install_accelerator
  install_tools
  install_lavapipe
  install_apart mediapipe mediapipe==0.10.21
  install_apart litert-2.1 ai-edge-litert==2.1.6
  install_android_delegate
}

# Usage: build_all [CMAKE_OPTION...]
build_all() {
  cmake -S . -B "$build" -G Ninja -DLITEFIT_BUILD_TESTS=ON "$@"
  cmake --build "$build" --parallel "$(nproc)"
}
