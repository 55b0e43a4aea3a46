#!/bin/sh
# Installs what make verify needs into .tools: through micromamba if there is one, otherwise into a Python venv.
# It does nothing if this script has not changed since it last succeeded.
set -eu
cd "$(dirname "$0")/.."
tools=$PWD/.tools
stamp=$(cksum <scripts/install-tools.sh)
[ "$(cat "$tools/installed" 2>/dev/null)" != "$stamp" ] || exit 0

moto=5.1.22 cfn_lint=1.47.1 sam_translator=1.108.0 golangci_lint=2.12.2
emulator=v0.0.0-20261030222936-bef5c4ba774d

rm -rf "$tools"
mkdir -p "$tools/bin"
if command -v micromamba >/dev/null; then
	micromamba create --yes --quiet --prefix "$tools/env" --override-channels --channel conda-forge python=3.12 \
		"moto=$moto" flask flask-cors antlr4-python3-runtime jsonpath-ng \
		"cfn-lint=$cfn_lint" "aws-sam-translator=$sam_translator" awscli=2.36.47 "golangci-lint=$golangci_lint"
	ln -s ../env/bin/golangci-lint "$tools/bin/golangci-lint"
else
	# PyPI has version 1 of the AWS CLI only, which has the same CloudFormation commands.
	python3 -m venv "$tools/env"
	"$tools/env/bin/pip" install --quiet "moto[s3,stepfunctions]==$moto" flask flask-cors \
		"cfn-lint==$cfn_lint" "aws-sam-translator==$sam_translator" "awscli>=1.36,<2"
	GOBIN=$tools/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$golangci_lint"
fi
GOBIN=$tools/bin go install "github.com/aws/aws-lambda-runtime-interface-emulator/cmd/aws-lambda-rie@$emulator"
echo "$stamp" >"$tools/installed"
