# A version 1 file that uses every key. Later releases must read it unchanged: do not edit it.
version: 1
scope:
  regions: [us-east-1, all]
  stacks: "app-*"
  stackSets: [baseline]
  exclude: ["*-sandbox"]
  tags:
    environment: "prod*"
    owner:
  org: true
  ous: [ou-ab12-cdef3456, r-ab12]
  accounts: [012345678901, "111122223333"]
  role: drift-reader
  direct: true
  delegatedAdmin: true
notify: drift
checks:
  diverged-instance: false
  unapplied-init: false
  missing-reference: false
  stale-reference: false
  dependents: true
  attribution: false
presets: [autoscaling, minor-versions, blue-green, service-added, ssm-values]
severity:
  - type: "AWS::IAM::*"
    severity: critical
    reason: Audited
ignore:
  - account: 000000000042
    region: "eu-*"
    stackSet: baseline
    stack: "StackSet-baseline-*"
    type: AWS::S3::Bucket
    logicalId: [Logs, Archive]
    kind: modified
    path: /Tags
    fingerprint: 0123456789abcdef
    reason: Tagged by the cost tool
    until: 2030-01-31
