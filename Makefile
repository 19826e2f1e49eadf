GO       ?= go
PREFIX   ?= /usr/local
VERSION  ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
FUZZTIME ?= 1m
SOAKTIME ?= 5m

# The latest release, from which a running set must be able to upgrade.
RELEASED  := b3fbf76
# A host may have this protoactor in place of the one in go.mod.
NEWER_PROTOACTOR := v0.0.0-20260118094027-288962e52f3f
LINT      := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2
BUILD     := CGO_ENABLED=0 $(GO) build -trimpath -ldflags '-s -w -X main.version=$(VERSION)'
PLATFORMS := linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
# Tests with dependencies of their own are nested modules, which ./... leaves out.
MODULES   := . remoting/interop remoting/web/browsertest

.PHONY: build run demo test test-newer test-host lint tidy upgrade interop console check-deploy check-tutorial fuzz soak bench bench-quick bench-docs microbench install dist manifest clean help

build: ## Write bin/namesrv
	$(BUILD) -o bin/namesrv ./cmd/namesrv

run: build ## Serve on port 9876; pass flags in ARGS
	bin/namesrv $(ARGS)

demo: build ## Serve a simulated fleet on loopback, to look at the console
	$(GO) run ./bench demo $(ARGS)

test: ## Run the tests that need only Go; LONG=1 adds the long ones; pass flags in TESTFLAGS
	$(GO) test $(if $(LONG),,-short) $(TESTFLAGS) ./...

# The flag is in GOFLAGS so that it also reaches the tests that build a program.
test-newer: ## The same as test, with the newer protoactor; then each version calls the other's gateway
	mkdir -p .cache/newer && cp go.mod go.sum .cache/newer
	$(GO) get -modfile .cache/newer/go.mod github.com/asynkron/protoactor-go@$(NEWER_PROTOACTOR)
	GOFLAGS="$$($(GO) env GOFLAGS) '-modfile=$(CURDIR)/.cache/newer/go.mod'" $(MAKE) test
	$(GO) test -c -tags host -o .cache/newer/pinned.test ./remoting/gateway
	$(GO) test -c -tags host -o .cache/newer/newer.test -modfile .cache/newer/go.mod ./remoting/gateway
	cd .cache/newer && ./pinned.test -test.v -test.timeout 2m -test.run OtherWire -other ./newer.test
	cd .cache/newer && ./newer.test -test.v -test.timeout 2m -test.run OtherWire -other ./pinned.test

test-host: ## Run the examples from a new module, with each protoactor (needs git)
	$(GO) test -tags host -count 1 -v -run TestANewModule $(TESTFLAGS) ./remoting/manual -newer $(NEWER_PROTOACTOR)

# golangci-lint caches findings by content but with absolute paths. Those of another
# checkout would miss the path rules in .golangci.yml, so each location has its own cache.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/.cache/lint$(CURDIR)
lint: ## Check formatting, go vet and golangci-lint
	@unformatted=$$(gofmt -l actors bench cmd messages persistence remoting); \
		test -z "$$unformatted" || { echo "run gofmt on: $$unformatted"; exit 1; }
	set -e; for module in $(MODULES); do \
		$(GO) -C $$module vet -tags interop,console,deploy,soak,upgrade,host ./...; \
		$(GO) -C $$module run $(LINT) run; \
	done

tidy: ## Run go mod tidy in every module; pass flags in ARGS
	set -e; for module in $(MODULES); do $(GO) -C $$module mod tidy $(ARGS); done

RELEASED_DIR := .cache/released/$(RELEASED)

# The folder lies inside this checkout, whose commit Go would otherwise stamp on the release.
$(RELEASED_DIR)/namesrv:
	rm -rf $(@D) && mkdir -p $(@D)/source
	git archive -o $(@D)/source.tar $(RELEASED)
	tar -C $(@D)/source -xf $(@D)/source.tar
	CGO_ENABLED=0 $(GO) -C $(@D)/source build -trimpath -buildvcs=false \
		-ldflags '-X main.version=released-$(RELEASED)' -o ../namesrv ./cmd/namesrv
	rm -r $(@D)/source $(@D)/source.tar

upgrade: build $(RELEASED_DIR)/namesrv ## Upgrade a running set from the latest release (needs git's history)
	$(GO) test -tags upgrade -count 1 -v -run TestUpgrade $(TESTFLAGS) ./cmd/namesrv \
		-old '$(CURDIR)/$(RELEASED_DIR)/namesrv' -new '$(CURDIR)/bin/namesrv'

interop: ## Test against RocketMQ's own programs (needs Java 17, Maven and HAProxy)
	sh remoting/interop/fetch.sh
	$(GO) -C remoting/interop test -tags interop -count 1 -timeout 60m -v $(TESTFLAGS) .

console: ## Test the console, metrics and alerts (needs Chromium and promtool)
	$(GO) test -tags console -count 1 -v $(TESTFLAGS) ./remoting/web
	$(GO) -C remoting/web/browsertest test -count 1 -v $(TESTFLAGS) .

check-deploy: build ## Check the files in docs/deploy (needs root; see .ci/run for the tools)
	sh remoting/interop/fetch.sh
	$(GO) -C remoting/interop test -tags interop,deploy -count 1 -timeout 20m -v -run TestDeploy $(TESTFLAGS) \
		-exec 'unshare --net --mount' .

check-tutorial: build ## Run the commands of docs/tutorial.md (needs root, Java 17 and Maven)
	sh remoting/interop/fetch.sh
	$(GO) -C remoting/interop test -tags interop,deploy -count 1 -v -run TestTutorial $(TESTFLAGS) \
		-exec 'unshare --net --mount' .

# Shrinking an input may take a minute by default, during which nothing new is tried.
fuzz: ## Run each fuzz target for FUZZTIME
	@set -e; for file in $$(grep -rl --include '*_test.go' '^func Fuzz' actors messages persistence remoting); do \
		for target in $$(sed -n 's/^func \(Fuzz[A-Za-z]*\).*/\1/p' $$file); do \
			echo "$$target"; $(GO) test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 200x ./$$(dirname $$file); \
		done; \
	done

soak: ## Churn brokers, lookups and bad frames for SOAKTIME, and look for leaks
	$(GO) test -tags soak -count 1 -timeout 0 -v -run TestSoak ./bench -duration $(SOAKTIME)

bench: build ## Compare with other designs, Java and Rust, in 40 minutes; writes bin/bench/
	-sh remoting/interop/fetch.sh
	$(GO) run ./bench compare $(ARGS)

bench-quick: build ## Compare only the designs, in two minutes
	$(GO) run ./bench compare -quick $(ARGS)

bench-docs: override ARGS += -out docs -pages README.md,docs/performance.md
bench-docs: bench ## The same as bench, and write every figure and chart in the docs

microbench: ## The benchmark's workloads under go test, for profiles
	$(GO) test -run '^$$' -bench . $(TESTFLAGS) ./bench

install: build ## Copy namesrv to PREFIX/bin
	install -d '$(DESTDIR)$(PREFIX)/bin'
	install -m 755 bin/namesrv '$(DESTDIR)$(PREFIX)/bin/namesrv'

dist: ## Write static archives, the Helm chart and their checksums to bin/dist/
	rm -rf bin/dist
	@set -e; for platform in $(PLATFORMS); do \
		name=namesrv-$(VERSION)-$$platform; echo $$name.tar.gz; \
		GOOS=$${platform%-*} GOARCH=$${platform#*-} $(BUILD) -o bin/dist/$$name/namesrv ./cmd/namesrv; \
		cp -R README.md docs docs/deploy/mq* bin/dist/$$name; \
		tar -C bin/dist -czf bin/dist/$$name.tar.gz $$name; rm -r bin/dist/$$name; \
	done
	COPYFILE_DISABLE=1 tar -C docs/deploy -czf bin/dist/namesrv-chart-$(VERSION).tgz chart
	cd bin/dist && $$(command -v sha256sum || echo shasum -a 256) *gz > SHA256SUMS

# The comment at the top of the file is kept.
manifest: ## Render docs/deploy/kubernetes.yaml from the chart (needs Helm)
	set -e; file=docs/deploy/kubernetes.yaml; comment=$$(sed '/^---/,$$d' $$file); 		objects=$$(helm template namesrv docs/deploy/chart --set existingSecret=namesrv-keys); 		printf '%s\n' "$$comment" "$$objects" > $$file

clean: ## Remove what was built and fetched
	rm -rf bin .cache

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-14s %s\n", $$1, $$2 }' Makefile
