#!/usr/bin/env bash
# Builds a manylinux wheel, which runs on x86-64 Linux with glibc 2.28 or later, and writes it to out/wheel.
# It runs on Debian or Ubuntu, and needs micromamba or conda to install a compiler for that glibc in build-wheel/.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh

if [[ $# -gt 0 || $(uname -m) != x86_64 ]]; then
  echo "usage: scripts/wheel.sh, without arguments, on x86-64 Linux" >&2
  exit 2
fi

# PyTorch's own wheels need this release. Don't go below 2.26: the workers are started with POSIX_SPAWN_SETSID,
# and auditwheel can't see which flags a program uses.
glibc=2.28
packages=(gxx=14 "sysroot_linux-64=$glibc" python=3.12 pip wheel auditwheel patchelf)
tools=$PWD/build-wheel/tools

if [[ $(cat "$tools/packages.txt" 2>/dev/null) != "${packages[*]}" ]]; then
  installer=$(command -v micromamba || command -v conda) || {
    echo "install micromamba or conda, to fetch the compiler from conda-forge" >&2
    exit 2
  }
  step "Installing the compiler in build-wheel/tools"
  rm -rf build-wheel
  "$installer" create --yes --quiet --prefix "$tools" --override-channels --channel conda-forge "${packages[@]}"
  echo "${packages[*]}" >"$tools/packages.txt"
fi

# The libraries are the system's, as in the tests, and are linked statically. The compiler sees only their folders of
# /usr/include, because the rest belongs to a newer glibc.
install_build_packages
mkdir -p build-wheel/include
ln -sf /usr/include/{boost,fmt,kainjow,nlohmann} build-wheel/include/

step "Building"
rm -rf build-wheel/{untagged,unpacked}
CXX=$tools/bin/g++ CXXFLAGS="-isystem '$PWD/build-wheel/include'" LDFLAGS='' \
  CMAKE_PREFIX_PATH=/usr/lib/x86_64-linux-gnu/cmake \
  "$tools/bin/python" -m pip wheel --no-deps --wheel-dir build-wheel/untagged -C build-dir=build-wheel/cmake .

step "Checking and tagging"
PATH=$tools/bin:$PATH
# The compiler makes the binary look for libraries in $tools, which it must not do on a user's machine.
wheel unpack --dest build-wheel/unpacked build-wheel/untagged/*.whl
patchelf --remove-rpath build-wheel/unpacked/*/*.data/scripts/conform-diff
wheel pack --dest-dir build-wheel/untagged build-wheel/unpacked/*
auditwheel repair --plat "manylinux_${glibc/./_}_x86_64" --only-plat --wheel-dir out/wheel build-wheel/untagged/*.whl
