#!/usr/bin/env bash
# The nightly run: replays the corpus, runs libFuzzer, fuzzes each target in shards, and merges them.
#
#   scripts/nightly.sh [FLAG...] [-- FUZZ_FLAG...]
#
#   --targets "NAME..."   default: "paddle torch-aot torch-inductor"
#   --time TIME           how long each shard fuzzes; default 1h
#   --shards N            shards per target, which run in parallel; default: the number of cores
#   --libfuzzer SECONDS   how long libFuzzer runs; default 600; 0 skips it
#   --corpus DIR          the known causes; default: corpus
#   --state DIR           what is carried from night to night, and the report; default: out/nightly
#   --only STEP           run one step, for CI with a machine per step: replay, libfuzzer, shard-N or merge
#
# `--only merge` expects the shards that --targets and --shards name, if they are given.
# CONFORM_BINARY, CONFORM_PADDLE_PYTHON, CONFORM_TORCH_PYTHON and CONFORM_EXECUTORCH_PYTHON select builds of
# your own. Whatever is not set is built or installed. The status is 1 for a new cause, and 2 or 3 if a step
# could not do its work.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)

usage() { sed -n '2,/^set /s/^# \{0,1\}//p' "$0"; }
complain() { echo "nightly.sh: $1" >&2; }
refuse() {
  complain "$1; see --help"
  exit 2
}

targets=(paddle torch-aot torch-inductor)
time=1h shards=$(nproc) libfuzzer=600 corpus=$checkout/corpus state=$checkout/out/nightly only=
declare -A given=()
while [[ $# -gt 0 ]]; do
  case $1 in
    -h | --help) usage && exit 0 ;;
    --) shift && break ;;
    --*=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" ;;
  esac
  [[ -n ${2:-} ]] || refuse "$1 is not a flag, or needs a value"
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
  given[$1]=yes
  shift 2
done
fuzz_flags=("$@")
[[ $shards =~ ^[1-9][0-9]*$ ]] || refuse "--shards: expected a number from 1, found '$shards'"
[[ $libfuzzer =~ ^(0|[1-9][0-9]*)$ ]] || refuse "--libfuzzer: expected seconds, found '$libfuzzer'"
[[ $only =~ ^(|replay|libfuzzer|merge|shard-[0-9]+)$ ]] || refuse "--only: unknown step '$only'"
[[ $only != libfuzzer || $libfuzzer -gt 0 ]] || refuse "--libfuzzer 0 leaves --only libfuzzer nothing to do"
[[ ${#targets[@]} -gt 0 ]] || refuse "--targets: expected a name"
[[ -d $corpus ]] || refuse "--corpus: $corpus is not a folder"
for target in "${targets[@]}"; do
  [[ $target =~ ^(builtin|paddle|torch)(-[a-z]+)*$ ]] || refuse "--targets: unknown target '$target'"
done

# The working directory becomes the checkout, so every path is made absolute first.
corpus=$(realpath -s -- "$corpus") state=$(realpath -sm -- "$state")
for name in CONFORM_BINARY CONFORM_{PADDLE,TORCH,EXECUTORCH}_PYTHON; do
  [[ ${!name:-} != */* ]] || declare "$name=$(realpath -sm -- "${!name}")"
done
# A failure outside a step must not exit with 1, which means "new cause".
set -E
trap 'exit 2' ERR
cd "$checkout"
source scripts/common.sh
mkdir -p "$state"
exec 9>"$state/lock"
flock --nonblock 9 || refuse "$state is in use by another nightly run"

# If `merge` was killed between its two moves, restore the previous report.
[[ -d $state/report || ! -d $state/previous ]] || mv "$state/previous" "$state/report"
carry=()
[[ ! -d $state/report ]] || carry=(--carry "$state/report")

status=0
# Records a step's status; the highest wins. A step that was killed counts as 2.
note() {
  local step=$(($1 > 3 ? 2 : $1))
  status=$((step > status ? step : status))
}
fail() {
  complain "$1"
  note 2
}

binary=${CONFORM_BINARY:-$checkout/build/conform-diff}
if [[ -z ${CONFORM_BINARY:-} && $only != libfuzzer ]]; then
  step "Building"
  { install_build_packages && build -DCONFORM_WERROR=OFF; } || exit 2
fi

# A mistyped target would go unnoticed in a replay whose cases all name their own.
if [[ $only != libfuzzer ]]; then
  for target in "${targets[@]}"; do
    # Without an interpreter no target starts (status 3), so status 2 means that the name is unknown.
    "$binary" targets "$target" --python /dev/null >/dev/null || [[ $? -eq 3 ]] || exit 2
  done
fi

declare -A is_set_up=()
# Sets $python to the flags that name the interpreter of a target, which is installed if need be.
find_python() {
  local environment=${1%%-*} word=${1%%-*}
  python=()
  case $1 in
    builtin) return ;;
    torch-onnx | torch-openvino) word=${1#torch-} ;;
    torch-executorch) environment=executorch word=executorch ;;
  esac
  local variable=CONFORM_${environment^^}_PYTHON
  python=(--python "${!variable:-$checkout/.envs/$environment/bin/python}")
  [[ -n ${!variable:-}${is_set_up[$word]:-} ]] || scripts/setup.sh "$word" || note 3
  is_set_up[$word]=yes
}

# Prints the files that `conform-diff run` would read from the corpus, including broken links.
list_cases() {
  find -L "$corpus" -mindepth 1 -name '.*' -prune -o -type l -print0 -o \
    -type f -name '*.json' ! -name summary.json -print0 | sort -z
}

replay() {
  step "Replaying $corpus"
  local lists=$state/replay-lists framework list name cases flags replayed=
  rm -rf "$lists" && mkdir "$lists"
  list_cases >"$lists/all" || fail "$corpus could not be listed"
  python3 scripts/plan_replay.py "$lists" "$corpus" "${targets[@]}" <"$lists/all" || note 2
  [[ ${#fuzz_flags[@]} -eq 0 ]] || echo "The flags after -- are for the shards, and not for the replay."
  for framework in $(printf '%s\n' "${targets[@]%%-*}" | sort -u); do
    rm -rf "$state/replay/$framework" "$state/replay/on-$framework"*
    cases=()
    for list in "$lists/$framework" "$lists/on-$framework"*; do
      [[ -e $list ]] || continue
      mapfile -d '' cases <"$list"
      name=${list##*/} flags=() replayed=yes
      [[ $name != on-* ]] || flags=(--target "${name#on-}")
      find_python "${name#on-}"
      step "Replaying ${#cases[@]} of its cases: $name"
      "$binary" run "${cases[@]}" "${flags[@]}" "${python[@]}" --out "$state/replay/$name" || note $?
      [[ -e $state/replay/$name/junit.xml ]] || fail "the replay $name wrote no report"
    done
    [[ ${#cases[@]} -gt 0 ]] || echo "The corpus has no case for $framework."
  done
  if [[ -e $lists/left-out ]]; then
    mapfile -d '' cases <"$lists/left-out"
    echo "Left out, since they are for other runtimes or other frameworks: ${#cases[@]}"
    printf '  %s\n' "${cases[@]:0:10}"
    [[ ${#cases[@]} -le 10 ]] || echo "  and $((${#cases[@]} - 10)) more"
  fi
  # Replaying nothing is allowed in a full run if the corpus is empty, as on the first night, or is the
  # default one, which has no cases for builtin. The shards still test something.
  if [[ -z $replayed && ($only == replay || (-s $lists/all && -n ${given[--corpus]:-})) ]]; then
    fail "nothing was replayed: $corpus has no case for ${targets[*]}"
  fi
  rm -rf "$lists"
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

# Sets $known to the flags that give a target its corpus: all but the folders of other frameworks.
find_known() {
  local framework=${1%%-*} path name
  known=(--corpus "$corpus")
  [[ -d $corpus/$framework ]] || return 0
  known=()
  for path in "$corpus"/*; do
    name=${path##*/}
    if [[ -d $path ]]; then
      [[ ${name%%-*} == "$framework" || ! ${name%%-*} =~ ^(builtin|paddle|torch)$ ]] || continue
    else
      [[ $name == *.json && $name != summary.json ]] || continue
    fi
    known+=(--corpus "$path")
  done
}

# fuzz SHARD...: runs the shards, and resumes any that was interrupted. The merge decides which findings are new.
fuzz() {
  local target shard job jobs known
  for target in "${targets[@]}"; do
    step "Fuzzing $target for $time"
    find_python "$target"
    find_known "$target"
    jobs=()
    for shard in "$@"; do
      # Create the folder first, so that the merge notices a shard that never writes a summary.
      mkdir -p "$state/shards/$target-$shard"
      "$binary" fuzz --target "$target" "${python[@]}" --time "$time" "${known[@]}" "${carry[@]}" \
        --out "$state/shards/$target-$shard" "${fuzz_flags[@]}" &
      jobs+=($!)
    done
    # The shards may already have received this signal, and getting it twice would abort their reports. So
    # send them the other one.
    trap 'kill -TERM "${jobs[@]}" 2>/dev/null || true; wait || true; exit 130' INT
    trap 'kill -INT "${jobs[@]}" 2>/dev/null || true; wait || true; exit 143' TERM
    for job in "${jobs[@]}"; do
      wait "$job" || note $(($? == 1 ? 0 : $?))
    done
    trap - INT TERM
    for shard in "$@"; do
      [[ -e $state/shards/$target-$shard/summary.json ]] || fail "shard $target-$shard wrote no summary"
    done
  done
}

# Prints a sentence for each shard that should have results, and has none.
missing_shards() {
  local expected=("${targets[@]}") folder found target first number
  for folder in "$state"/shards/*/; do
    [[ ! -d $folder || -e $folder/summary.json ]] || echo "shard $(basename "$folder") wrote no summary"
  done
  if [[ $only == merge && -z ${given[--targets]:-} ]]; then
    expected=()
    for folder in "$state"/shards/*-[0-9]*/; do
      [[ ! -d $folder ]] || { folder=$(basename "$folder") && expected+=("${folder%-*}"); }
    done
  fi
  for target in "${expected[@]}"; do
    # --shards defaults to this machine's core count, which says nothing about the machines that fuzzed.
    if [[ $only == merge && -z ${given[--shards]:-} ]]; then
      found=("$state/shards/$target"-[0-9]*)
      [[ -d ${found[0]} ]] || echo "every shard of $target is missing"
      continue
    fi
    first=1
    [[ $only != merge || ! -d $state/shards/$target-0 ]] || first=0
    for ((number = first; number < first + shards; number++)); do
      [[ -d $state/shards/$target-$number ]] || echo "shard $target-$number is missing"
    done
  done
}

merge() {
  step "Merging"
  local summaries=("$state"/shards/*/summary.json) missing sentence merged=0
  mapfile -t missing < <(missing_shards | sort -uV)
  if [[ ! -e ${summaries[0]} ]]; then
    for sentence in "${missing[@]}"; do complain "$sentence"; done
    fail "no shard has results, so the previous report is kept"
    return
  fi
  rm -rf "$state/draft"
  "$binary" merge "${summaries[@]%/summary.json}" --corpus "$corpus" "${carry[@]}" "${missing[@]/#/--shortfall=}" \
    --out "$state/draft" || merged=$?
  note "$merged"
  if [[ ! -e $state/draft/summary.md ]]; then
    fail "the merge wrote no report, so the previous one is kept"
    return
  fi
  if [[ -d $state/report ]]; then
    rm -rf "$state/previous"
    mv "$state/report" "$state/previous"
  fi
  mv "$state/draft" "$state/report"
  # Clear the shards, or an old one could be mistaken for one that is missing on the next night.
  if [[ $merged -gt 1 ]]; then
    rm -rf "$state/failed"
    mv "$state/shards" "$state/failed"
    echo "The shards of this night are kept in $state/failed"
  else
    rm -rf "$state/shards"
  fi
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
