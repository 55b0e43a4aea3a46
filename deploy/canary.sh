#!/bin/sh
# A first-deployment check, for a sandbox account. It creates a stack with one queue, changes the queue
# by hand, sweeps that stack, confirms the finding, and deletes the stack. A deployed sweeper
# must also find its own stack clean. Set DRIFTSWEEP_DEPLOYMENT if that is not called driftsweep.
#
#   deploy/canary.sh          through the deployed sweeper, which also sends its message
#   deploy/canary.sh --scan   with your own credentials; nothing needs to be deployed
#
# It needs aws and driftsweep on the PATH, and takes the account and Region from the AWS environment.
set -eu

case "$*" in
"" | --scan) ;;
*) echo "usage: $0 [--scan]" >&2 && exit 2 ;;
esac
for program in aws driftsweep; do
	command -v "$program" >/dev/null || { echo "$program is not on the PATH" >&2 && exit 2; }
done

# Version 1 of the AWS CLI ignores AWS_ENDPOINT_URL for SQS, and would call AWS when a simulator was meant.
aws() { command aws ${AWS_ENDPOINT_URL:+--endpoint-url "$AWS_ENDPOINT_URL"} "$@"; }

stack="driftsweep-canary-$(date +%s)"
sweeper=${DRIFTSWEEP_DEPLOYMENT:-driftsweep}
scratch=$(mktemp -d)
created=
clean_up() {
	[ $? = 0 ] || echo "FAILED: see above, and run driftsweep doctor." >&2
	rm -rf "$scratch"
	if [ -n "$created" ]; then
		echo "Deleting $stack"
		aws cloudformation delete-stack --stack-name "$stack"
		aws cloudformation wait stack-delete-complete --stack-name "$stack"
	fi
}
trap clean_up EXIT
trap 'exit 2' INT TERM

echo "Creating $stack"
aws cloudformation create-stack --stack-name "$stack" --template-body "file://$(dirname "$0")/canary.yaml" >/dev/null
created=yes
aws cloudformation wait stack-create-complete --stack-name "$stack"

echo "Changing the queue's delay from 20 to 120, behind CloudFormation's back"
queue=$(aws cloudformation list-stack-resources --stack-name "$stack" --query 'StackResourceSummaries[0].PhysicalResourceId' --output text)
aws sqs set-queue-attributes --queue-url "$queue" --attributes DelaySeconds=120
# SQS takes up to a minute to show a change everywhere.
sleep "${CANARY_SETTLE_SECONDS:-60}"

# Exit code 1 means findings, which is the hoped-for result.
if [ "$*" = --scan ]; then
	driftsweep scan --stack "$stack" --state "$scratch" >"$scratch/report" || true
else
	driftsweep run --wait --stack "$stack" --stack "$sweeper" >"$scratch/report" || true
fi
cat "$scratch/report"
if ! grep -qF '/DelaySeconds: 20 -> 120' "$scratch/report"; then
	echo "The sweep did not report the change." >&2
	exit 1
fi
if [ "$*" != --scan ]; then
	if ! grep -qF '(1 drifted, 1 clean)' "$scratch/report" || grep -qF 'not fully checked' "$scratch/report"; then
		echo "The sweep was incomplete, or the sweeper's own stack, $sweeper, was not clean." >&2
		exit 1
	fi
	echo "The sweeper's own stack is clean."
fi
echo "PASSED: the sweep reported the change."
