#!/usr/bin/env bash
# Runs the NEON kernels, alone and inside the encoder, against the portable ones
# on an emulated arm64 processor. vet checks the assembly against its declarations.
set -euo pipefail
cd "$(git rev-parse --show-toplevel)"

export GOOS=linux GOARCH=arm64 CGO_ENABLED=0
go vet ./internal/encoder/kernel
go test -exec qemu-aarch64 ./internal/encoder/kernel ./internal/encoder
