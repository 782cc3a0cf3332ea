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

# Machines are slow when emulated, so only two packages' tests run at once.
test: lint
	go test -count=1 -p 2 -timeout 40m $(TESTFLAGS) ./...

lint:
	@scripts/install-tools test
	go build ./...
	GOOS=darwin GOARCH=arm64 go build -o /dev/null ./cmd/jetable
	GOOS=linux GOARCH=arm64 go build ./cmd/...
	go vet ./...
	golangci-lint run ./...

bench:
	@scripts/install-tools bench
	go test ./bench -run "^$$" -bench "$(or $(BENCH),.)" -benchtime 1x -timeout 2h -v
