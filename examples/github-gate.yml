# Checks a CDK app for drift, and deploys it only if nothing new turns up. See docs/guides/gating-deployments.md.
name: deploy

on:
  push:
    branches: [main]

permissions:
  contents: read
  id-token: write # for OIDC
  security-events: write # for code scanning

jobs:
  drift:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: npm ci && npx cdk synth --quiet
      - uses: aws-actions/configure-aws-credentials@v4
        with:
          role-to-assume: ${{ vars.DRIFTSWEEP_GATE_ROLE }}
          aws-region: us-east-1
      - id: gate
        uses: your-org/driftsweep@main # your copy of this repository; pin it to a commit
        with:
          deployment: driftsweep
          app: cdk.out
          only-new: true
          allow-missing: true
      - if: ${{ !cancelled() && steps.gate.outputs.sarif }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ steps.gate.outputs.sarif }}
          category: driftsweep

  deploy:
    needs: drift
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: aws-actions/configure-aws-credentials@v4
        with:
          role-to-assume: ${{ vars.DEPLOY_ROLE }}
          aws-region: us-east-1
      - run: npm ci && npx cdk deploy --all --require-approval never
