# Each job runs one step of scripts/nightly.sh, or the tests that CI leaves out. docs/ci.md explains it.
name: nightly

on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:
    inputs:
      time:
        description: How long each shard fuzzes
        default: 2h

permissions:
  contents: read

concurrency:
  group: nightly

env:
  CONFORM_BINARY: bin/conform-diff
  TIME: ${{ inputs.time || '2h' }}
  # The job matrices are built from these, and the merge expects a result from every shard.
  TARGETS: >-
    paddle paddle-sot paddle-inference
    torch-aot torch-inductor torch-export torch-onnx torch-executorch torch-openvino
  SHARDS: 2
  PIP_NO_CACHE_DIR: 1

jobs:
  build:
    runs-on: ubuntu-24.04
    outputs:
      targets: ${{ steps.matrices.outputs.targets }}
      frameworks: ${{ steps.matrices.outputs.frameworks }}
      shards: ${{ steps.matrices.outputs.shards }}
    steps:
      - uses: actions/checkout@v5
      - name: Build a self-contained binary
        run: |
          source scripts/common.sh
          install_build_packages
          python3 -m venv .envs/wheel
          .envs/wheel/bin/pip install --no-deps .
          install -D .envs/wheel/bin/conform-diff "$CONFORM_BINARY"
      - id: matrices
        run: |
          {
            jq -nr '"targets=\(env.TARGETS | split(" "))"'
            jq -nr '"frameworks=\(env.TARGETS | split(" ") | map(split("-")[0]) | unique)"'
            jq -nr '"shards=\([range(env.SHARDS | tonumber) + 1])"'
          } >>"$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@v6
        with:
          name: binary
          path: bin/conform-diff
          if-no-files-found: error
          overwrite: true

  replay:
    needs: build
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        framework: ${{ fromJSON(needs.build.outputs.frameworks) }}
    env:
      FRAMEWORK: ${{ matrix.framework }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v7
        with:
          name: binary
          path: bin
      - run: chmod +x "$CONFORM_BINARY"
      - name: Make room for PyTorch and its CUDA libraries
        if: ${{ matrix.framework == 'torch' && runner.environment == 'github-hosted' }}
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - run: scripts/nightly.sh --only replay --targets "$(grep -o "${FRAMEWORK}[a-z-]*" <<<"$TARGETS" | xargs)"
      - if: ${{ !cancelled() }}
        run: cat out/nightly/replay/*/summary.md >>"$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: replay-${{ matrix.framework }}
          path: out/nightly/replay
          if-no-files-found: error
          overwrite: true

  runtimes:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - name: Make room for two builds of PyTorch and their CUDA libraries
        if: ${{ runner.environment == 'github-hosted' }}
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - run: scripts/test.sh --runtimes

  libfuzzer:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/cache@v5
        with:
          path: out/nightly/libfuzzer
          key: libfuzzer-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: libfuzzer-
      - run: scripts/nightly.sh --only libfuzzer --libfuzzer 3600
      - if: ${{ failure() }}
        uses: actions/upload-artifact@v6
        with:
          name: libfuzzer-crashes
          path: |
            out/nightly/libfuzzer/*/crashes
            out/nightly/libfuzzer/*/log
          overwrite: true

  fuzz:
    needs: build
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        target: ${{ fromJSON(needs.build.outputs.targets) }}
        shard: ${{ fromJSON(needs.build.outputs.shards) }}
    env:
      TARGET: ${{ matrix.target }}
      SHARD: ${{ matrix.shard }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v7
        with:
          name: binary
          path: bin
      - run: chmod +x "$CONFORM_BINARY"
      - uses: actions/cache/restore@v5
        with:
          path: out/nightly/report
          key: report-${{ github.run_id }}
          restore-keys: report-
      - name: Make room for PyTorch and its CUDA libraries
        if: ${{ startsWith(matrix.target, 'torch') && runner.environment == 'github-hosted' }}
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - run: scripts/nightly.sh --only "shard-$SHARD" --targets "$TARGET" --time "$TIME" -- --jobs "$(nproc)"
      - if: ${{ always() }}
        uses: actions/upload-artifact@v6
        with:
          name: shard-${{ matrix.target }}-${{ matrix.shard }}
          path: out/nightly/shards
          if-no-files-found: error
          overwrite: true

  merge:
    needs: fuzz
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v7
        with:
          name: binary
          path: bin
      - run: chmod +x "$CONFORM_BINARY"
      - uses: actions/cache/restore@v5
        with:
          path: out/nightly/report
          key: report-${{ github.run_id }}
          restore-keys: report-
      - name: Keep last night's findings, but not its pages
        run: rm -f out/nightly/report/{index.html,junit.xml,summary.md}
      - uses: actions/download-artifact@v7
        with:
          pattern: shard-*
          merge-multiple: true
          path: out/nightly/shards
      - run: scripts/nightly.sh --only merge --targets "$TARGETS" --shards "$SHARDS"
      # A new cause fails the step above, and that is when the report matters most.
      - if: ${{ !cancelled() }}
        uses: actions/cache/save@v5
        with:
          path: out/nightly/report
          key: report-${{ github.run_id }}-${{ github.run_attempt }}
      - if: ${{ !cancelled() && hashFiles('out/nightly/report/summary.md') != '' }}
        uses: actions/upload-artifact@v6
        with:
          name: report
          path: out/nightly/report
          overwrite: true
      - if: ${{ !cancelled() }}
        run: |
          cat out/nightly/report/summary.md >>"$GITHUB_STEP_SUMMARY" ||
            echo "**This night has no report:** no shard could be merged." >>"$GITHUB_STEP_SUMMARY"
