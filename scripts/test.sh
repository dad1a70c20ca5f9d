#!/usr/bin/env bash
# Installs what the tests need, builds, and runs them.
#
#   scripts/test.sh            everything, with real Paddle and PyTorch
#   scripts/test.sh --quick    only the tests that need no framework; under a minute after the build
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh

case "$*" in
  "") selection=() ;;
  --quick) selection=(-m "not framework and not slow") ;;
  *)
    echo "usage: scripts/test.sh [--quick]" >&2
    exit 2
    ;;
esac

step "Installing"
install_test_packages
install_python_tools
if [[ $* != --quick ]]; then
  install_packages chromium clang git
  scripts/setup.sh paddle torch
fi

step "Building"
# A newer compiler's new warnings should fail CI, but not a user's tests.
build -DCONFORM_TESTS=ON -DCONFORM_WERROR="${CI:-OFF}"

step "C++ tests"
ctest --test-dir build --parallel "$(nproc)" --output-on-failure --no-tests=error

step "End-to-end tests"
# The tests of one file stay in one process, since they share costly fixtures, such as a built wheel.
.envs/tools/bin/python -m pytest -q --durations=5 -n "$(nproc)" --dist loadfile "${selection[@]}"
