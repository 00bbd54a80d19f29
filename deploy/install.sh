#!/usr/bin/env bash
# Installs the Debian 12 packages that building litefit needs, and any others named.
#
#   deploy/install.sh [PACKAGE...]
#
# Runs as root or through sudo, and needs neither when nothing is missing.
set -euo pipefail

packages=(
  ccache cmake g++ ninja-build pkgconf
  flatbuffers-compiler libflatbuffers-dev
  grpc-proto libgrpc++-dev libprotobuf-dev protobuf-compiler protobuf-compiler-grpc
  libabsl-dev libcli11-dev libfp16-dev libisal-dev libssl-dev libxxhash-dev zlib1g-dev
  prometheus-cpp-dev
  "$@"
)

if ! command -v apt-get >/dev/null; then
  echo "This script needs Debian's apt-get. Install the likes of: ${packages[*]}" >&2
  exit 1
fi

installed=$(dpkg-query --show --showformat '${db:Status-Status} ${Package}\n')
missing=()
for package in "${packages[@]}"; do
  grep -qxF "installed $package" <<<"$installed" || missing+=("$package")
done
((${#missing[@]})) || exit 0

as_root=()
if ((EUID != 0)); then
  if ! command -v sudo >/dev/null; then
    echo "Run this as root, or install sudo. Missing: ${missing[*]}" >&2
    exit 1
  fi
  as_root=(sudo)
fi

echo "Installing ${missing[*]}"
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
  apt-get install -y -qq --no-install-recommends "${missing[@]}"
