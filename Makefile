# make run ARGS='shell'   install what is missing, build, and start jetable
# make test               lint and all tests
# make bench BENCH=Start  speed and memory beside peers; all of them without BENCH

export CGO_ENABLED := 0
export PATH := $(PATH):$(CURDIR)/bin

.PHONY: build run test lint bench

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

lint:
	@scripts/install-tools test
	go build ./...
	GOOS=darwin GOARCH=arm64 go build -o /dev/null ./cmd/jetable
	GOOS=linux GOARCH=arm64 go build -o /dev/null ./cmd/jetable-guest
	go vet ./...
	golangci-lint run ./...

bench:
	@scripts/install-tools bench
	go test ./bench -run "^$$" -bench "$(or $(BENCH),.)" -benchtime 1x -timeout 2h -v
