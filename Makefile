# make run ARGS='shell'   install what is missing, build, and start jetable
# make test               lint and all tests
# make test-kubernetes    sandboxes in pods, on a real cluster of one node; needs root
# make image TAG=NAME     the container image, in dist/
# make bench BENCH=Start  speed and memory beside peers; all of them without BENCH
# make faults SEED=1      kill jetable's processes and fill the disk, over 200 times
# make fuzz FUZZTIME=1m   each fuzz target in turn; FUZZ=share picks some
# make race               all tests, and the jetable that they start, with the race detector
# make dist VERSION=1.0.0 archives, packages and a Homebrew formula, in dist/

export CGO_ENABLED := 0
export PATH := $(PATH):$(CURDIR)/bin

.PHONY: build run test test-kubernetes image lint bench faults fuzz race dist

build:
	go build -trimpath -o bin/ ./cmd/...

run:
	@scripts/install-tools run
	@$(MAKE) --no-print-directory build >&2
	@bin/jetable $(ARGS)

# Machines are slow when emulated, so only two packages' tests run at once, and a busy
# computer can make one miss a deadline. A test that fails is run once more, and is listed.
FORMAT ?= pkgname
test: lint
	gotestsum --format $(FORMAT) --rerun-fails=1 --rerun-fails-run-root-test --packages ./... -- -count=1 -p 2 -timeout 45m

test-kubernetes:
	@scripts/install-tools kubernetes
	PATH="$(CURDIR)/bin/kubernetes/bin:$$PATH" go test -tags kubernetes ./test/kubernetes -count=1 -timeout 45m -v

image: build
	@scripts/install-tools run
	go run ./deploy/image $(if $(TAG),-tag '$(TAG)') $(ARGS)

lint:
	@scripts/install-tools test
	go build ./...
	GOOS=darwin GOARCH=arm64 go build -o /dev/null ./cmd/jetable
	GOOS=linux GOARCH=arm64 go build -o /dev/null ./cmd/jetable-guest
	go vet -tags kubernetes ./...
	golangci-lint run ./...

bench:
	@scripts/install-tools bench
	go test ./bench -run "^$$" -bench "$(or $(BENCH),.)" -benchtime 1x -timeout 2h -v

faults:
	@scripts/install-tools run
	go test ./test/faults -count=1 -timeout 2h -v -faults $(or $(FAULTS),220) -seed $(or $(SEED),1)

fuzz:
	scripts/fuzz $(or $(FUZZTIME),1m) '$(FUZZ)'

race:
	@scripts/install-tools test
	scripts/race $(or $(PACKAGES),./...)

# Without VERSION it is the commit's tag, or else made from its time and hash.
dist:
	@scripts/install-tools dist
	version=$(or $(VERSION),$$(git describe --tags --exact-match 2>/dev/null || git log -1 --format=0.0.0-%ct.g%h)); \
	VERSION=$${version#v} goreleaser release --snapshot --clean
