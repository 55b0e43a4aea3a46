# driftsweep.yaml. Every section is optional; "driftsweep config check" validates the file.
# yaml-language-server: $schema=../schemas/config.schema.json
version: 1

# What to sweep. Without this section: everything in the current account and Region.
scope:
  regions: [us-east-1, eu-west-1] # or: all
  # Stacks and StackSets to leave out. Quote a glob that starts with *.
  exclude: [CDKToolkit, "*-sandbox"]
  # stacks: ["prod-*"]            # only these stacks, and no StackSet unless stackSets is set too
  # stackSets: ["baseline-*"]
  # tags:                         # only what has all of these tags
  #   environment: "prod*"
  # org: true                     # every account in the organization...
  # ous: [ou-ab12-cdef3456]       # ...or those in and below these units...
  # accounts: ["012345678901"]    # ...or just these
  # role: drift-reader            # the role to assume in them

# When to publish a report: changes (the default), drift or always.
notify: changes

# The least severity that the main topic is told of.
minSeverity: low

# Each team hears of its own stacks. A stack's owner is the first entry that matches it, or else this tag's value.
ownerTag: team
owners:
  - name: payments
    match: {stacks: ["payments*", invoices]} # or tags, accounts, ous and stackSets; all that are given must match
    minSeverity: medium
    email: [payments@example.com]
    slack: /driftsweep/payments-slack # the name of a SecureString parameter that holds the webhook
  - name: security
    match: {stackSets: "security-*"}
    teams: /driftsweep/security-teams

# How soon findings should be fixed. "driftsweep evidence" lists what is open for longer.
fixWithinDays: {critical: 2, high: 14, medium: 30, low: 90}

# Checks beyond CloudFormation's own detection. All are on unless turned off here.
checks:
  attribution: true
  unapplied-init: false

# Routine changes to silence. Without its preset, each is reported as low.
presets:
  - autoscaling # desired counts and provisioned capacity
  - minor-versions # minor engine upgrades
  # - blue-green # task revisions and traffic weights
  # - service-added # tags, log delivery statements and backup settings
  # - ssm-values # parameter values that another tool writes

# Your own severities. The first rule that matches counts.
severity:
  - stack: "payments-*"
    type: "AWS::IAM::*"
    severity: critical
    reason: In scope for the card audit

# Commands, payloads and variables are hidden in reports. These are shown, unless they look like a secret.
reveal:
  - type: AWS::Lambda::Function
    path: /Environment/Variables/LOG_LEVEL

# Resources that driftsweep cannot read, and that should not make every sweep incomplete.
unreadable:
  - stack: signing
    type: AWS::KMS::Key
    reason: The key's policy admits only the release role

# Drift that you accept. All of a rule's selectors must match, and each takes one glob or a list.
# What a rule hides stays in the report, under "suppressed".
# "driftsweep ignore ID --reason TEXT" adds a rule here for you.
ignore:
  # A path covers everything below it, but never hides that the resource was deleted.
  - stackSet: baseline-logging
    path: /Tags
    reason: The cost tool tags these every night

  # With expected and actual, a rule accepts this one value and no other.
  - stack: checkout
    logicalId: WorkerRole
    path: /ManagedPolicyArns/*
    expected: null
    actual: arn:aws:iam::aws:policy/AWSXRayDaemonWriteAccess
    reason: Tracing, until the template has it
    by: payments team
    ticket: PAY-412

  - account: "012345678901"
    region: eu-west-1
    stack: checkout
    logicalId: Worker
    path: [/MemorySize, /Timeout]
    upTo: medium # anything worse on these paths is still reported
    reason: Raised during the sale; the template follows
    until: 2030-01-31 # the last day on which the rule applies, in UTC
