#!/usr/bin/env bash
# Builds the image, sees it healthy and not root, and rewrites a model through it.
#
#   deploy/check_image.sh [TAG]
#
# It uses Docker if an engine answers, and buildah (as root) if not. Where the base image cannot be
# pulled, buildah makes one with debootstrap, or from the Debian 12 tree in $LITEFIT_BASE_ROOT.
set -euo pipefail
cd "$(dirname "$0")/.."
source deploy/listening.sh

tag=${1:-litefit}
base=docker.io/library/debian:bookworm-slim
work=$(mktemp -d)
container=""
server=""

# Each engine defines: build, prepare, start (in the foreground), inside COMMAND..., healthy, stop.
use_docker() {
  build() { docker build --tag "$tag" .; }
  prepare() { container=$(docker create "$@" "$tag"); }
  start() { docker start --attach "$container"; }
  inside() { docker exec --interactive "$container" "$@"; }
  healthy() { [[ $(docker inspect --format '{{.State.Health.Status}}' "$container") == healthy ]]; }
  stop() { docker stop "$container" && docker rm "$container"; }
}

use_buildah() {
  export BUILDAH_ISOLATION=chroot STORAGE_DRIVER=vfs
  make_base() {
    local root=${LITEFIT_BASE_ROOT:-$work/root} scratch
    [[ -d $root ]] || debootstrap --variant=minbase bookworm "$root"
    scratch=$(buildah from scratch)
    buildah add --quiet "$scratch" "$root" /
    buildah config --env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$scratch"
    buildah commit --quiet --rm "$scratch" "$base"
  }
  build() {
    if ! buildah inspect --type image "$base" &>/dev/null; then
      { [[ -z ${LITEFIT_BASE_ROOT:-} ]] && buildah pull "$base"; } || make_base
    fi
    buildah bud --pull-never --format docker --tag "$tag" .
  }
  # Prints a list from the image's configuration, one item a line.
  setting() {
    buildah inspect --type image --format "{{range .Docker.Config.$1}}{{println .}}{{end}}" "$tag" |
      sed '/^$/d'
  }
  prepare() {
    container=$(buildah from --pull-never "$tag")
    buildah config "$@" "$container"
  }
  # A chroot has the host's process ids, so the server notes its own for stop().
  start() {
    local command
    mapfile -t command < <(setting Entrypoint && setting Cmd)
    inside sh -c 'echo $$ >/tmp/server.pid && exec "$@"' sh "${command[@]}"
  }
  inside() { buildah run "$container" -- "$@"; }
  healthy() {
    inside env "LITEFIT_SERVER_HEALTH_LISTEN=$health" sh -c "$(setting Healthcheck.Test | tail -n 1)"
  }
  stop() {
    inside sh -c 'kill "$(cat /tmp/server.pid)"' && wait "$server"
    buildah rm "$container"
  }
  # It has the host's network too, so the server keeps to free ports on loopback.
  variables=("--env=LITEFIT_SERVER_"{,METRICS_,HEALTH_}"LISTEN=127.0.0.1:0")
}

fail() {
  echo "check_image: $1" >&2
  exit 1
}

variables=()
if docker info &>/dev/null; then use_docker; else use_buildah; fi
trap '[[ -z $container ]] || stop >/dev/null; rm -rf "$work"' EXIT

build
prepare "${variables[@]}"
: >"$work/log"
start </dev/null &>>"$work/log" &
server=$!
port=$(listening_on listen "$work/log" "$server" | sed 's/.*://')
health=$(listening_on health_listen "$work/log" "$server")

for second in {60..0}; do
  healthy && break
  ((second > 0)) || fail "the container did not become healthy"
  sleep 1
done
[[ $(inside id -u </dev/null) != 0 ]] || fail "the container runs as root"

model=deploy/example/embedding.tflite
rewrite=(litefit rewrite - -o - --target mldrift --require-full-gpu)
inside "${rewrite[@]}" --server "127.0.0.1:$port" <"$model" >"$work/remote"
inside "${rewrite[@]}" --quiet <"$model" >"$work/local"
cmp "$work/remote" "$work/local" || fail "the server and the CLI give different results"
[[ -s $work/remote ]] && ! cmp --silent "$work/remote" "$model" || fail "the model was not rewritten"
grep '"method":"Rewrite".*"status":"OK"' "$work/log" || fail "the server logged no call"
echo "The image $tag is healthy, is not root, and rewrote $model."
