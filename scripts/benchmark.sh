#!/usr/bin/env bash
# Builds what a measurement needs, and runs it.
#
#   scripts/benchmark.sh causes TARGET --out DIR [...]  causes found per CPU time, against a baseline (--help)
#   scripts/benchmark.sh rate TARGET --other DIR --out DIR  programs tested, against another release (--help)
#   scripts/benchmark.sh peers TOOL... --out DIR        programs and reports on Inductor, against NNSmith (--help)
#   scripts/benchmark.sh export-rate TARGET --out DIR   programs compared, against one export for each (--help)
#   scripts/benchmark.sh commands TARGET... --out DIR   each command on a small and a large input (--help)
#   scripts/benchmark.sh durability TARGET --out DIR    kills a campaign and its workers (--help)
#   scripts/benchmark.sh scaling TARGET length|replay|jobs --out DIR    memory, time and cores (--help)
#   scripts/benchmark.sh reach TARGET --out DIR         the framework's lines that a campaign runs (--help)
#   scripts/benchmark.sh around --out DIR [...]         time until `fuzz --around` finds a pass's bug (--help)
#   scripts/benchmark.sh check MEASURE SCRIPT...        `check` on scripts, against PyTorch's tools (--help)
#   scripts/benchmark.sh alarms [MODEL...]              `check` on healthy models and planted errors (--help)
#   scripts/benchmark.sh origins [PLANT...]             whether `check` names the layer of a planted bug (--help)
#   scripts/benchmark.sh hiding TARGET PROGRAMS [CONSTRUCT...]  bugs hidden, and time saved, by fast paths and packs
#   scripts/benchmark.sh located TARGET                 how many of the corpus's wrong results are located
#   scripts/benchmark.sh speed                          programs per second, at 8 statements each
#   scripts/benchmark.sh soak [PROGRAMS [SEED]]         look for false alarms in both dialects (5000000)
#   scripts/benchmark.sh sanitizers [SECONDS [SEED]]    run libFuzzer under ASan and UBSan (1200)
#   scripts/benchmark.sh faults [SEEDS [FAULT...]]      time until the generator finds each fault (10)
#   scripts/benchmark.sh faults-libfuzzer [SEEDS [FAULT...]]    the same for libFuzzer (10)
#   scripts/benchmark.sh paddle-model [PROGRAMS [SEED]] how often simulated bugs predict Paddle (2000)
#
# Defaults are in parentheses. The status is 1 if a program diverges with no fault planted, if a fault takes over
# 30 s to find or can't be reduced to 6 statements, or if the simulated bugs predict under 95% of Paddle's results.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh

# Only the results go to standard output.
build_targets() {
  install_test_packages >&2
  CMAKE_GENERATOR=Ninja CXX=${CXX:-g++} cmake -S . -B build --log-level=WARNING -DCMAKE_UNITY_BUILD=ON \
    -DCONFORM_TESTS=ON >&2
  cmake --build build --parallel "$(nproc)" --target "$@" >&2
}

case ${1:-} in
  alarms | causes | check | durability | origins | rate | scaling | reach)
    build_targets conform-diff
    case ${2:-} in paddle* | torch*) scripts/setup.sh "${2%%-*}" >&2 ;; esac
    python3 "benchmarks/$1.py" "${@:2}"
    ;;
  commands | export-rate)
    build_targets conform-diff
    for word in "${@:2}"; do
      case $word in
        torch-onnx | torch-openvino | torch-executorch) scripts/setup.sh "${word#torch-}" >&2 ;;
        torch* | paddle*) scripts/setup.sh "${word%%-*}" >&2 ;;
      esac
    done
    python3 "benchmarks/${1//-/_}.py" "${@:2}"
    ;;
  around | peers)
    build_targets conform-diff
    scripts/setup.sh torch >&2
    python3 "benchmarks/$1.py" "${@:2}"
    ;;
  hiding)
    : "${3:?takes a target and a number of programs}"
    build_targets bench-hiding
    scripts/setup.sh "${2%%-*}" >&2
    build/bench-hiding "$2" ".envs/${2%%-*}/bin/python" "$3" out/hidden "${@:4}"
    ;;
  located)
    : "${2:?takes a target}"
    build_targets bench-located
    scripts/setup.sh "${2%%-*}" >&2
    build/bench-located "$2" ".envs/${2%%-*}/bin/python" "corpus/${2%%-*}"
    ;;
  speed)
    build_targets bench-throughput
    build/bench-throughput --benchmark_min_time=2 "${@:2}"
    ;;
  soak)
    build_targets bench-soak
    build/bench-soak "${2:-5000000}" "${3:-1}"
    ;;
  sanitizers)
    scripts/libfuzzer.sh "${2:-1200}" "${3:-1}"
    ;;
  faults)
    build_targets bench-fault-search
    build/bench-fault-search "${2:-10}" 30 torch "${@:3}"
    ;;
  faults-libfuzzer)
    build_targets conform-diff
    cmake --preset fuzz --log-level=WARNING >&2
    cmake --build --preset fuzz --target fuzz-differential >&2
    python3 benchmarks/libfuzzer_search.py --seeds "${2:-10}" "${@:3}"
    ;;
  paddle-model)
    build_targets bench-paddle-model
    scripts/setup.sh paddle >&2
    build/bench-paddle-model .envs/paddle/bin/python "${2:-2000}" out/paddle-model "${3:-1}"
    ;;
  *)
    sed -n 's/^#   /usage: /p' scripts/benchmark.sh >&2
    exit 2
    ;;
esac
