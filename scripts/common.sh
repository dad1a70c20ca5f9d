# shellcheck shell=bash
# Functions for the other scripts, which source this file from the root of the checkout.

build_packages=(g++ cmake ninja-build python3 python3-venv libgomp1 libboost-program-options-dev libeigen3-dev
  libfmt-dev libkainjow-mustache-dev nlohmann-json3-dev)
test_packages=(libbenchmark-dev libgmock-dev libgtest-dev python3-dev)
lint_packages=(clang clang-format clang-tidy git shellcheck)

# install_packages PACKAGE...: installs those of the Debian or Ubuntu packages that are missing.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu: continuing, but you need the equivalents of these packages: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  [[ ${#missing[@]} -gt 0 ]] || return 0
  [[ $EUID -eq 0 ]] || as_root=(sudo)
  echo "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    "${missing[@]}" >/dev/null
}

install_build_packages() { install_packages "${build_packages[@]}"; }
install_test_packages() { install_packages "${build_packages[@]}" "${test_packages[@]}"; }
install_lint_packages() {
  install_packages "${build_packages[@]}" "${test_packages[@]}" "${lint_packages[@]}"
}

# Installs the Python packages for the tests and linters in .envs/tools.
install_python_tools() {
  cmp -s scripts/requirements.txt .envs/tools/requirements.txt && return
  echo "Installing the tools for tests and linters in .envs/tools"
  python3 -m venv --clear .envs/tools
  .envs/tools/bin/python -m pip install --quiet --disable-pip-version-check -r scripts/requirements.txt
  cp scripts/requirements.txt .envs/tools/
}

# build [CMAKE_OPTION...]: builds in build/. If that folder exists, it keeps its compiler and generator.
# Compiling files in batches, as a unity build, takes less than half the time.
build() {
  CMAKE_GENERATOR=Ninja CXX=${CXX:-g++} cmake -S . -B build --log-level=WARNING -DCMAKE_UNITY_BUILD=ON "$@"
  cmake --build build --parallel "$(nproc)"
}

# step TITLE
step() { printf '\n== %s (at %d:%02d)\n' "$1" $((SECONDS / 60)) $((SECONDS % 60)); }
