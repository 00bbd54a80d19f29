#!/usr/bin/env bash
# Builds each release from the history, and runs its client and its server against today's.
#
#   tests/compatibility/run.sh
#
# Needs a build by tests/run.sh.
set -euo pipefail
source "$(dirname "$0")/../setup.sh"

for protos in tests/compatibility/*/protos.binpb; do
  release=$(basename "$(dirname "$protos")")
  folder=$build/releases/$release
  step "Build $release"
  [[ -d $folder/source ]] || git archive --prefix=source/ "$release" | { mkdir -p "$folder" && tar -xC "$folder"; }
  cmake -S "$folder/source" -B "$folder" -G Ninja -DLITEFIT_BUILD_TESTS=OFF -DCMAKE_BUILD_TYPE=None
  cmake --build "$folder" --parallel "$(nproc)"
  step "Call across"
  "$venv/bin/python" -m tests.compatibility.across "$folder/bin"
done
