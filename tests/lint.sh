#!/usr/bin/env bash
# Runs every linter. Needs no build: it generates only the headers that clang-tidy reads.
#
#   tests/lint.sh [PATH...]
#
# Paths, from the repository's root, narrow the check to those files and folders.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

deploy/install.sh clang-22 clang-format-22 clang-tidy-22 git python3-venv shellcheck \
  libbenchmark-dev libgmock-dev libgtest-dev
install_python tests/requirements.txt tests/requirements-lint.txt
[[ -f $build/build.ninja ]] || cmake -S . -B "$build" -G Ninja
ninja -C "$build" build.ninja >/dev/null
ninja -C "$build" -t targets rule CUSTOM_COMMAND | grep '\.h$' | xargs ninja -C "$build" >/dev/null

listed=$(git -c core.quotePath=false ls-files --cached --others --exclude-standard -- "$@")
[[ -n $listed ]] || {
  echo "No files to check in: $*" >&2
  exit 2
}
failed=()

# Usage: check FILE_PATTERN COMMAND...
check() {
  local file files=()
  while IFS= read -r file; do
    [[ -f $file && $file =~ $1 && ! $file =~ ${except:-^$} ]] && files+=("$file")
  done <<<"$listed"
  ((${#files[@]})) || return 0
  step "${*:2}"
  "${@:2}" "${files[@]}" || failed+=("${*:2}")
}

PATH=$venv/bin:$PATH
check '\.(c|cc|h)$' clang-format-22 --dry-run --Werror
check '\.py$' ruff format --check
check '\.py$' ruff check
except='/test_[^/]*$' check '\.py$' mypy
check '\.sh$|^\.ci/run$' shellcheck --external-sources --source-path=SCRIPTDIR --severity=warning
check '\.cc$' python tests/lint/tidy.py --build "$build"

step buf lint
install_tools
"$LITEFIT_TOOLS/bin/buf" lint proto || failed+=("buf lint")

if ((${#failed[@]})); then
  printf 'Failed: %s\n' "${failed[@]}" >&2
  exit 1
fi
step Clean
