# Each job runs one step of scripts/nightly.sh. docs/nightly.md explains it.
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

jobs:
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - name: Build a binary that needs no library
        run: |
          source scripts/common.sh
          install_build_packages
          python3 -m venv .envs/wheel
          .envs/wheel/bin/pip install .
      - uses: actions/upload-artifact@v4
        with:
          name: binary
          path: .envs/wheel/bin/conform-diff

  replay:
    needs: build
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        framework: [paddle, torch]
    env:
      FRAMEWORK: ${{ matrix.framework }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: binary
          path: bin
      - run: chmod +x "$CONFORM_BINARY"
      - run: scripts/nightly.sh --only replay --targets "$FRAMEWORK"
      - if: ${{ !cancelled() }}
        run: cat out/nightly/replay/*/summary.md >>"$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: replay-${{ matrix.framework }}
          path: out/nightly/replay

  libfuzzer:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: out/nightly/libfuzzer
          key: libfuzzer-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: libfuzzer-
      - run: scripts/nightly.sh --only libfuzzer --libfuzzer 3600
      - if: ${{ failure() }}
        uses: actions/upload-artifact@v4
        with:
          name: libfuzzer-crashes
          path: |
            out/nightly/libfuzzer/*/crashes
            out/nightly/libfuzzer/*/log

  fuzz:
    needs: build
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        target: [paddle, paddle-sot, torch-aot, torch-inductor, torch-export]
        shard: [1, 2]
    env:
      TARGET: ${{ matrix.target }}
      SHARD: ${{ matrix.shard }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: binary
          path: bin
      - run: chmod +x "$CONFORM_BINARY"
      - uses: actions/cache/restore@v4
        with:
          path: out/nightly/report
          key: report-${{ github.run_id }}
          restore-keys: report-
      - run: scripts/nightly.sh --only "shard-$SHARD" --targets "$TARGET" --time "$TIME" -- --jobs "$(nproc)"
      - if: ${{ always() }}
        uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.target }}-${{ matrix.shard }}
          path: out/nightly/shards

  merge:
    needs: fuzz
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: binary
          path: bin
      - run: chmod +x "$CONFORM_BINARY"
      - uses: actions/cache/restore@v4
        with:
          path: out/nightly/report
          key: report-${{ github.run_id }}
          restore-keys: report-
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          merge-multiple: true
          path: out/nightly/shards
      - run: scripts/nightly.sh --only merge
      # A new cause fails the step above, and that is when the report matters most.
      - if: ${{ !cancelled() }}
        uses: actions/cache/save@v4
        with:
          path: out/nightly/report
          key: report-${{ github.run_id }}-${{ github.run_attempt }}
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: report
          path: out/nightly/report
      - if: ${{ !cancelled() }}
        run: cat out/nightly/report/summary.md >>"$GITHUB_STEP_SUMMARY"
