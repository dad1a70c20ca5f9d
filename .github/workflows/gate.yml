# A gate for pull requests that change a compiler pass. Call it from your own workflow, as docs/gate.md shows.
name: gate

on:
  workflow_call:
    inputs:
      tool:
        description: The GitHub repository of conform-diff, as OWNER/NAME
        type: string
        required: true
      tool-ref:
        description: Its tag or commit
        type: string
        default: main
      install:
        description: Commands that install the framework and whatever your pass imports
        type: string
        default: pip install torch
      target:
        description: Your target file
        type: string
        required: true
      baseline:
        description: A target or target file. By default it is your target file in the base branch, which is in .base/.
        type: string
        default: ""
      around:
        description: The cases, folders and scripts to fuzz around, separated by spaces
        type: string
        required: true
      cases:
        description: A folder of cases to replay first, including the findings that you have accepted
        type: string
        default: ""
      time:
        description: How long to replay and fuzz
        type: string
        default: 5m
      must-reach:
        description: Whether to fail if every program gets the same code as on the baseline
        type: boolean
        default: true
      name:
        description: The name of the artifact with the reports
        type: string
        default: conform-diff

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-24.04
    env:
      TARGET: ${{ inputs.target }}
      BASELINE: ${{ inputs.baseline || format('.base/{0}', inputs.target) }}
      AROUND: ${{ inputs.around }}
      CASES: ${{ inputs.cases }}
      TIME: ${{ inputs.time }}
      MUST_REACH: ${{ inputs.must-reach }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.base.sha || github.event.repository.default_branch }}
          path: .base
          persist-credentials: false
      - uses: actions/checkout@v5
        with:
          repository: ${{ inputs.tool }}
          ref: ${{ inputs.tool-ref }}
          path: .conform-diff
          persist-credentials: false
      - name: Make room for PyTorch and its CUDA libraries
        if: ${{ runner.environment == 'github-hosted' }}
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - name: Install conform-diff
        working-directory: .conform-diff
        run: |
          source scripts/common.sh
          install_packages "${build_packages[@]}" clang
          python3 -m venv "$RUNNER_TEMP/env"
          "$RUNNER_TEMP/env/bin/pip" install .
          echo "$RUNNER_TEMP/env/bin" >>"$GITHUB_PATH"
      - name: Install your dependencies
        env:
          INSTALL: ${{ inputs.install }}
        run: bash -ec "$INSTALL"
      - name: Replay the cases, and fuzz
        run: |
          read -ra seeds <<<"$AROUND"
          out=$RUNNER_TEMP/out status=0
          conform-diff fuzz --target "$TARGET" --baseline "$BASELINE" "${seeds[@]/#/--around=}" \
            ${CASES:+"--corpus=$CASES"} --time "$TIME" --jobs "$(nproc)" --out "$out" || status=$?
          if [[ $status == 2 && $MUST_REACH == false ]] &&
            jq -e '.shortfalls | length == 1 and (.[0] | startswith("no program reached"))' "$out/summary.json"; then
            status=0
          fi
          exit "$status"
      - name: Write the job summary
        if: ${{ !cancelled() }}
        run: cat "$RUNNER_TEMP/out/summary.md" >>"$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: ${{ inputs.name }}
          path: ${{ runner.temp }}/out
