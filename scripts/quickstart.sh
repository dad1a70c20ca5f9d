#!/usr/bin/env bash
# From a fresh Debian or Ubuntu to repros of real Paddle bugs: installs the system packages, builds,
# installs Paddle in a venv, and fuzzes its to_static for a minute.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh

if [[ $# -gt 0 ]]; then
  echo "usage: scripts/quickstart.sh" >&2
  exit 2
fi

step "Building build/conform-diff"
install_build_packages
build -DCONFORM_WERROR=OFF

step "Installing Paddle"
scripts/setup.sh paddle

step "Fuzzing Paddle's to_static for a minute"
out=out/quickstart-$(date +%Y%m%d-%H%M%S)
python=.envs/paddle/bin/python
# Status 1 means that the campaign found a bug, which is expected here.
build/conform-diff fuzz --target paddle --python "$python" --time 1m --out "$out" || [[ $? -eq 1 ]]

shopt -s nullglob
repros=("$out"/findings/*/repro.py)
if [[ ${#repros[@]} -eq 0 ]]; then
  step "No findings: try a longer --time"
else
  step "Repros, each with a report.md beside it"
  printf '%s\n' "${repros[@]}"
  printf '\nRun one, in %s:\n  %s %s\n' "$PWD" "$python" "${repros[0]}"
fi
