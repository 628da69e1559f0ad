#!/usr/bin/env bash
# Installs what assay is measured beside, then runs the benchmarks, a package at a time.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=.ci/tools.sh
source .ci/tools.sh

set_up
for script in .ci/bench.d/*.sh; do
  # shellcheck source=/dev/null
  source "$script"
done
go test -p 1 -run '^$' -bench "${BENCH:-.}" -count "${COUNT:-1}" -benchmem -timeout 0 ./...
