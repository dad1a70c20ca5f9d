#!/usr/bin/env bash
# One night's work: replays the corpus, runs libFuzzer, fuzzes each target in shards, and merges them.
#
#   scripts/nightly.sh [FLAG...] [-- FLAG_OF_FUZZ...]
#
#   --targets "NAME..."   default: "paddle torch-aot torch-inductor"
#   --time TIME           for each shard; default 1h
#   --shards N            for each target, run side by side; default: the number of cores
#   --libfuzzer SECONDS   default 600; 0 leaves it out
#   --corpus DIR          the known causes; default: corpus
#   --state DIR           what is carried from night to night, and the report; default: out/nightly
#   --only STEP           replay, libfuzzer, merge, or shard-N: for CI that gives each a machine
#
# CONFORM_BINARY, CONFORM_PADDLE_PYTHON and CONFORM_TORCH_PYTHON name builds of your own. What they don't
# name is built or installed. The status is 1 for a new cause, and 2 or 3 if a step could not do its work.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)

usage() { sed -n '2,/^set /s/^# \{0,1\}//p' "$0"; }
refuse() {
  echo "nightly.sh: $1; see --help" >&2
  exit 2
}

targets=(paddle torch-aot torch-inductor)
time=1h shards=$(nproc) libfuzzer=600 corpus=$checkout/corpus state=$checkout/out/nightly only=
while [[ $# -gt 0 ]]; do
  case $1 in
    -h | --help) usage && exit 0 ;;
    --) shift && break ;;
    --*=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" ;;
  esac
  [[ -n ${2:-} ]] || refuse "$1 is no flag, or needs a value"
  case $1 in
    --targets) IFS=', ' read -ra targets <<<"$2" ;;
    --time) time=$2 ;;
    --shards) shards=$2 ;;
    --libfuzzer) libfuzzer=$2 ;;
    --corpus) corpus=$2 ;;
    --state) state=$2 ;;
    --only) only=$2 ;;
    *) refuse "unknown flag $1" ;;
  esac
  shift 2
done
fuzz_flags=("$@")
[[ $shards =~ ^[1-9][0-9]*$ ]] || refuse "--shards: expected a number from 1, found '$shards'"
[[ $libfuzzer =~ ^(0|[1-9][0-9]*)$ ]] || refuse "--libfuzzer: expected seconds, found '$libfuzzer'"
[[ $only =~ ^(|replay|libfuzzer|merge|shard-[0-9]+)$ ]] || refuse "--only: unknown step '$only'"
[[ -d $corpus ]] || refuse "--corpus: $corpus is no folder"
for target in "${targets[@]}"; do
  [[ $target =~ ^(builtin|paddle|torch)(-[a-z]+)*$ ]] || refuse "--targets: unknown target '$target'"
done

# The working directory becomes the checkout, so every path is made absolute first.
corpus=$(realpath -s -- "$corpus") state=$(realpath -sm -- "$state")
for name in CONFORM_BINARY CONFORM_PADDLE_PYTHON CONFORM_TORCH_PYTHON; do
  [[ ${!name:-} != */* ]] || declare "$name=$(realpath -sm -- "${!name}")"
done
cd "$checkout"
source scripts/common.sh
mkdir -p "$state"
exec 9>"$state/lock"
flock --nonblock 9 || refuse "$state is in use by another night's run"

# A kill between the two moves of `merge` leaves only the night before.
[[ -d $state/report || ! -d $state/previous ]] || mv "$state/previous" "$state/report"
carry=()
[[ ! -d $state/report ]] || carry=(--carry "$state/report")

status=0
# Keeps the highest status. A step that was killed could not do its work.
note() {
  local step=$(($1 > 3 ? 2 : $1))
  status=$((step > status ? step : status))
}

binary=${CONFORM_BINARY:-$checkout/build/conform-diff}
if [[ -z ${CONFORM_BINARY:-} && $only != libfuzzer ]]; then
  step "Building"
  { install_build_packages && build -DCONFORM_WERROR=OFF; } || exit 2
fi

# Sets $python for a target.
find_python() {
  local framework=${1%%-*}
  local variable=CONFORM_${framework^^}_PYTHON
  python=${!variable:-$checkout/.envs/$framework/bin/python}
  [[ -n ${!variable:-} || $framework == builtin ]] || scripts/setup.sh "$framework" || note 3
}

replay() {
  local framework
  for framework in $(printf '%s\n' "${targets[@]%%-*}" | sort -u); do
    [[ -n $(find "$corpus/$framework" -name '*.json' -print -quit 2>/dev/null) ]] || continue
    step "Replaying $corpus/$framework"
    find_python "$framework"
    "$binary" run "$corpus/$framework" --python "$python" --out "$state/replay/$framework" || note $?
  done
}

run_libfuzzer() {
  [[ $libfuzzer -gt 0 ]] || return 0
  step "libFuzzer"
  install_packages "${build_packages[@]}" "${test_packages[@]}" clang libclang-rt-dev llvm || {
    note 2
    return
  }
  CONFORM_LIBFUZZER_OUT=$state/libfuzzer scripts/libfuzzer.sh "$libfuzzer" "$((RANDOM + 1))" || note $?
}

# fuzz SHARD...: a shard that was cut short resumes. Whether its findings are new is for the merge to say.
fuzz() {
  local target shard job jobs known
  for target in "${targets[@]}"; do
    step "Fuzzing $target for $time"
    find_python "$target"
    known=$corpus/${target%%-*}
    [[ -d $known ]] || known=$corpus
    jobs=()
    for shard in "$@"; do
      "$binary" fuzz --target "$target" --python "$python" --time "$time" --corpus "$known" "${carry[@]}" \
        --out "$state/shards/$target-$shard" "${fuzz_flags[@]}" &
      jobs+=($!)
    done
    # The shards may have had the same signal, and its second coming would cut their reports short.
    trap 'kill -TERM "${jobs[@]}" 2>/dev/null || true; wait; exit 130' INT
    trap 'kill -INT "${jobs[@]}" 2>/dev/null || true; wait; exit 143' TERM
    for job in "${jobs[@]}"; do
      wait "$job" || note $(($? == 1 ? 0 : $?))
    done
    trap - INT TERM
  done
}

merge() {
  step "Merging"
  local summaries=("$state"/shards/*/summary.json)
  if [[ ! -e ${summaries[0]} ]]; then
    echo "nightly.sh: no shard has results, so the last report stays" >&2
    note 2
    return
  fi
  rm -rf "$state/draft"
  local merged=0
  "$binary" merge "${summaries[@]%/summary.json}" --corpus "$corpus" "${carry[@]}" --out "$state/draft" || merged=$?
  note "$merged"
  [[ -e $state/draft/summary.md ]] || return 0
  if [[ -d $state/report ]]; then
    rm -rf "$state/previous"
    mv "$state/report" "$state/previous"
  fi
  mv "$state/draft" "$state/report"
  [[ $merged -gt 1 ]] || rm -rf "$state/shards"
  echo "The report is $state/report/index.html"
}

case $only in
  "")
    replay
    run_libfuzzer
    mapfile -t numbers < <(seq "$shards")
    fuzz "${numbers[@]}"
    merge
    ;;
  libfuzzer) run_libfuzzer ;;
  shard-*) fuzz "${only#shard-}" ;;
  *) "$only" ;;
esac
exit "$status"
