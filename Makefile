# Tools go into .tools, at the versions that scripts/install-tools.sh pins.
TOOLS := $(CURDIR)/.tools
export PATH := $(TOOLS)/bin:$(PATH)
export AWS_EC2_METADATA_DISABLED := true

SEEDS ?= 1000
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo development)

.PHONY: test verify tools lint race workflow faults bench dist

test:
	go test ./...

verify: lint test race workflow

tools:
	scripts/install-tools.sh

# This package of cfn-lint has a launcher that fails on import.
lint: tools
	go vet -tags verify,bench ./...
	golangci-lint run ./...
	$(TOOLS)/env/bin/python -c 'from cfnlint.runner import main; main()' template.yaml deploy/*.yaml
	go run github.com/rhysd/actionlint/cmd/actionlint@v1.7.12 .github/workflows/*.yml examples/github-gate.yml

# The packages that start goroutines or guard shared state.
CONCURRENT = $(shell git grep -lE '"sync(/atomic)?"|/errgroup"|/parallel"|[[:space:]]go func' -- 'internal/*.go' ':!internal/e2e/workflow' ':!internal/e2e/rehearsal' ':!*browser_test.go' | sed 's|^|./|; s|/[^/]*$$||' | sort -u)

# The detector makes the fault tests ten times slower, so it gets only a few seeds.
race:
	go test -race -timeout 30m $(CONCURRENT)
	go test -race -timeout 30m ./internal/e2e/rehearsal -skip KilledAfterAnyCall -seeds 3

# The scenarios spend most of their time waiting, so they can outnumber the cores.
workflow: tools
	go test -tags verify -count 1 -p 1 -parallel 4 -timeout 30m ./internal/e2e/workflow ./internal/report/format ./internal/e2e/release

faults:
	go test -count 1 -timeout 60m ./internal/e2e/rehearsal -run TestFaultsLoseNothing -seeds $(SEEDS)

bench: tools
	go test -tags verify -run '^$$' -bench 'SixtyStacks|PageOpen' -benchtime 1x -p 1 ./internal/e2e/workflow ./internal/report/format
	go test -run '^$$' -bench . -benchtime 1x ./internal/notify/message
	go test -tags bench -count 1 -timeout 120m -p 1 -v -run '^TestBench' ./internal/e2e/rehearsal ./internal/report/evidence

dist:
	scripts/dist.sh "$(VERSION)" dist
