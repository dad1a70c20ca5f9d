#!/usr/bin/env bash
# Runs every linter over the code and the tests. Any warning fails it.
#
#   scripts/lint.sh            all of them
#   scripts/lint.sh --quick    all but clang-tidy, which takes minutes
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh

if [[ $* != "" && $* != --quick ]]; then
  echo "usage: scripts/lint.sh [--quick]" >&2
  exit 2
fi
install_lint_packages
install_python_tools

sources() { git ls-files -z --cached --others --exclude-standard -- "$@"; }

lint_clang_format() { sources '*.cpp' '*.h' | xargs -0 clang-format --dry-run --Werror; }
lint_ruff() { .envs/tools/bin/ruff check --quiet . && .envs/tools/bin/ruff format --quiet --diff .; }
lint_mypy() { .envs/tools/bin/mypy; }
lint_shellcheck() { sources '*.sh' .ci/run | xargs -0 shellcheck --external-sources; }
lint_actionlint() {
  local PATH=$PWD/.envs/actionlint/bin:$PATH
  if ! command -v actionlint >/dev/null; then
    command -v micromamba >/dev/null || { echo "install actionlint, or micromamba to fetch it" >&2 && return 1; }
    micromamba create --yes --quiet --prefix "$PWD/.envs/actionlint" --override-channels --channel conda-forge actionlint
  fi
  actionlint .github/workflows/*.yml
}

# clang-tidy spends most of its time on system headers, which a unity build parses less often.
lint_clang_tidy() {
  cmake --preset fuzz -B build-lint -DCMAKE_UNITY_BUILD=ON -DCMAKE_CXX_FLAGS= >/dev/null &&
    run-clang-tidy -p build-lint -j "$(nproc)" -quiet 2>&1 |
    sed -E '/clang-tidy[-0-9]* .*-p=|[0-9]+ warnings? generated/d'
}

linters=(clang_format ruff mypy shellcheck actionlint)
[[ $* == --quick ]] || linters+=(clang_tidy)
failed=()
for linter in "${linters[@]}"; do
  step "${linter/_/-}"
  "lint_$linter" || failed+=("${linter/_/-}")
done
if [[ ${#failed[@]} -gt 0 ]]; then
  step "Failed: ${failed[*]}"
  exit 1
fi
step "No warnings"
