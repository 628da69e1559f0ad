.PHONY: build dist test race lint bench prices

build:
	CGO_ENABLED=0 go build -o bin/ ./cmd/assay

# This machine's archive, wheel and npm tarballs, in dist. It needs Python with pip, and npm.
dist:
	python3 scripts/packages/package.py

test:
	go test ./...

# The concurrent packages and a few whole commands, as in CI. It needs a C compiler.
race:
	bash .ci/check.d/race.sh

lint:
	go vet ./...
	golangci-lint run
	shellcheck .ci/run .ci/*.sh .ci/*.d/*.sh scripts/*/*.sh

# Installs the tools that assay is measured beside. BENCH narrows the benchmarks; COUNT repeats them for benchstat.
bench:
	BENCH='$(BENCH)' COUNT='$(COUNT)' bash .ci/bench.sh

# Refreshes the built-in prices and retirement dates.
prices:
	bash scripts/prices/refresh.sh
