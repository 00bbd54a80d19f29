#!/usr/bin/env bash
# Installs what the tests need on Debian 12, builds, and runs them.
#
#   tests/run.sh [--sweep] [-DCMAKE_OPTION=VALUE...] [PYTEST_ARGUMENT...]
#
# --sweep adds the long tests, such as every model on the GPU accelerator.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

cmake_options=()
pytest_arguments=()
for argument in "$@"; do
  case $argument in
    -h | --help) exec sed -n '2,/^set /s/^# \?//p' tests/run.sh ;;
    --sweep) pytest_arguments+=(-m "") && sweep=1 ;;
    -D*) cmake_options+=("$argument") ;;
    *) pytest_arguments+=("$argument") ;;
  esac
done

step Install
install_for_tests
[[ -z ${sweep:-} ]] || install_model_explorer
step Build
build_all "${cmake_options[@]}"

status=0
step GoogleTest
ctest --test-dir "$build" --output-on-failure --no-tests=error --parallel "$(nproc)" || status=1
step pytest
"$venv/bin/pytest" -q --durations=10 --numprocesses "$(nproc)" --dist loadfile tests "${pytest_arguments[@]}" || status=1
step "$( ((status)) && echo Failed || echo Passed)"
exit "$status"
