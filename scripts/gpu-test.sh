#!/usr/bin/env bash
# Tests conform-diff on a GPU: a campaign, and then `check` on the scripts in gpu-test/. See docs/gpu.md.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)

usage() {
  cat <<END
usage: scripts/gpu-test.sh [FLAG VALUE]... [SCRIPT...]
  --device NAME    default: cuda
  --python PATH    an interpreter that has PyTorch; default: python3
  --binary PATH    default: build/conform-diff, or else conform-diff on the PATH
  --target NAME    the campaign's target; default: torch-inductor
  --seconds N      the campaign's length; default: 150
  --jobs N         default: the number of cores
  --out DIR        default: out/gpu-test
A SCRIPT takes the device as its argument, and its name starts with healthy-, planted- or bug-.
By default, all those in scripts/gpu-test are checked.
END
}

fail() { echo "gpu-test.sh: $1" >&2 && exit "$2"; }

device=cuda python=python3 binary=$here/../build/conform-diff target=torch-inductor
seconds=150 jobs=$(nproc) out=out/gpu-test scripts=()
[ -x "$binary" ] || binary=conform-diff
while [ $# -gt 0 ]; do
  case $1 in
    --device | --python | --binary | --target | --seconds | --jobs | --out)
      [ $# -gt 1 ] || fail "$1 needs a value" 2
      printf -v "${1#--}" %s "$2"
      shift
      ;;
    -h | --help) usage && exit 0 ;;
    *)
      [[ -f $1 && ${1##*/} =~ ^(healthy|planted|bug)-.*\.py$ ]] || { usage >&2 && fail "unknown argument '$1'" 2; }
      scripts+=("$1")
      ;;
  esac
  shift
done
[[ $seconds =~ ^[1-9][0-9]*$ && $jobs =~ ^[1-9][0-9]*$ ]] || fail "--seconds and --jobs take a positive number" 2
[ ${#scripts[@]} -gt 0 ] || scripts=("$here"/gpu-test/{planted,healthy,bug}-*.py)
command -v "$binary" >/dev/null || fail "$binary is missing: build it, or pass --binary" 2
deadline=$((seconds + 300))
mkdir -p "$out"
run=$(mktemp -d "$out/run-XXXX")

# record NAME COMMAND...: runs the command until the deadline, and stores its output, status and duration.
record() {
  local start=$SECONDS status=124
  if [ "$start" -lt "$deadline" ]; then
    timeout --kill-after 10 $((deadline - start)) "${@:2}" >"$run/$1.json" 2>"$run/$1.log" && status=0 || status=$?
  fi
  echo "$1 $status $((SECONDS - start))" >>"$run/results"
}

echo "Running a campaign for $seconds s, and then checking ${#scripts[@]} scripts, in $run" >&2
record campaign "$binary" fuzz --target "$target" --device "$device" --python "$python" --time "${seconds}s" \
  --jobs "$jobs" --seed 1 --out "$run/campaign"
if grep -q '^campaign 3 ' "$run/results"; then fail "$(cat "$run/campaign.log")" 3; fi

for script in "${scripts[@]}"; do
  while [ "$(jobs -rp | wc -l)" -ge "$jobs" ]; do wait -n; done
  name=$(basename "$script" .py)
  record "$name" "$binary" check "$script" --json --no-reduce --python "$python" --out "$run/$name" -- "$device" &
done
wait
"$python" "$here/gpu-test/table.py" "$run"
