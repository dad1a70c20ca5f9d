#!/usr/bin/env bash
# Makes .envs/NAME/bin/python for each NAME. An environment that works, at the right version, is left alone.
set -euo pipefail
cd "$(dirname "$0")/.."

paddle_version=3.3.1
least_torch=2.16.0 # `torch` is the newest release, and never one before this.
oldest_torch=2.11.0
executorch_version=1.6.0 # It pins its own PyTorch.

# Nothing is byte-compiled at installation, which would take minutes. The checks below compile what they import.
unset PYTHONDONTWRITEBYTECODE
# Importing these runtimes would otherwise send telemetry, and store an identifier in the home folder.
export OPENVINO_TELEMETRY_OPTOUT=1 ORT_DISABLE_TELEMETRY=1

usage() {
  cat <<END
usage: scripts/setup.sh NAME...
  paddle         Paddle $paddle_version
  torch          the newest PyTorch release, $least_torch or later
  torch-VERSION  that release of PyTorch; the oldest that is supported is torch-$oldest_torch
  onnx           torch, with ONNX Script and ONNX Runtime added to .envs/torch
  openvino       torch, with OpenVINO added to .envs/torch
  executorch     ExecuTorch $executorch_version, with the PyTorch that it needs
PYTHON names the interpreter from which a venv is made (default: python3).
END
}

pip_in() { ".envs/$1/bin/python" -m pip --disable-pip-version-check "${@:2}"; }

# version_in NAME PACKAGE reads the package's metadata, and doesn't import it.
version_in() {
  ".envs/$1/bin/python" -c "from importlib.metadata import version; print(version('$2').split('+')[0])"
}

latest_of() { printf '%s\n' "$@" | sort --version-sort | tail -n 1; }

# Prints nothing if the index cannot be reached.
newest_torch() {
  { pip_in torch index versions --retries 0 --timeout 10 torch 2>/dev/null || true; } |
    sed -n '1s/^torch (\([0-9.]*\).*/\1/p'
}

# is_current NAME PACKAGE VERSION
is_current() {
  local installed newest
  installed=$(version_in "$1" "$2" 2>/dev/null) || return 1
  if [ "$1" != torch ]; then
    [ "$installed" = "$3" ]
    return
  fi
  newest=$(newest_torch)
  [ -n "$newest" ] || echo "setup.sh: warning: pip cannot tell which release of torch is the newest" >&2
  [ "$(latest_of "$installed" "$3" "$newest")" = "$installed" ]
}

imports() { ".envs/$1/bin/python" -W ignore -c "import numpy, $2"; }

# require_import NAME MODULE
require_import() {
  imports "$1" "$2" && return
  echo "setup.sh: $2 was installed in .envs/$1, but cannot be imported: see the error above" >&2
  exit 1
}

install() {
  echo "Installing ${*:2} in .envs/$1"
  rm -rf ".envs/$1"
  if ! "${PYTHON:-python3}" -m venv ".envs/$1"; then
    echo "setup.sh: cannot make a venv; on Debian and Ubuntu: sudo apt-get install python3-venv" >&2
    exit 1
  fi
  pip_in "$1" install --quiet --no-compile "${@:2}"
}

# Warns if Inductor silently falls back to scalar code. Reinstalling would not fix that, so it is not an
# error. The test takes several C++ builds, so it is repeated only after a failure.
check_vector_code() {
  local proof=.envs/$1/vector-isa isa
  if [ ! -s "$proof" ]; then
    isa=$(".envs/$1/bin/python" -W ignore -c "
import torch
from torch._inductor import cpu_vec_isa, metrics
options = {'cpp_cache_precompile_headers': False, 'fx_graph_cache': False}
torch.compile(lambda x: x + 1, fullgraph=True, options=options)(torch.ones(64))
print(cpu_vec_isa.pick_vec_isa() if metrics.generated_cpp_vec_kernel_count else '')") || isa=
    if [ -z "$isa" ]; then
      echo "setup.sh: warning: Inductor generates no vector code in .envs/$1, so bugs in vector code" \
        "cannot be found. It needs g++, a CPU with AVX2 or NEON, and no ATEN_CPU_CAPABILITY=default." >&2
      return
    fi
    echo "$isa" >"$proof"
  fi
  echo "Inductor generates vector code: $(cat "$proof")"
}

# set_up NAME MODULE PACKAGE VERSION REQUIREMENT...
set_up() {
  local name=$1 module=$2 package=$3 version=$4
  if ! is_current "$name" "$package" "$version" || ! imports "$name" "$module" 2>/dev/null; then
    install "$name" "${@:5}"
    require_import "$name" "$module"
  fi
  [ "$module" != torch ] || check_vector_code "$name"
  echo "${module%%.*} $(version_in "$name" "$package") is ready: --python .envs/$name/bin/python"
}

# add_to_torch PACKAGE LEAST_VERSION, for a package whose module has its name.
add_to_torch() {
  local installed
  installed=$(version_in torch "$1" 2>/dev/null) || installed=0
  if [ "$(latest_of "$installed" "$2")" != "$installed" ]; then
    echo "Installing $1>=$2 in .envs/torch"
    pip_in torch install --quiet --no-compile "$1>=$2"
  fi
  require_import torch "$1"
  echo "$1 $(version_in torch "$1") is ready: --python .envs/torch/bin/python"
}

torch_is_ready=
set_up_torch() {
  [ -n "$torch_is_ready" ] || set_up torch torch torch "$least_torch" "torch>=$least_torch" numpy
  torch_is_ready=yes
}

[ $# -gt 0 ] || { usage >&2; exit 2; }
for word in "$@"; do
  case $word in
    paddle | torch | onnx | openvino | executorch) ;;
    torch-[0-9]*.[0-9]*.[0-9]*)
      if [ "$(latest_of "${word#torch-}" "$oldest_torch")" != "${word#torch-}" ]; then
        echo "setup.sh: $word is older than $oldest_torch, the oldest release that conform-diff supports" >&2
        exit 2
      fi
      ;;
    -h | --help) usage; exit 0 ;;
    *) echo "setup.sh: unknown framework '$word'" >&2; usage >&2; exit 2 ;;
  esac
done
# Paddle imports setuptools and doesn't declare it. PyTorch comes from PyPI, though that is a CUDA build of
# several GB: conda-forge's lags behind, and its Inductor generates no vector code.
for word in "$@"; do
  case $word in
    paddle) set_up paddle paddle paddlepaddle "$paddle_version" "paddlepaddle==$paddle_version" setuptools ;;
    torch) set_up_torch ;;
    onnx)
      set_up_torch
      add_to_torch onnxscript 0.7.2
      add_to_torch onnxruntime 1.32.0
      ;;
    openvino)
      set_up_torch
      add_to_torch openvino 2026.5.1
      ;;
    executorch)
      set_up executorch executorch.runtime executorch "$executorch_version" "executorch==$executorch_version"
      ;;
    torch-*) set_up "$word" torch torch "${word#torch-}" "torch==${word#torch-}" numpy ;;
  esac
done
