# shellcheck shell=bash
py_env rouge rouge-score==0.1.2
export ASSAY_BENCH_ROUGE_PYTHON=$CI_CACHE/rouge/bin/python
