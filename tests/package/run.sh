#!/usr/bin/env bash
# Installs the last commit with pip, as a user would, and its wheel in a Debian with only Python.
#
#   tests/package/run.sh
#
# Needs root for debootstrap, and what tests/run.sh installs.
set -euo pipefail
source "$(dirname "$0")/../setup.sh"
repo=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
deploy/install.sh debootstrap

step "pip install, from git"
python3 -m venv "$work/venv"
# pip keeps the wheel that it builds of a commit. Older versions want a host in the URL.
PIP_CACHE_DIR=$work/cache "$work/venv/bin/pip" install --quiet \
  "litefit[verify] @ git+file://localhost$repo@$(git rev-parse HEAD)"
LITEFIT_INSTALLED=$work/venv/bin "$venv/bin/pytest" -q tests/package/test_readme.py

step "The wheel, in a bare root"
wheel=$(find "$work/cache" -name 'litefit-*.whl')
du -h "$wheel"
debootstrap --variant=minbase --include=python3-venv bookworm "$work/root" >/dev/null
cp "$wheel" "$work/root"
cp tests/cases/gather/embedding_ids_rank2.tflite "$work/root/model.tflite"
# The loader finds the program's own folder through /proc.
unshare --mount --pid --fork --mount-proc="$work/root/proc" chroot "$work/root" \
  env -i PATH=/venv/bin:/usr/bin sh -ec '
  python3 -m venv /venv
  pip install --quiet --no-index /litefit-*.whl
  litefit rewrite model.tflite -o gpu.tflite --target mldrift --require-full-gpu
  python -c "import litefit; assert litefit.rewrite(\"model.tflite\", [\"mldrift\"]).model == open(\"gpu.tflite\", \"rb\").read()"
  litefit verify model.tflite 2>&1 | grep "litefit\[verify\]"'
"$LITEFIT_BIN/litefit" rewrite "$work/root/model.tflite" -o - -q --target mldrift | cmp - "$work/root/gpu.tflite"
step Passed
