#!/usr/bin/env bash
# Builds the libFuzzer targets under ASan and UBSan and runs them, one after the other.
#
#   scripts/libfuzzer.sh SECONDS [SEED]
#
# The seconds are shared among four runs: the differential target in each dialect, the parser and the
# round trip. Corpora grow, and crashes are saved, under out/libfuzzer (or $CONFORM_LIBFUZZER_OUT).
# The status is 1 after a crash or a sanitizer's report, and 2 if a run did not finish for another reason.
set -euo pipefail

if [[ $# -lt 1 || $# -gt 2 || ! $1 =~ ^[1-9][0-9]*$ || ! ${2:-1} =~ ^[1-9][0-9]*$ ]]; then
  echo "usage: $0 SECONDS [SEED], both whole numbers from 1" >&2
  exit 2
fi
seconds=$((($1 + 3) / 4))
seed=${2:-1}
cd "$(dirname "$0")/.."
out=${CONFORM_LIBFUZZER_OUT:-out/libfuzzer}

cmake --preset fuzz >/dev/null || exit 2
cmake --build --preset fuzz --target fuzzers || exit 2

status=0
# run NAME TARGET [ARGUMENT...]
run() {
  local name=$1 target=$2 log=$out/$1/log ended=0
  shift 2
  mkdir -p "$out/$name/corpus" "$out/$name/crashes" || exit 2
  "build-fuzz/fuzz-$target" -seed="$seed" -max_total_time="$seconds" -timeout=60 -print_final_stats=1 \
    -artifact_prefix="$out/$name/crashes/" "$out/$name/corpus" "$@" >"$log" 2>&1 || ended=$?
  # The status is not enough: it is 0 when a signal stops libFuzzer, and sanitizer options can override it.
  if grep -aqE '^SUMMARY: |: runtime error: ' "$log"; then
    tail -n 80 "$log"
    echo "$name failed; its input is in $out/$name/crashes" >&2
    status=$((status > 1 ? status : 1))
  elif [[ $ended -eq 0 ]] && grep -aq '^Done [1-9]' "$log"; then
    echo "$name: $(grep -a '^Done ' "$log")"
  else
    tail -n 80 "$log" || true
    echo "$name did not finish (status $ended); see $log" >&2
    status=2
  fi
}

run differential-torch differential --dialect=torch
run differential-paddle differential --dialect=paddle
run parser parser -max_len=4096 -entropic=0 corpus fuzz/libfuzzer/seeds
run roundtrip roundtrip
exit "$status"
