#!/bin/sh
# Builds the CLI's archives and their checksums.
# Usage: dist.sh VERSION DIRECTORY [OS/ARCH ...]
set -eu
version=$1
mkdir -p "$2"
out=$(cd "$2" && pwd)
shift 2
[ $# -gt 0 ] || set -- linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
cd "$(dirname "$0")/.."
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

for platform; do
	os=${platform%/*} arch=${platform#*/}
	name=driftsweep_${version}_${os}_$arch
	mkdir "$stage/$name"
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -ldflags "-s -w -X main.version=$version" -o "$stage/$name/" ./cmd/driftsweep
	cp -R README.md CHANGELOG.md action.yml docs deploy examples schemas "$stage/$name/"
	if [ "$os" = windows ]; then
		(cd "$stage" && python3 -m zipfile -c "$out/$name.zip" "$name")
	else
		tar -czf "$out/$name.tar.gz" -C "$stage" "$name"
	fi
done

cd "$out"
if command -v sha256sum >/dev/null; then
	sha256sum "driftsweep_${version}"_* >SHA256SUMS
else
	shasum -a 256 "driftsweep_${version}"_* >SHA256SUMS
fi
cat SHA256SUMS
