# shellcheck shell=bash
# The bert-score package, for BenchmarkAgainstPyTorch. ASSAY_BENCH_PYTHON may
# name a Python that already has it.

# shellcheck source=.ci/setup.d/models.sh
source .ci/setup.d/models.sh

if [[ -z ${ASSAY_BENCH_PYTHON:-} ]]; then
  # conda-forge's PyTorch uses MKL too, and comes without PyPI's gigabytes of CUDA.
  conda_env bertscore python=3.12 pip 'pytorch-cpu=2.13.0=*mkl*'
  export ASSAY_BENCH_PYTHON=$CI_CACHE/bertscore/bin/python
  "$ASSAY_BENCH_PYTHON" -m pip install -q --disable-pip-version-check --root-user-action=ignore \
    bert-score==0.3.13 transformers==4.57.6
fi
