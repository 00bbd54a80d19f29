#!/usr/bin/env bash
# Converts today's exports, rewrites them, and puts the results before the real runtimes.
#
#   tests/exports/run.sh [NAME...]
#
# Needs a build by tests/run.sh, 10 GB of disk for the converters, and Hugging Face.
set -euo pipefail
source "$(dirname "$0")/../setup.sh"
exports=${LITEFIT_EXPORTS:-$build/exports}

step Install
install_python tests/requirements.txt
venv=$exports/converters install_python tests/exports/requirements.txt

step Convert
# The converters' environment has no TensorFlow, and the tests' has no PyTorch.
"$venv/bin/python" -m tests.exports.recipes "$exports" keras_attention
"$exports/converters/bin/python" -m tests.exports.recipes "$exports" "$@"

step Judge
"$venv/bin/python" -m tests.exports "$exports" "$@"
