#!/usr/bin/env bash
# Installs what is missing on Debian 12, builds, starts a server, rewrites a model through it,
# prints the report and stops the server.
#
#   deploy/quickstart.sh [MODEL [FLAG...]]
#
# Without MODEL it takes a small example. FLAGs go to `litefit rewrite`. The result is written to
# build/quickstart/.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
source "$root/deploy/listening.sh"

model=${1:-$root/deploy/example/embedding.tflite}
case $model in
  -h | --help) exec sed -n '2,/^set /s/^# \?//p' "$0" ;;
esac
if [[ ! -f $model ]]; then
  echo "quickstart: '$model' is not a file" >&2
  exit 2
fi

build=$root/build
"$root/deploy/install.sh" >&2
[[ -f $build/CMakeCache.txt ]] || cmake -S "$root" -B "$build" -G Ninja -DLITEFIT_BUILD_TESTS=OFF >&2
cmake --build "$build" --target litefit litefit-server >&2

mkdir -p "$build/quickstart"
log=$build/quickstart/server.log
result=$build/quickstart/$(basename "$model" .tflite).gpu.tflite
: >"$log"
"$build/bin/litefit-server" --listen 127.0.0.1:0 --metrics-listen 127.0.0.1:0 2>>"$log" &
server=$!
trap 'kill "$server" 2>/dev/null && wait "$server"' EXIT
address=$(listening_on listen "$log" "$server")

echo "Rewriting $model through the server on $address" >&2
"$build/bin/litefit" rewrite "$model" -o "$result" --server "$address" "${@:2}"
echo "Wrote $result" >&2
