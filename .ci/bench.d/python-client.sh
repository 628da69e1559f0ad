# shellcheck shell=bash
# The Python client's twin of BenchmarkRecord.
if [[ PythonRecord =~ ${BENCH:-.} ]]; then
  echo "PythonRecord"
  PYTHONPATH=python/src python3 -B python/bench.py
fi
