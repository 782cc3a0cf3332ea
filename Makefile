# make run ARGS='shell'   install what is missing, build, and start jetable
# make test               lint, and all tests but the slow ones
# make test-slow          the slow ones; PACKAGES=./test/remote picks some
# make test-platforms     other systems, each in an emulated machine
# make test-kubernetes    sandboxes in pods, on a real cluster of two nodes; needs root
# make test-git SEED=1    10,000 git commands, on the host and through the share
# make image TAG=NAME     the container image, in dist/
# make bench BENCH=Start  speed and memory beside peers; all of them without BENCH
# make faults SEED=1      kill jetable's processes, fill the disk and cut the power, over 1,200 times; needs root
# make fuzz FUZZTIME=1m   each fuzz target in turn; FUZZ=share picks some
# make race               all tests, and the jetable that they start, with the race detector
# make dist VERSION=1.0.0 archives, packages and a Homebrew formula, in dist/

export CGO_ENABLED := 0
# Go compiles everything again for each set of flags, so all targets have one.
export GOFLAGS := $(shell go env GOFLAGS) -trimpath
export PATH := $(PATH):$(CURDIR)/bin
# Its entries name files in the checkout that made them, and look there for their //nolint.
export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache

.PHONY: build tools run test test-slow test-platforms test-kubernetes test-git image lint cross bench faults fuzz race dist

build:
	go build -ldflags "$$(scripts/ldflags)" -o bin/ ./cmd/...

tools:
	@scripts/install-tools test

run:
	@scripts/install-tools run
	@$(MAKE) --no-print-directory build >&2
	@bin/jetable $(ARGS)

# Three packages at once keep two cores busy while some tests wait. Lint has run vet.
FORMAT ?= pkgname
test: lint
	gotestsum --format $(FORMAT) -- -vet=off -count=1 -p 3 -timeout 30m ./...

slow = $(sort $(dir $(shell grep -rlE --include='*_test.go' '^//go:build .*slow|box\.Slow|\.Quickly\(' .)))
test-slow: $(if $(PACKAGES),,cross)
	@scripts/install-tools slow
	gotestsum --format $(FORMAT) -- -tags slow -vet=off -count=1 -p 2 -timeout 2h $(or $(PACKAGES),$(slow))

test-platforms:
	@scripts/install-tools slow
	go test -tags platforms ./test/platforms -count=1 -timeout 4h -v

test-kubernetes:
	@scripts/install-tools kubernetes
	PATH="$(CURDIR)/bin/kubernetes/bin:$$PATH" go test -tags kubernetes ./test/kubernetes -count=1 -timeout 45m -v

test-git: tools
	go test ./test/git -run TestGitInsideIsGitOutside -count=1 -timeout 4h -v -commands $(or $(COMMANDS),10000) -seed $(or $(SEED),1)

image: build
	@scripts/install-tools run
	go run ./deploy/image $(if $(TAG),-tag '$(TAG)') $(ARGS)

# golangci-lint includes go vet, and .golangci.yml gives it every build tag.
lint: tools
	go build -o bin/test/ ./scripts/typecheck
	GOOS=darwin GOARCH=arm64 bin/test/typecheck ./cmd/jetable
	GOOS=linux GOARCH=arm64 bin/test/typecheck ./cmd/...
	GOGC=400 GOMEMLIMIT=4GiB golangci-lint run ./...

cross:
	GOOS=darwin GOARCH=arm64 go build -o /dev/null ./cmd/jetable
	GOOS=linux GOARCH=arm64 go build -o /dev/null ./cmd/jetable-guest

bench:
	@scripts/install-tools bench
	go test ./bench -run "^$$" -bench "$(or $(BENCH),.)" -benchtime 1x -timeout 2h -v

faults:
	@scripts/install-tools run
	go test -tags slow ./test/faults -count=1 -timeout 2h -v -faults $(or $(FAULTS),220) -cuts $(or $(CUTS),1000) -seed $(or $(SEED),1)

fuzz:
	scripts/fuzz $(or $(FUZZTIME),1m) '$(FUZZ)'

race:
	@scripts/install-tools slow
	scripts/race $(or $(PACKAGES),./...)

# Without VERSION it is the commit's tag, or else made from its time and hash.
dist:
	@scripts/install-tools dist
	version=$(or $(VERSION),$$(git describe --tags --exact-match 2>/dev/null || git log -1 --format=0.0.0-%ct.g%h)); \
	VERSION=$${version#v} REGISTRIES=$$(scripts/ldflags) goreleaser release --snapshot --clean
