name: ci

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  verify:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      # The runner comes with Chrome, and Ubuntu's chromium package is only a snap.
      - run: CHROMIUM="$(command -v google-chrome)" bash .ci/run

  # make verify runs the action's script. Only a runner can run the action around it.
  action:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - name: Serve the simulator
        run: |
          go build -o "$RUNNER_TEMP/simulator" ./cmd/driftsweep
          "$RUNNER_TEMP/simulator" simulate >"$RUNNER_TEMP/exports" 2>"$RUNNER_TEMP/simulator.log" &
          until [ -s "$RUNNER_TEMP/exports" ]; do sleep 1; done
          cut -d ' ' -f 2- "$RUNNER_TEMP/exports" | tr ' ' '\n' >>"$GITHUB_ENV"
      - id: gate
        uses: ./
        with:
          stacks: build-runners
          fail-on: high
      - run: test "$FINDINGS" = 1
        env:
          FINDINGS: ${{ steps.gate.outputs.findings }}
