#!/usr/bin/env bash
# Makes .envs/paddle/bin/python or .envs/torch/bin/python. An environment that already works is left alone.
set -euo pipefail
cd "$(dirname "$0")/.."

paddle_version=3.3.1
torch_version=2.14.1

usage() {
  echo "usage: scripts/setup.sh paddle|torch..."
  echo "PYTHON names the interpreter from which a venv is made (default: python3)."
}

# Whether .envs/FRAMEWORK imports the framework, at VERSION.
works() {
  ".envs/$1/bin/python" -W ignore -c "
import sys, numpy, $1
sys.exit($1.__version__.split('+')[0] != '$2')"
}

from_pypi() {
  local folder=$1
  shift
  if ! "${PYTHON:-python3}" -m venv "$folder"; then
    echo "setup.sh: cannot make a venv; on Debian and Ubuntu: sudo apt-get install python3-venv" >&2
    exit 1
  fi
  "$folder/bin/python" -m pip install --quiet --disable-pip-version-check "$@"
}

# Paddle imports setuptools and doesn't declare it.
install_paddle() { from_pypi .envs/paddle "paddlepaddle==$paddle_version" setuptools; }

# PyPI's Linux wheel is a CUDA build of several GB, so conda-forge's CPU build comes first.
install_torch() {
  if command -v micromamba >/dev/null; then
    micromamba create --yes --quiet --prefix "$PWD/.envs/torch" --override-channels --channel conda-forge \
      "pytorch-cpu=$torch_version" numpy
  else
    from_pypi .envs/torch "torch==$torch_version" numpy
  fi
}

set_up() {
  local framework=$1 version=$2
  if ! works "$framework" "$version" 2>/dev/null; then
    echo "Installing $framework $version in .envs/$framework"
    rm -rf ".envs/$framework"
    "install_$framework"
    if ! works "$framework" "$version"; then
      echo "setup.sh: $framework $version was installed, but cannot be imported: see the error above" >&2
      exit 1
    fi
  fi
  echo "$framework $version is ready: --python .envs/$framework/bin/python"
}

[ $# -gt 0 ] || { usage >&2; exit 2; }
for word in "$@"; do
  case $word in
    paddle | torch) ;;
    -h | --help) usage; exit 0 ;;
    *) echo "setup.sh: unknown framework '$word'" >&2; usage >&2; exit 2 ;;
  esac
done
for word in "$@"; do
  case $word in
    paddle) set_up paddle "$paddle_version" ;;
    torch) set_up torch "$torch_version" ;;
  esac
done
