name: driftsweep
description: Check CloudFormation stacks for drift before deploying over it.
branding:
  icon: shield
  color: purple

inputs:
  deployment:
    description: Name or ARN of the sweeper's stack, whose rules and record judge the findings.
  app:
    description: Directory of a CDK cloud assembly, such as cdk.out.
  stacks:
    description: Stack names or globs, one on each line.
  accounts:
    description: Account ids, one on each line. By default, that of the credentials.
  regions:
    description: Regions, one on each line. By default, that of the credentials.
  templates:
    description: Templates for annotations to point into, as FILE or STACK=FILE, one on each line. An app has its own.
  config:
    description: Config file, when there is no deployment. By default, driftsweep.yaml if it exists.
  fail-on:
    description: Least severity that fails the job (critical, high, medium or low), or none.
    default: low
  only-new:
    description: Fail only on findings that the deployment's record does not hold yet.
    default: "false"
  allow-missing:
    description: Pass a stack that does not exist yet.
    default: "false"
  timeout:
    description: How long to wait for detections.
    default: 20m

outputs:
  result:
    description: passed, drift, incomplete or error.
    value: ${{ steps.gate.outputs.result }}
  exit-code:
    description: The exit code of driftsweep scan.
    value: ${{ steps.gate.outputs.exit-code }}
  findings:
    description: Number of open findings.
    value: ${{ steps.gate.outputs.findings }}
  new:
    description: Number of those that are new or changed.
    value: ${{ steps.gate.outputs.new }}
  unchecked:
    description: Number of stacks, Regions and accounts that were not fully checked.
    value: ${{ steps.gate.outputs.unchecked }}
  report:
    description: Path of the JSON report.
    value: ${{ steps.gate.outputs.report }}
  sarif:
    description: Path of the SARIF file.
    value: ${{ steps.gate.outputs.sarif }}

runs:
  using: composite
  steps:
    - uses: actions/setup-go@v5
      with:
        go-version-file: ${{ github.action_path }}/go.mod
        cache: false
    - name: Build driftsweep
      shell: bash
      run: go build -C "$GITHUB_ACTION_PATH" -trimpath -buildvcs=false -o "$RUNNER_TEMP/driftsweep-bin/" ./cmd/driftsweep
      env:
        GOWORK: "off"
    - id: gate
      name: Check for drift
      shell: bash
      # Inputs go through the environment, so that no shell reads them as code.
      run: PATH="$RUNNER_TEMP/driftsweep-bin:$PATH" bash "$GITHUB_ACTION_PATH/scripts/gate.sh"
      env:
        GATE_DEPLOYMENT: ${{ inputs.deployment }}
        GATE_APP: ${{ inputs.app }}
        GATE_STACKS: ${{ inputs.stacks }}
        GATE_ACCOUNTS: ${{ inputs.accounts }}
        GATE_REGIONS: ${{ inputs.regions }}
        GATE_TEMPLATES: ${{ inputs.templates }}
        GATE_CONFIG: ${{ inputs.config }}
        GATE_FAIL_ON: ${{ inputs.fail-on }}
        GATE_ONLY_NEW: ${{ inputs.only-new }}
        GATE_ALLOW_MISSING: ${{ inputs.allow-missing }}
        GATE_TIMEOUT: ${{ inputs.timeout }}
