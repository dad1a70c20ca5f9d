#!/usr/bin/env bash
# Installs what the tests need, builds, and runs them.
#
#   scripts/test.sh               all but --runtimes, with real Paddle, PyTorch and ONNX Runtime
#   scripts/test.sh --quick       only the tests that need no framework; under a minute after the build
#   scripts/test.sh --runtimes    only the slow tests: ExecuTorch, OpenVINO, AOTInductor's corpus, and findings/
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh

case "$*" in
  "") selection="not extra_runtime" ;;
  --quick) selection="not framework and not slow" ;;
  --runtimes) selection=extra_runtime ;;
  *)
    echo "usage: scripts/test.sh [--quick | --runtimes]" >&2
    exit 2
    ;;
esac

step "Installing"
install_test_packages
install_python_tools
if [[ $* == --runtimes ]]; then
  scripts/setup.sh paddle onnx openvino executorch
elif [[ $* != --quick ]]; then
  install_packages chromium clang git
  scripts/setup.sh paddle torch onnx
fi

step "Building"
# A newer compiler's new warnings should fail CI, but not a user's tests.
build -DCONFORM_TESTS=ON -DCONFORM_WERROR="${CI:-OFF}"

if [[ $* != --runtimes ]]; then
  step "C++ tests"
  ctest --test-dir build --parallel "$(nproc)" --output-on-failure --no-tests=error
fi

step "End-to-end tests"
# The tests of one file stay in one process, since they share costly fixtures, such as a built wheel.
.envs/tools/bin/python -m pytest -q --durations=5 -n "$(nproc)" --dist loadfile -m "$selection"
