VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS := -s -w -X github.com/releaseproof/releaseproof/internal/cli.version=$(VERSION)

PACKAGES ?= ./...
TESTFLAGS ?=
BENCH ?= .

# One set of flags for every target, so that each dependency is compiled once.
export CGO_ENABLED ?= 0
override GOFLAGS := $(shell go env GOFLAGS) -trimpath
export GOFLAGS

.PHONY: build test test-1.37 bench lint demo help

build: ## Build the plugins into bin/
	CGO_ENABLED=0 go build -trimpath -ldflags "$(LDFLAGS)" -o bin/ ./plugins/cmd/...

# -p: each package may boot control planes of 400 MB each.
# -timeout: a first run without micromamba builds Kubernetes inside a test.
test: ## Run every test; narrow it with PACKAGES=./pkg/oci or TESTFLAGS=-short
	go test -trimpath -p 2 -timeout 60m $(TESTFLAGS) $(PACKAGES)

bench: ## Measure speed and memory beside other tools; narrow it with BENCH=Audit
	go test -run '^$$' -bench '$(value BENCH)' -benchtime 1x -timeout 60m ./bench

test-1.37: ## Prove the comparison against Kubernetes 1.37, built from tools/kubernetes
	RELEASEPROOF_LAB_KUBERNETES=1.37 go test -trimpath -timeout 60m -run TestAgainstAPIServer $(TESTFLAGS) ./internal/drift

lint: ## Run golangci-lint and go vet on all code, tests included
	linter="$$(go run ./internal/lab/cmd/tool golangci-lint)" && "$$linter" run --allow-serial-runners $(PACKAGES)
	go vet $(PACKAGES)

demo: build ## Take a release from registry to receipts, on a throwaway cluster
	go run ./internal/lab/cmd/demo

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z0-9.-]+:.*## / { printf "  %-9s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)
