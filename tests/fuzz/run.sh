#!/usr/bin/env bash
# Builds a libFuzzer target with ASan and UBSan, and runs it on seeds made from the test models.
#
#   tests/fuzz/run.sh reader|rewrite|container|stream [SECONDS] [LIBFUZZER_FLAG...]
#
# The corpus, and any input that fails, stay in build-fuzz/. The default is 900 seconds.
set -euo pipefail
source "$(dirname "$0")/../setup.sh"

name=${1:-}
[[ $name =~ ^(reader|rewrite|container|stream)$ ]] || {
  sed -n '2,/^set /s/^# \?//p' tests/fuzz/run.sh >&2
  exit 2
}

deploy/install.sh clang-22 libclang-rt-22-dev llvm-22 libbenchmark-dev libgmock-dev libgtest-dev \
  python3-venv
flags="-g1 -D_GLIBCXX_ASSERTIONS -fsanitize=fuzzer-no-link,address,undefined"
cmake -S . -B build-fuzz -G Ninja -DCMAKE_BUILD_TYPE=Fuzz -DCMAKE_CXX_COMPILER=clang++-22 \
  -DCMAKE_CXX_FLAGS="${CXXFLAGS:--O1} $flags -fno-sanitize-recover=all" >/dev/null
cmake --build build-fuzz --parallel "$(nproc)" --target "${name}_fuzzer"

mkdir -p "build-fuzz/corpus/$name" build-fuzz/seeds build-fuzz/failed
for archive in tests/verdicts/*.zip; do
  python3 -m zipfile --extract "$archive" "build-fuzz/seeds/$(basename "$archive" .zip)"
done
case $name in
  container)
    python3 tests/fuzz/container_seeds.py tests/cases build-fuzz/containers
    inputs=(-max_len=65536 build-fuzz/containers)
    ;;
  stream) inputs=(-max_len=64) ;;
  *) inputs=(-max_len=16384 build-fuzz/seeds tests/cases) ;;
esac
export UBSAN_OPTIONS=print_stacktrace=1
exec "build-fuzz/bin/${name}_fuzzer" -max_total_time="${2:-900}" -timeout=60 \
  -malloc_limit_mb=512 -print_final_stats=1 -artifact_prefix="build-fuzz/failed/$name-" "${@:3}" \
  "build-fuzz/corpus/$name" "${inputs[@]}"
