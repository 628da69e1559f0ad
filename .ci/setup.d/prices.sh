# shellcheck shell=bash
# The release of genai-prices that the price table was generated from, which its first line names.
py_env prices "genai-prices==$(sed -n '1s/^# genai-prices //p' internal/llm/catalog/prices.tsv)"
export ASSAY_TEST_GENAI_PRICES="$CI_CACHE/prices/bin/python"
