#!/usr/bin/env bash
# Generates the catalog's tables from the newest genai-prices and LiteLLM. It needs Python 3.11 or later.
set -euo pipefail
tools=$(mktemp -d)
trap 'rm -rf "$tools"' EXIT

python3 -m venv "$tools"
"$tools/bin/pip" install --quiet --disable-pip-version-check genai-prices
# Only a data file of LiteLLM's is read, so it needs none of its dependencies.
"$tools/bin/pip" install --quiet --disable-pip-version-check --no-deps --no-compile --only-binary :all: litellm
"$tools/bin/python" "$(dirname "$0")/generate.py"
